#include "harness/report/anonymise/anonymise_text.hpp"

#include "harness/report/anonymise/own_words.hpp"

namespace mrc::site {
namespace {

constexpr std::string_view decimal_digits = "0123456789";

bool is_in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' ||
         static_cast<unsigned char>(c) >= 0x7F;
}

std::string_view first_word(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_in_word)};
}

/// Up to 10 decimal digits, with an exponent's e, or 16 hexadecimal ones.
bool is_number(std::string_view word) {
  if (word.starts_with("0x")) {
    return word.size() <= 18 && word.find_first_not_of("0123456789abcdefABCDEF", 2) == std::string_view::npos;
  }
  const std::size_t digits = std::min(word.find_first_not_of(decimal_digits), word.size());
  return digits > 0 && digits <= 10 && (digits == word.size() || word.substr(digits) == "e");
}

bool is_known_word(std::string_view word) {
  const std::string lower = lowered(word);
  const std::string stem = lower.substr(0, lower.find_last_not_of(decimal_digits) + 1);
  const bool is_numbered = (stem == "plane" || stem.size() == 1) && lower.size() - stem.size() <= 7;
  return is_own_word(lower) || is_numbered ||
         (lower.ends_with('s') && is_own_word(std::string_view(lower).substr(0, lower.size() - 1)));
}

/// Whether a text is about keys, virtual addresses or an application's data.
bool names_a_secret(std::string_view text) {
  constexpr auto secrets = std::to_array<std::string_view>(
      {"va", "key", "r_key", "l_key", "p_key", "address", "memory", "payload", "imm", "immdt", "immediate"});
  for (; !text.empty(); text.remove_prefix(std::max<std::size_t>(first_word(text).size(), 1))) {
    if (std::ranges::count(secrets, lowered(first_word(text))) != 0) {
      return true;
    }
  }
  return false;
}

/// Four numbers with dots are also how the specification's sections are written.
bool is_a_section(std::string_view before, std::string_view numbers) {
  return (before.ends_with("MRC-") || before.ends_with("section ") || before.ends_with("(")) &&
         std::ranges::any_of(catalogue, [&](const Requirement& row) { return row.section() == numbers; });
}

/// These two look at the start of `rest`. They return how much to skip, or 0, and add to `out` what stands
/// for it.
std::size_t take_address(std::string_view rest, StandIns& stand_ins, std::string& out) {
  constexpr std::size_t longest = 45;
  for (std::size_t size =
           std::min({rest.find_first_not_of("0123456789abcdefABCDEF:.-"), rest.size(), longest});
       size > 2; --size) {
    const std::string_view token = rest.substr(0, size);
    if (size < rest.size() && is_in_word(rest[size])) {
      continue;
    }
    if (const std::optional<MacAddress> mac = MacAddress::parse(token)) {
      out += to_string(stand_ins(*mac));
      return size;
    }
    if (const std::optional<IpAddress> address = IpAddress::parse(token)) {
      out += is_a_section(out, token) ? std::string(token) : to_string(stand_ins(*address));
      return size;
    }
  }
  return 0;
}

std::size_t take_name(std::string_view rest, const StandIns& stand_ins, std::string& out) {
  constexpr std::size_t longest = 255;
  const std::string start = lowered(rest.substr(0, longest + 1));
  const std::string word(first_word(start));
  const std::pair<const std::string, std::string>* best = nullptr;
  for (auto each = stand_ins.names().lower_bound(word);
       !word.empty() && each != stand_ins.names().end() && each->first.starts_with(word); ++each) {
    // The dot of `switch.trim-mark` makes it a case, and not a host that is called "switch".
    const std::string_view after = std::string_view(start).substr(std::min(each->first.size(), start.size()));
    if (start.starts_with(each->first) && first_word(after.substr(after.starts_with('.') ? 1 : 0)).empty()) {
      best = &*each;
    }
  }
  out += best != nullptr ? best->second : "";
  return best != nullptr ? best->first.size() : 0;
}

}  // namespace

std::string safe_label(std::string_view text) {
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view word = first_word(rest);
    if (!word.empty() && !is_known_word(word) && !is_number(word)) {
      return std::string(withheld);
    }
    rest.remove_prefix(std::max<std::size_t>(word.size(), 1));
  }
  return std::string(text);
}

std::string safe_message(std::string_view text, StandIns& stand_ins, std::string_view context) {
  // A frame's summary names each of its values.
  const bool is_summary = text.find(" psn=") != std::string_view::npos;
  const bool has_secrets = !is_summary && (names_a_secret(text) || names_a_secret(context));
  std::string out;
  std::string_view last_word;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view word = first_word(rest);
    std::size_t taken = take_address(rest, stand_ins, out);
    taken = taken != 0 ? taken : take_name(rest, stand_ins, out);
    if (taken == 0 && is_number(word)) {
      const bool is_secret = out.ends_with('=') ? names_a_secret(last_word) : has_secrets && word.size() > 3;
      const bool is_long = word.size() > 10 && !out.ends_with("bitmap=") &&
                           text.find("bitmap") == std::string_view::npos &&
                           context.find("bitmap") == std::string_view::npos;
      out += is_secret || is_long ? "(hidden)" : word;
    } else if (taken == 0 && !word.empty() && !is_known_word(word)) {
      // What stands just before it may be the start of the same name or path.
      return out.substr(0, out.find_last_of(' ') + 1) + std::string(withheld);
    } else if (taken == 0) {
      out += word.empty() ? rest.substr(0, 1) : word;
    }
    last_word = word.empty() ? last_word : word;
    rest.remove_prefix(taken != 0 ? taken : std::max<std::size_t>(word.size(), 1));
  }
  return out;
}

}  // namespace mrc::site
