#include "harness/tools/check/suspect_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "harness/report/units.hpp"
#include "harness/tools/check/connection_text.hpp"

namespace mrc::check {
namespace {

using diagnosis::Hop;
using diagnosis::Kind;
using diagnosis::Path;
using diagnosis::Suspect;
using diagnosis::Symptom;

std::string percent(double share) {
  return figure(100 * share) + " %";
}

bool are_silent(const Suspect& suspect) {
  return 2 * suspect.packets.unseen > suspect.packets.lost;
}

/// The first few.
std::string some_of(const std::vector<std::string>& words, std::size_t most) {
  return fmt::format("{}{}", fmt::join(std::span(words).first(std::min(words.size(), most)), ", "),
                     words.size() > most ? fmt::format(" and {} more", words.size() - most) : "");
}

/// Such as "to a", "from a" or "to and from a". Empty if its paths have no host in common.
std::string common_host(const Suspect& suspect, const Diagnosis& diagnosis) {
  const auto& [from, to] = suspect.hosts.front();
  if (suspect.hosts.size() == 1) {
    return fmt::format("from {} to {}", describe(from, diagnosis), describe(to, diagnosis));
  }
  for (const IpAddress& host : {to, from}) {
    const auto sends = std::ranges::count(suspect.hosts, host, &std::pair<IpAddress, IpAddress>::first);
    const auto receives = std::ranges::count(suspect.hosts, host, &std::pair<IpAddress, IpAddress>::second);
    if (sends + receives == std::ssize(suspect.hosts)) {
      return fmt::format("{} {}", sends == 0 ? "to" : (receives == 0 ? "from" : "to and from"),
                         describe(host, diagnosis));
    }
  }
  return {};
}

std::string describe_hops(const Suspect& suspect, const Diagnosis& diagnosis) {
  const std::vector<std::string> names = hop_names(suspect.hops, suspect.hosts.front().second, diagnosis);
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string value = to_string(suspect.hops[i]);
    parts.push_back(names[i].empty() ? value : fmt::format("{} ({})", names[i], value));
  }
  return fmt::format("{}hop{} {}",
                     suspect.hops.front().place == Hop::Place::ev ? "structured EVs with the " : "",
                     parts.size() == 1 ? "" : "s", fmt::join(parts, " > "));
}

bool has_unnamed_hops(const Suspect& suspect, const Diagnosis& diagnosis) {
  const std::vector<std::string> names = hop_names(suspect.hops, suspect.hosts.front().second, diagnosis);
  return !names.empty() && std::ranges::all_of(names, &std::string::empty);
}

std::string describe_hosts(const Suspect& suspect, const Diagnosis& diagnosis) {
  std::vector<std::string> parts;
  std::set<std::string> leaves;
  for (const auto& [from, to] : suspect.hosts) {
    parts.push_back(fmt::format("{} > {}", describe(from, diagnosis), describe(to, diagnosis)));
    for (const config::Node* node : {diagnosis.hops.node_of(from), diagnosis.hops.node_of(to)}) {
      leaves.insert(node != nullptr ? node->leaf : "");
    }
  }
  return some_of(parts, 3) +
         (leaves.contains("") ? "" : ", on the leaves " + some_of({leaves.begin(), leaves.end()}, 4));
}

std::string describe_evs(const Suspect& suspect, const Diagnosis& diagnosis) {
  std::vector<std::string> parts;
  for (const std::uint32_t number :
       suspect.hops.empty() && !suspect.has_all_paths ? suspect.paths : diagnosis::PathSet()) {
    const Path& path = diagnosis.log.paths[number];
    const diagnosis::Pair& pair = diagnosis.log.pairs[path.pair];
    parts.push_back(fmt::format("port {} ({} > {})", path.entropy.udp_port, describe(pair.from, diagnosis),
                                describe(pair.to, diagnosis)));
  }
  return some_of(parts, 4);
}

std::string describe_reaction(const Suspect& suspect) {
  if (!suspect.reaction) {
    return {};
  }
  const auto& [left_after, before, meanwhile] = *suspect.reaction;
  return fmt::format(
      "{}; they carried {} of the writes meanwhile{}",
      left_after ? "left these paths after " + moment(*left_after) : "did not leave these paths",
      percent(meanwhile), before ? fmt::format(", and {} before", percent(*before)) : "");
}

std::string hosts_clause(const IpAddress& from, const IpAddress& to) {
  return fmt::format("{0}.src == {1} && {0}.dst == {2}", from.is_v4() ? "ip" : "ipv6", to_string(from),
                     to_string(to));
}

/// Empty unless the path has all the hops.
std::string usid_clause(const Suspect& suspect, std::span<const Hop> path) {
  std::vector<std::string> parts;
  for (const Hop& wanted : suspect.hops) {
    const auto hop = std::ranges::find(path, wanted.id(), &Hop::id);
    if (hop == path.end()) {
      return {};
    }
    parts.push_back(fmt::format("{}[{}:2] == {:02x}:{:02x}",
                                hop->place == Hop::Place::srh ? "ipv6.routing.srh.addr" : "ipv6.dst",
                                hop->offset, hop->value >> 8U, hop->value & 0xFFU));
  }
  return fmt::to_string(fmt::join(parts, " && "));
}

/// Any one of these selects some of its paths.
std::set<std::string> path_clauses(const Suspect& suspect, const Diagnosis& diagnosis) {
  std::set<std::string> clauses;
  std::map<std::uint32_t, std::pair<std::set<std::uint16_t>, std::set<std::uint16_t>>> entropies;
  for (const std::uint32_t number : suspect.paths) {
    const Path& path = diagnosis.log.paths[number];
    if (suspect.hops.empty() || suspect.hops.front().place == Hop::Place::ev) {
      entropies[path.pair].first.insert(path.entropy.udp_port);
      entropies[path.pair].second.insert(path.entropy.flow_label);
    } else {
      clauses.insert(usid_clause(suspect, diagnosis.hops.of(number)));
    }
  }
  clauses.erase("");
  for (const auto& [number, values] : entropies) {
    std::string clause = hosts_clause(diagnosis.log.pairs[number].from, diagnosis.log.pairs[number].to);
    if (!suspect.has_all_paths) {
      clause += fmt::format(" && udp.srcport in {{{}}}", fmt::join(values.first, ", "));
      clause +=
          suspect.hops.empty() ? "" : fmt::format(" && ipv6.flow in {{{}}}", fmt::join(values.second, ", "));
    }
    clauses.insert(clause);
  }
  for (const monitor::Ends& ends : suspect.stalled) {
    clauses.insert(filter_of(ends));
  }
  return clauses;
}

/// All paths of one host need no list of its peers.
std::string whole_host_clause(const Suspect& suspect) {
  const auto& [from, to] = suspect.hosts.front();
  const char* family = from.is_v4() ? "ip" : "ipv6";
  const auto all_have = [&](IpAddress std::pair<IpAddress, IpAddress>::* end, const IpAddress& host) {
    return suspect.has_all_paths && suspect.hops.empty() && suspect.hosts.size() > 2 &&
           std::ranges::count(suspect.hosts, host, end) == std::ssize(suspect.hosts);
  };
  if (all_have(&std::pair<IpAddress, IpAddress>::second, to)) {
    return fmt::format("{}.dst == {}", family, to_string(to));
  }
  return all_have(&std::pair<IpAddress, IpAddress>::first, from)
             ? fmt::format("{}.src == {}", family, to_string(from))
             : "";
}

}  // namespace

