#include "harness/tools/check/connection_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/report/open_points.hpp"
#include "harness/report/units.hpp"
#include "reference/wire/text.hpp"

namespace mrc::check {

std::optional<double> goodput_gbps(const Connection& connection) {
  return connection->last > connection->first
             ? std::optional(report::in_gbps(connection->payload_bytes, connection->last - connection->first))
             : std::nullopt;
}

double mean_trip_us(const Connection& connection) {
  return connection->all_trips_ns / static_cast<double>(connection->trips) / 1e3;
}

std::vector<std::pair<std::string, std::string>> readings_seen(const Connection& connection) {
  std::vector<std::pair<std::string, std::string>> seen{{"A1", std::to_string(connection->udp_port)}};
  for (const ReadingInfo& entry : pinnable_readings()) {
    if (connection->readings[raw(entry.reading)]) {
      seen.emplace_back(to_string(entry.point), entry.name);
    }
  }
  if (connection->trims > 0) {
    seen.emplace_back("A13", connection->has_stale_trims ? "stale" : "corrected");
  }
  return seen;
}

std::vector<const Connection*> slowest_of(const Analysis& analysis, std::size_t most) {
  constexpr std::uint64_t enough_writes = 8;
  std::vector<std::tuple<bool, double, const Connection*>> ranked;
  ranked.reserve(analysis.connections.size());
  for (const Connection& each : analysis.connections) {
    const bool is_short = each->writes < enough_writes;
    ranked.emplace_back(is_short,
                        is_short ? -static_cast<double>(each->writes) : goodput_gbps(each).value_or(HUGE_VAL),
                        &each);
  }
  std::vector<const Connection*> slowest(std::min(most, ranked.size()));
  std::ranges::partial_sort(ranked, ranked.begin() + std::ssize(slowest));
  for (std::size_t i = 0; i < slowest.size(); ++i) {
    slowest[i] = std::get<2>(ranked[i]);
  }
  return slowest;
}

std::string describe(const IpAddress& host, const Diagnosis& diagnosis) {
  const config::Node* node = diagnosis.hops.node_of(host);
  return node != nullptr ? node->name : to_string(host);
}

std::string describe(const monitor::Ends& ends, const Diagnosis& diagnosis) {
  const auto qp = [](const std::optional<Qpn>& qpn) { return qpn ? wire::to_string(*qpn) : "?"; };
  return fmt::format("{} qp {} > {} qp {}", describe(ends.requestor, diagnosis), qp(ends.requestor_qpn),
                     describe(ends.responder, diagnosis), qp(ends.responder_qpn));
}

std::string describe_limits(const Connection& connection) {
  using enum diagnosis::Limit;
  std::vector<std::string> parts;
  for (const auto& [limit, share] : limits_of(*connection.statistics, connection.setbacks)) {
    parts.push_back(fmt::format("{} ({} % of its {})", name(limit), figure(100 * share),
                                limit == loss || limit == trims || limit == marks ? "writes" : "time"));
  }
  return parts.empty() ? "nothing that the capture shows; perhaps its link, or its sender's pace"
                       : fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_readings(const Connection& connection) {
  std::vector<std::string> parts;
  for (const auto& [point, reading] : readings_seen(connection)) {
    parts.push_back(fmt::format(
        "{} ({})", point == "A1" ? "the UDP port is " + reading : report::meaning_of(point, reading), point));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

report::Facts facts_of(const Connection& connection) {
  const monitor::Statistics& each = *connection.statistics;
  const std::optional<double> goodput = goodput_gbps(connection);
  report::Facts facts;
  if (each.writes > 0) {
    const auto [fewest, most] = each.by_ev.spread();
    facts = {{"Limits", describe_limits(connection)},
             {"Writes",
              fmt::format("{} with {}{}; {} resent, {} trimmed, {} marked CE", each.writes,
                          counted(each.payload_bytes, "byte"),
                          goodput ? fmt::format(" at {} Gb/s", figure(*goodput)) : "", each.retransmissions,
                          trims_of(each, connection.setbacks), diagnosis::marks_of(each))},
             {"Paths",
              fmt::format("{} with {}{} each, on {}; reordering reached {}", counted(each.by_ev.size(), "EV"),
                          fewest == most ? "" : fmt::format("{} to ", fewest), counted(most, "write"),
                          counted(each.by_interface.size(), "interface"),
                          counted(static_cast<std::uint64_t>(each.reordering), "PSN"))}};
  }
  const std::string trips =
      each.trips == 0 ? ""
                      : fmt::format("; write to SACK {} us on average", figure(mean_trip_us(connection)));
  facts.insert(facts.end(), {{"Replies", fmt::format("{} SACK, {} NACK, {} ACK, {} NAK{}", each.sacks,
                                                     each.nacks, each.acks, each.naks, trips)},
                             {"Copies", each.mirror_duplicates > 0
                                            ? fmt::format("the capture has {} twice, as from a mirror",
                                                          counted(each.mirror_duplicates, "frame"))
                                            : ""},
                             {"Readings", describe_readings(connection)}});
  return facts;
}

std::string filter_of(const monitor::Ends& ends) {
  std::vector<std::string> parts;
  for (const auto& [from, to, qpn] : {std::tie(ends.requestor, ends.responder, ends.responder_qpn),
                                      std::tie(ends.responder, ends.requestor, ends.requestor_qpn)}) {
    if (qpn) {
      parts.push_back(fmt::format("({0}.src == {1} && {0}.dst == {2} && mrc.bth.dqp == {3})",
                                  from.is_v4() ? "ip" : "ipv6", to_string(from), to_string(to),
                                  wire::to_string(*qpn)));
    }
  }
  return fmt::to_string(fmt::join(parts, " || "));
}

}  // namespace mrc::check
