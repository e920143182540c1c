#include "harness/tools/interop/prediction.hpp"

#include <fmt/format.h>

#include "conformance/tester/monitor_trace.hpp"

namespace mrc::interop {
namespace {

using tester::Direction;

/// What happens between two devices that differ on a point. The other points change nothing that a peer
/// relies on.
struct Hazard {
  OpenPoint point;
  Outlook outlook;
  Reach reach;
  std::string_view effect;
};
constexpr auto hazards = [] {
  using enum OpenPoint;
  using enum Outlook;
  using enum Reach;
  return std::to_array<Hazard>({
      {udp_port, clash, everything, "Neither hears the other until one is set to the other's port."},
      {bitmap_order, clash, recovery,
       "After a loss, the requestor takes missing packets for received, and may never send them again."},
      {pdcid_order, risk, recovery, "A requestor that checks them drops every SACK and NACK."},
      {static_mpr, risk, speed, "A requestor that heeds the field may take 0 for a closed window."},
      {eeth_size, risk, speed, "Answers to EV probes and port status updates may be dropped or misread."},
      {entropy_halves, risk, speed,
       "The requestor cannot tell which path a SACK is about, so it avoids bad paths late or never."},
      {reflected_label, risk, speed,
       "Where the two labels differ, the requestor cannot tell which path a SACK is about."},
      {solicited_bit, risk, speed, "A solicited event is lost."},
      {first_msn, risk, everything,
       "A device that checks the MSN refuses requests, or completes the wrong ones."},
      {first_rqmsn, risk, immediates,
       "A responder that finds its receive by RQMSN delivers the wrong immediate, or none."},
      {control_p_key, risk, recovery, "A device that checks it drops the other's SACKs, NACKs and probes."},
      {highest_psn, risk, speed, "With a full window, one packet is dropped and sent again."},
      {duplicate_bytes, risk, speed, "The requestor's count of bytes in flight drifts."},
      {ev_probes, risk, speed, "Paths that are probed look dead."},
  });
}();

/// Empty unless just one of the point's readings was seen.
std::string_view only_reading(const ReadingsSeen& seen, OpenPoint point) {
  const auto is_of_point = [&](Reading reading) { return info(reading).point == point; };
  return std::ranges::count_if(seen, is_of_point) == 1 ? info(*std::ranges::find_if(seen, is_of_point)).name
                                                       : "";
}

void note_port(ReadingsSeen& seen, std::uint16_t port) {
  std::erase_if(seen, [](Reading reading) { return info(reading).point == OpenPoint::udp_port; });
  seen.insert(wire::reading_of_port(port));
}

}  // namespace

void learn(const Exercise& exercise, const Members& members, BySide<ReadingsSeen>& readings_seen) {
  const Side sender = exercise.sender;
  const Side receiver = other(sender);
  const tester::Profile& profile = members[sender].profile;
  note_port(readings_seen[sender], profile.udp_port);
  for (const OpenPoint point : pinnable_points()) {
    if (const std::vector<Reading> pinned = profile.readings.of(point); pinned.size() == 1) {
      readings_seen[sender].insert(pinned.front());
    }
  }
  const tester::Trace& sent = exercise.traces[sender];
  const auto first = std::ranges::find_if(
      sent, [](const tester::Record& r) { return whole_write(r, Direction::from_device) != nullptr; });
  if (first != sent.end()) {
    const wire::Meth& meth = first->as<wire::Write>()->meth;
    note_port(readings_seen[sender], first->packet().udp.dport);
    if (raw(meth.msn) <= 1) {
      readings_seen[sender].insert(raw(meth.msn) == 0 ? Reading::msn_zero : Reading::msn_one);
    }
    if (exercise.messages.front().immediate) {
      report::note_first_rqmsn(readings_seen[sender], raw(meth.rqmsn));
    }
  }

  const tester::Trace& answered = exercise.traces[receiver];
  const auto sack = std::ranges::find_if(answered, [](const tester::Record& r) {
    return r.direction == Direction::from_device && *r.parsed && r.as<wire::Sack>() != nullptr;
  });
  if (sack != answered.end()) {
    readings_seen[receiver].insert(sack->bth().p_key == members[receiver].profile.p_key
                                       ? Reading::qp_p_key
                                       : Reading::provisioned_p_key);
  }

  const bool lsb_fits = false_bitmap(answered, Reading::lsb_first) == nullptr;
  if (lsb_fits != (false_bitmap(answered, Reading::msb_first) == nullptr)) {
    readings_seen[receiver].insert(lsb_fits ? Reading::lsb_first : Reading::msb_first);
  }
  monitor::Monitor monitor(
      {.codepoints = profile.codepoints, .at = members[receiver].address, .complete = exercise.is_complete});
  tester::monitor_trace(monitor, answered);
  monitor.finish();
  monitor.connections().take([&](const std::unique_ptr<monitor::Statistics>& connection, auto /*number*/) {
    for (const ReadingInfo& entry : pinnable_readings()) {
      using enum OpenPoint;
      if (connection->readings[raw(entry.reading)] &&
          (entry.point == pdcid_order || entry.point == entropy_halves)) {
        readings_seen[receiver].insert(entry.reading);
      }
    }
  });
}

std::string Difference::summary() const {
  const auto shown = [&](Side side) { return readings[side].empty() ? "not seen" : readings[side]; };
  return fmt::format("{} ({}): {} against {}", to_string(point), subject_of(point), shown(Side::requestor),
                     shown(Side::responder));
}

std::string Difference::meaning(Side side) const {
  return report::meaning_of(to_string(point), readings[side]);
}

std::vector<Difference> predict(const BySide<ReadingsSeen>& readings_seen) {
  std::vector<Difference> differences;
  for (const Hazard& hazard : hazards) {
    const BySide<std::string_view> readings{{only_reading(readings_seen.front(), hazard.point),
                                             only_reading(readings_seen.back(), hazard.point)}};
    const bool known = !readings.front().empty() && !readings.back().empty();
    const bool alike = readings.front() == readings.back();
    // Two ports that are neither of the usual ones may still differ.
    if (!known || !alike || readings.front() == "other") {
      differences.push_back({hazard.point, readings, known && !alike ? hazard.outlook : Outlook::unknown,
                             hazard.reach, hazard.effect});
    }
  }
  std::ranges::stable_sort(differences, std::greater(), &Difference::outlook);
  return differences;
}

report::Document summary(const BySide<std::string>& names, const std::vector<Difference>& prediction) {
  using report::Paragraph;
  report::Document out;
  out << report::Facts{{"First", names.front()}, {"Second", names.back()}};
  for (const Difference& difference : prediction) {
    out << Paragraph{fmt::format("{:<8} {}", name(difference.outlook), difference.summary())}
        << report::Detail{"",
                          {{"First", difference.meaning(Side::requestor)},
                           {"Second", difference.meaning(Side::responder)},
                           {"Effect", difference.outlook == Outlook::unknown ? "" : difference.effect}}};
  }
  const auto count = [&](Outlook outlook) {
    return std::ranges::count(prediction, outlook, &Difference::outlook);
  };
  return out << Paragraph{fmt::format("Clashes: {}; risks, if a device is strict: {}; unknown: {}.",
                                      count(Outlook::clash), count(Outlook::risk), count(Outlook::unknown))};
}

ExitCode exit_code_of(const std::vector<Difference>& prediction) {
  const bool is_blind = std::ranges::any_of(prediction, [](const Difference& one) {
    return one.outlook == Outlook::unknown && (number_of(one.point) == 1 || number_of(one.point) == 7);
  });
  return mrc::exit_code_of(
      {.failed = std::ranges::count(prediction, Outlook::clash, &Difference::outlook) > 0,
       .passed = !is_blind});
}

}  // namespace mrc::interop