std::string moment(Duration time) {
  using namespace std::chrono_literals;
  if (time < 10ms) {
    return fmt::format("{:.0f} us", report::in_us(time));
  }
  return time < 10s ? fmt::format("{:.3f} ms", report::in_us(time) / 1e3)
                    : fmt::format("{:.6f} s", report::seconds(time));
}

std::vector<std::string> hop_names(std::span<const Hop> hops, const IpAddress& destination,
                                   const Diagnosis& diagnosis) {
  std::vector<std::string> names(hops.size());
  std::ranges::transform(hops, names.begin(),
                         [&](const Hop& hop) { return diagnosis.hops.name_of(hop, destination); });
  return names;
}

std::string title_of(const Suspect& suspect, const Diagnosis& diagnosis) {
  std::string title(name(suspect.kind));
  title.front() = static_cast<char>(std::toupper(title.front()));
  const std::string host = common_host(suspect, diagnosis);
  if (!suspect.hops.empty()) {
    title += " at " + describe_hops(suspect, diagnosis);
  } else if (suspect.kind == Kind::stall) {
    title += " of " + counted(suspect.stalled.size(), "connection");
  } else {
    title += fmt::format(" on {}", suspect.has_all_paths ? "all paths" : counted(suspect.paths.size(), "EV"));
  }
  title += suspect.hops.empty() && !host.empty() ? " " + host : "";
  title += suspect.interface ? ", seen on " + diagnosis.interfaces.at(*suspect.interface).name : "";
  return fmt::format("{}, from {} to {}", title, moment(diagnosis.in_capture(suspect.from)),
                     suspect.goes_on ? "the end" : moment(diagnosis.in_capture(suspect.until)));
}

