#include "harness/publish/anonymise.hpp"

#include <fmt/core.h>

#include "conformance/cases/cases.hpp"

namespace mrc::publish {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdefABCDEF";
constexpr std::string_view word_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";

/// Their values are the suite's own words, which a host called "switch" or "live" must not spoil.
constexpr auto fixed_keys = std::to_array<std::string_view>(
    {"schema",      "environment", "suite_version", "verdict",  "partial_verdict",
     "id",          "case",        "requirement",   "level",    "role",
     "when",        "section",     "statement",     "summary",  "leaves_out",
     "policy",      "kind",        "join",          "cause",    "side",
     "open_points", "differences", "readings",      "captures", "capabilities",
     "signals",     "state",       "states",        "overall",  "colour",
     "occasion",    "notice",      "test",          "fabric"});

bool is_alnum(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0;
}

std::string lowered(std::string_view text) {
  std::string out(text);
  std::ranges::transform(out, out.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return out;
}

/// Four numbers with dots are also how the specification's sections and some versions are written.
bool is_no_address(std::string_view before, std::string_view numbers) {
  const bool cites = before.ends_with("MRC-") || before.ends_with("section ") || before.ends_with("(");
  return before.ends_with("version ") ||
         (cites &&
          std::ranges::any_of(catalogue, [&](const Requirement& row) { return row.section() == numbers; }));
}

}  // namespace

Anonymiser::Anonymiser(const std::vector<Document>& documents, const std::vector<std::string>& names) {
  for (const Document& document : documents) {
    for (const Json& host : items(document.json, "hosts")) {
      add_host(document.reading([&] { return host.get<std::string>(); }));
    }
  }
  for (const std::string& name : names) {
    add_host(name);
  }
  // A name that is learnt from one text is hidden in those before it too.
  for (const Document& document : documents) {
    Json copy = document.json;
    apply(copy);
  }
}

void Anonymiser::add_host(std::string name) {
  name = lowered(name);
  if (name.empty() || IpAddress::parse(name) || hosts_.contains(name)) {
    return;
  }
  const std::string stand_in = hosts_[name] = fmt::format("host-{}", ++host_count_);
  if (name.find_first_not_of(word_characters) != std::string::npos) {
    odd_hosts_.push_back(name);
  } else {
    hosts_.emplace(name.substr(0, name.find('.')), stand_in);
  }
}

std::size_t Anonymiser::take_address(std::string_view rest, std::string& out) {
  constexpr std::size_t longest = 45;
  // So many digits in a row are a header or a segment list.
  if (const std::size_t digits = std::min(rest.find_first_not_of(hex_digits), rest.size()); digits >= 32) {
    out += "(hidden)";
    return digits;
  }
  for (std::size_t size =
           std::min({rest.find_first_not_of("0123456789abcdefABCDEF:.-"), rest.size(), longest});
       size > 2; --size) {
    const std::string_view token = rest.substr(0, size);
    if (size < rest.size() && is_alnum(rest[size])) {
      continue;
    }
    if (const std::optional<MacAddress> mac = MacAddress::parse(token)) {
      out += to_string(replace(*mac));
      return size;
    }
    if (const std::optional<IpAddress> address = IpAddress::parse(token)) {
      out += is_no_address(out, token) ? std::string(token) : to_string(replace(*address));
      return size;
    }
  }
  return 0;
}

std::size_t Anonymiser::take_word(std::string_view rest, std::string& out) {
  for (const std::string& host : odd_hosts_) {
    if (lowered(rest.substr(0, host.size())) == host) {
      out += hosts_.at(host);
      return host.size();
    }
  }
  std::string word = lowered(rest.substr(0, rest.find_first_not_of(word_characters)));
  word.erase(word.find_last_not_of('.') + 1);
  if (word.empty() || std::ranges::count(cases::all_cases(), word, &bench::Case::id) != 0) {
    out += rest.substr(0, word.size());
    return word.size();
  }
  // A login, before its host or in its home.
  if (rest.substr(word.size()).starts_with('@') || out.ends_with("/home/")) {
    out += "user";
    return word.size();
  }
  // The other two are how ssh names a host that it cannot reach.
  if (out.ends_with("user@") || out.ends_with("connect to host ") || out.ends_with("resolve hostname ")) {
    add_host(word);
  }
  // With its domain, or else as the start of a longer name.
  for (std::string start = word; !start.empty();
       start.erase(start.find_last_of(".-_") == std::string::npos ? 0 : start.find_last_of(".-_"))) {
    if (const auto found = hosts_.find(start); found != hosts_.end()) {
      out += found->second;
      return word[start.size()] == '.' ? word.size() : start.size();
    }
  }
  return 0;
}

std::string Anonymiser::apply(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; at < text.size();) {
    std::size_t taken = 0;
    if (at == 0 || !is_alnum(text[at - 1])) {
      taken = take_address(text.substr(at), out);
      taken = taken != 0 ? taken : take_word(text.substr(at), out);
    }
    out += text.substr(at, taken == 0 ? 1 : 0);
    at += std::max<std::size_t>(taken, 1);
  }
  return out;
}

void Anonymiser::apply(Json& json) {
  std::vector<std::pair<std::string, Json*>> pending{{"", &json}};
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const auto [key, value] = pending[next];
    const bool is_ours =
        std::ranges::count(fixed_keys, key) != 0 ||
        (value->is_string() && (key == "capture" || key == "cases" || key == "requirements"));
    if (key == "counters" || key == "hosts") {
      // What a hook prints could name anything.
      *value = key == "hosts" ? Json::array() : Json();
    } else if (value->is_string() && !is_ours) {
      const std::string lead = key == "firmware" ? "version " : "";
      *value = apply(std::string_view(lead + value->get<std::string>())).substr(lead.size());
    } else if (value->is_structured() && !is_ours) {
      for (auto inner = value->begin(); inner != value->end(); ++inner) {
        pending.emplace_back(value->is_object() ? inner.key() : key, &*inner);
      }
    }
  }
}

}  // namespace mrc::publish
