#include "harness/tools/interop/clash.hpp"

#include <fmt/format.h>

#include <bit>

#include "reference/wire/feedback.hpp"

namespace mrc::interop {
namespace {

/// The bit that stands for a packet, in that order. 0 unless the record is a SACK to the requestor that
/// covers it.
std::uint64_t bit_of(const tester::Record& record, Psn psn, Reading order) {
  const auto* sack =
      record.direction == tester::Direction::to_device && *record.parsed ? record.as<wire::Sack>() : nullptr;
  const std::int32_t place = sack != nullptr ? psn - (sack->cack_psn + sack->sack_offset) : -1;
  return place >= 0 && place < wire::bitmap_bits ? wire::bitmap_bit(place, order) : 0;
}

bool seems_to_have(const tester::Record& record, Psn psn, Reading order) {
  const std::uint64_t bit = bit_of(record, psn, order);
  return bit != 0 && (record.as<wire::Sack>()->sack_bitmap & bit) != 0;
}

std::optional<Finding> misread_bitmap(const Difference& difference, const Exercise& exercise,
                                      const Finding& effect) {
  const Reading order =
      report::find_reading(to_string(difference.point), difference.readings[Side::requestor]).value();
  const auto said = [&](std::string_view packet) {
    return fmt::format(
        "The responder wrote this bitmap {}, and the requestor reads it {}. It therefore believes that {} "
        "has arrived, which is not so",
        difference.readings[Side::responder], difference.readings[Side::requestor], packet);
  };
  const tester::Trace& trace = exercise.traces[Side::requestor];
  const tester::Record* lost = side_of(effect) == Side::requestor && effect.claim.frame
                                   ? &trace.at(raw(*effect.claim.frame) - 1)
                                   : nullptr;
  if (lost != nullptr && whole_write(*lost, tester::Direction::from_device) != nullptr) {
    const Psn psn = lost->bth().psn;
    const Reading written = order == Reading::lsb_first ? Reading::msb_first : Reading::lsb_first;
    const auto sack = std::ranges::find_if(trace, [&](const tester::Record& record) {
      return seems_to_have(record, psn, order) && !seems_to_have(record, psn, written);
    });
    if (sack != trace.end()) {
      return finding_at(
          Side::requestor, sack->number,
          said(fmt::format("PSN {}", raw(psn))) +
              fmt::format(
                  ". The requestor looks for that PSN in bit {}, and the responder keeps it in bit {}",
                  std::countr_zero(bit_of(*sack, psn, order)),
                  std::countr_zero(bit_of(*sack, psn, written))));
    }
  }
  const tester::Record* sack = false_bitmap(exercise.traces[Side::responder], order);
  return sack == nullptr ? std::nullopt
                         : std::optional(finding_at(Side::responder, sack->number, said("a packet")));
}

/// Whether it has the field that the point is about.
bool shows(OpenPoint point, const tester::Record& record) {
  const wire::Write* write = whole_write(record, tester::Direction::from_device);
  switch (point) {
    case OpenPoint::udp_port:
    case OpenPoint::first_msn:
      return write != nullptr;
    case OpenPoint::first_rqmsn:
      return write != nullptr && write->immdt;
    case OpenPoint::control_p_key:
      return *record.parsed &&
             (is_nack(record) || record.as<wire::Sack>() != nullptr || record.as<wire::Peth>() != nullptr);
    default:
      return record.direction == tester::Direction::to_device && *record.parsed &&
             (is_nack(record) || record.as<wire::Sack>() != nullptr);
  }
}

}  // namespace

std::optional<Finding> show_clash(const Difference& difference, const Exercise& exercise,
                                  const Finding& effect) {
  if (difference.point == OpenPoint::bitmap_order) {
    return misread_bitmap(difference, exercise, effect);
  }
  const tester::Trace& trace = exercise.traces[Side::requestor];
  const auto first = std::ranges::find_if(
      trace, [&](const tester::Record& record) { return shows(difference.point, record); });
  if (first == trace.end()) {
    return std::nullopt;
  }
  if (difference.point == OpenPoint::first_rqmsn) {
    return finding_at(
        Side::requestor, first->number,
        fmt::format(
            "This is the first WriteIMM. For the requestor, {}. For the responder, {}, so it can match "
            "this and every later one to the wrong receive",
            difference.meaning(Side::requestor), difference.meaning(Side::responder)));
  }
  const Side sender = first->direction == tester::Direction::from_device ? Side::requestor : Side::responder;
  return finding_at(
      Side::requestor, first->number,
      fmt::format("For the {}, which sent this, {}. For the {}, {}", name(sender), difference.meaning(sender),
                  name(other(sender)), difference.meaning(other(sender))));
}

}  // namespace mrc::interop
