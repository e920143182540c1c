#include "harness/config/switch_keys.hpp"

#include <fmt/format.h>

namespace mrc::config {

using switching::Action;
using switching::QueueConfig;

std::optional<BitRate> read_rate(const Section& section, std::string_view key) {
  const std::optional<double> value = section.real(key, 0.001, 3200);
  return value ? std::optional(gigabits(*value)) : std::nullopt;
}

QueueConfig read_queues(const Section& section, const QueueNeeds& needs) {
  section.allow({"trimming", "data_bytes", "retransmission_bytes", "trimmed_bytes", "control_bytes",
                 "trimmed_share", "ecn_min_bytes", "ecn_max_bytes", "ecn_on_last_hop", "trim_bytes",
                 "last_hop_mark", "ip_length"});
  constexpr std::int64_t most = 1 << 30;
  const bool trimming = section.flag("trimming").value_or(true);
  for (const char* key : {"trim_bytes", "trimmed_bytes", "trimmed_share", "last_hop_mark", "ip_length"}) {
    if (!trimming && section.has(key)) {
      section.fail(key, "has no effect while trimming is false; remove one");
    }
  }
  // Sizes that are not given follow from the data queue's.
  std::uint64_t bdp = std::clamp<std::uint64_t>(needs.bdp, 4 * std::uint64_t{needs.largest_frame}, most / 5);
  const std::optional<std::int64_t> data_bytes = section.integer("data_bytes", needs.largest_frame, most);
  if (data_bytes) {
    bdp = static_cast<std::uint64_t>(trimming ? *data_bytes : (*data_bytes + 4) / 5);
  }
  QueueConfig queues = QueueConfig::for_bdp(bdp, trimming);
  queues.data_bytes = data_bytes ? static_cast<std::uint64_t>(*data_bytes) : queues.data_bytes;
  section.update(queues.retransmission_bytes, "retransmission_bytes", needs.largest_frame, most);
  queues.trim_bytes = needs.default_trim;
  section.update(queues.trim_bytes, "trim_bytes", needs.least_trim, 1024);
  queues.trimmed_bytes = queues.control_bytes = std::max<std::uint64_t>(bdp, 1024);
  section.update(queues.trimmed_bytes, "trimmed_bytes", queues.trim_bytes, most);
  section.update(queues.control_bytes, "control_bytes", 256, most);
  section.update(queues.trimmed_share, "trimmed_share", 1, 100);
  section.update(queues.ecn_min_bytes, "ecn_min_bytes", 0, most);
  section.update(queues.ecn_max_bytes, "ecn_max_bytes", 0, most);
  if (queues.ecn_min_bytes > queues.ecn_max_bytes) {
    section.fail(
        section.has("ecn_min_bytes") ? "ecn_min_bytes" : "ecn_max_bytes",
        fmt::format(
            "puts the start of marking ({}) above its end ({}); set both ecn_min_bytes and ecn_max_bytes",
            queues.ecn_min_bytes, queues.ecn_max_bytes));
  }
  section.update(queues.ecn_on_last_hop, "ecn_on_last_hop");
  section.update(queues.last_hop_mark, "last_hop_mark");
  section.update(queues.ip_length, "ip_length");
  return queues;
}

switching::Impairment read_impairment(const Section& section, const std::string& unit,
                                      std::vector<std::string> other_keys) {
  const std::string from = "from_" + unit;
  const std::string until = "until_" + unit;
  const std::string delay = "delay_" + unit;
  other_keys.insert(other_keys.end(), {"action", from, until, delay, "only", "skip", "probability", "count"});
  section.allow(other_keys);
  section.require("action", R"("drop", "trim", "mark", "delay" or "fail")");

  constexpr double latest = 1e9;
  switching::Impairment impairment{.from = section.time(from, 0, latest).value_or(Duration::zero()),
                                   .until = section.time(until, 0, latest),
                                   .probability = section.real("probability", 0, 1).value_or(1)};
  if (impairment.until && *impairment.until <= impairment.from) {
    section.fail(until, fmt::format("is not after {}; both count from the start of the run", from));
  }
  section.update(impairment.action, "action");
  section.update(impairment.only, "only");
  section.update(impairment.skip, "skip", 0, INT64_MAX);
  section.update(impairment.count, "count", 1, INT64_MAX);

  const bool needs_data = impairment.action == Action::trim || impairment.action == Action::mark;
  if (needs_data &&
      impairment.only.value_or(switching::TrafficClass::data) != switching::TrafficClass::data) {
    section.fail("only", "leaves nothing to hit: only data is trimmed or marked");
  }
  if (impairment.action == Action::delay) {
    section.require(delay, "10");
    impairment.delay = *section.time(delay, 0.001, unit == "ms" ? 1e3 : 1e6);
  } else if (section.has(delay)) {
    section.fail(delay, R"(needs action = "delay")");
  }
  for (const char* key : {"only", "skip", "probability", "count"}) {
    if (impairment.action == Action::fail && section.has(key)) {
      section.fail(key, R"(has no meaning for a failed link, which loses everything; use action = "drop")");
    }
  }
  return impairment;
}

}  // namespace mrc::config