std::string evidence_of(const Suspect& suspect, const Diagnosis& diagnosis) {
  if (suspect.kind == Kind::stall) {
    return fmt::format(
        "for {}, nothing new was sent or acknowledged, and the sender only tried again{}",
        moment(suspect.until - suspect.from),
        suspect.stalled.front().requestor_qpn
            ? ""
            : ". No reply came at all: the peer cannot be reached, or the capture lacks that direction");
  }
  if (are_silent(suspect)) {
    return fmt::format(
        "{} fell silent as packets went missing before the capture point; about {} writes were due there "
        "since",
        counted(suspect.paths.size(), "path"), suspect.packets.unseen);
  }
  const diagnosis::Cell& packets = suspect.packets;
  const evidence::Count count = count_of(suspect.symptom, packets);
  std::string what =
      std::array{"were lost", "were slow", "were trimmed", "were marked CE"}.at(raw(suspect.symptom));
  if (suspect.symptom == Symptom::delay) {
    what = fmt::format("took {} us longer than usual", figure(packets.excess.count() / 1e3 / packets.slow));
  }
  std::string text = fmt::format("{:.0f} of {:.0f} {}packets on {} {} ({})", count.faulty, count.sent,
                                 suspect.symptom == Symptom::delay ? "timed " : "",
                                 counted(suspect.paths.size(), "path"), what, percent(count.rate()));
  if (suspect.outside.sent > 0) {
    text += fmt::format(", against {} on other paths", percent(suspect.outside.rate()));
  }
  const auto on_all = [&](const auto& holds) {
    return std::ranges::all_of(suspect.paths, [&](std::uint32_t number) {
      return holds(diagnosis.log.pairs[diagnosis.log.paths[number].pair]);
    });
  };
  if (suspect.symptom == Symptom::loss &&
      on_all([](const diagnosis::Pair& pair) { return !pair.has_replies; })) {
    text += ". The capture has no replies, so they may have been trimmed instead";
  } else if (suspect.symptom == Symptom::loss &&
             on_all([](const diagnosis::Pair& pair) { return !pair.missed.empty(); })) {
    text += ". Those lost before the capture point are put down to the paths that the sender then probed";
  }
  return text + (suspect.kind == Kind::congestion && suspect.symptom <= Symptom::delay
                     ? ". A full queue explains that"
                     : "");
}

std::string filter_of(const Suspect& suspect, const Diagnosis& diagnosis) {
  constexpr std::size_t most_clauses = 32;
  std::vector<std::string> parts;
  if (suspect.interface) {
    parts.push_back(diagnosis.interfaces.at(*suspect.interface).filter);
  }
  const std::set<std::string> clauses = path_clauses(suspect, diagnosis);
  if (const std::string host = whole_host_clause(suspect); !host.empty()) {
    parts.push_back(host);
  } else if (clauses.size() == 1 && suspect.stalled.empty()) {
    parts.push_back(*clauses.begin());
  } else if (clauses.size() <= most_clauses) {
    parts.push_back(fmt::format("(({}))", fmt::join(clauses, ") || (")));
  }
  // Each of several files has a start of its own.
  const auto time_clause = [&](std::string_view relation, Duration time) {
    const Duration value =
        diagnosis.is_one_file ? diagnosis.in_capture(time) : (diagnosis.start + time).time_since_epoch();
    return fmt::format("frame.time_{} {} {}.{:09}", diagnosis.is_one_file ? "relative" : "epoch", relation,
                       value.count() / 1'000'000'000, value.count() % 1'000'000'000);
  };
  parts.push_back(are_silent(suspect) ? "" : time_clause(">=", suspect.from));
  parts.push_back(suspect.goes_on ? "" : time_clause("<=", suspect.until));
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, " && "));
}

std::string overview_of(const Analysis& analysis) {
  const Diagnosis& diagnosis = analysis.diagnosis;
  std::vector<std::string> parts;
  for (const std::string_view kind : names_of(Kind{})) {
    if (const auto count = std::ranges::count(diagnosis.suspects, *named<Kind>(kind), &Suspect::kind);
        count > 0) {
      parts.push_back(fmt::format("{} for {}", count, kind));
    }
  }
  std::int64_t lost = 0;
  for (const Connection& each : analysis.connections) {
    lost += each.setbacks.lost;
  }
  const bool is_placed = std::ranges::count(diagnosis.suspects, Symptom::loss, &Suspect::symptom) > 0;
  const std::string unplaced =
      lost > 0 && !is_placed ? fmt::format(" Writes that seem lost, on no path in particular: {}.", lost)
                             : "";
  if (parts.empty()) {
    return "No path stands out for loss, delay or congestion." + unplaced;
  }
  return fmt::format("{} Suspects: {}.{}",
                     diagnosis.suspects.front().kind == Kind::congestion
                         ? "Queues slow this traffic down, and no path stands out for loss or delay."
                         : "The network loses or delays packets of this traffic.",
                     fmt::join(parts, ", "), unplaced);
}

report::Document describe_suspects(const Diagnosis& diagnosis, std::size_t most) {
  using namespace report;
  Document document;
  const std::vector<Suspect>& all = diagnosis.suspects;
  for (std::size_t i = 0; i < std::min(all.size(), most); ++i) {
    const Suspect& one = all[i];
    document << Detail{
        Text(Style::strong, fmt::format("Suspect {}: {}", i + 1, title_of(one, diagnosis))),
        {{"Evidence", evidence_of(one, diagnosis)},
         {"Hops",
          has_unnamed_hops(one, diagnosis)
              ? "as the packets name them, in the order of travel; --fleet FILE gives the switches' names"
              : ""},
         {"Hosts", describe_hosts(one, diagnosis)},
         {"Paths", describe_evs(one, diagnosis)},
         {"Senders", describe_reaction(one)},
         {"Filter", code(filter_of(one, diagnosis))}}};
  }
  if (all.size() > most) {
    document << Paragraph{note(fmt::format("  report.json has {} more.", all.size() - most))};
  }
  return document;
}

}  // namespace mrc::check
