#include "harness/tools/interop/tap.hpp"

#include <set>

#include "reference/wire/feedback.hpp"

namespace mrc::interop {

using tester::Direction;

void Tap::see(Side at, Direction direction, Instant time, Plane plane, Bytes frame) {
  const Side sender = direction == Direction::from_device ? at : other(at);
  const auto head = wire::parse_envelope(frame);
  if (!head || head->offsets.bth >= frame.size() || !is_mrc(wire::Opcode{frame[head->offsets.bth]}) ||
      head->envelope.ip.src != members_[sender].address ||
      head->envelope.ip.dst != members_[other(sender)].address) {
    return;
  }
  tester::Trace& trace = traces_[at];
  tester::Record& record = trace.emplace_back(FrameNumber{static_cast<std::uint32_t>(trace.size() + 1)}, time,
                                              plane, direction, Buffer(frame.begin(), frame.end()));
  record.opcode = wire::Opcode{frame[head->offsets.bth]};
  record.parsed = wire::parse(record.bytes, members_[at].profile.codepoints);
  new_writes_ += whole_write(record, Direction::from_device) != nullptr && !record.bth().rtx ? 1U : 0U;
}

void Tap::overhear(Instant time, Plane plane, Bytes frame) {
  for (const Side side : both_sides) {
    see(side, Direction::from_device, time, plane, frame);
    see(side, Direction::to_device, time, plane, frame);
  }
}

const wire::Write* whole_write(const tester::Record& record, Direction direction) {
  return record.direction == direction && *record.parsed ? record.as<wire::Write>() : nullptr;
}

const tester::Record* false_bitmap(const tester::Trace& trace, Reading order) {
  std::set<std::pair<std::uint16_t, std::uint32_t>> arrived;
  for (const tester::Record& record : trace) {
    if (whole_write(record, Direction::to_device) != nullptr) {
      arrived.emplace(wire::pdcid(record.bth().dqp), raw(record.bth().psn));
    }
    const auto* sack =
        record.direction == Direction::from_device && *record.parsed ? record.as<wire::Sack>() : nullptr;
    for (std::int32_t i = 0; sack != nullptr && i < wire::bitmap_bits; ++i) {
      const std::uint32_t psn = raw(sack->cack_psn + sack->sack_offset + i);
      if (sack->sack_offset + i > 0 && (sack->sack_bitmap & wire::bitmap_bit(i, order)) != 0 &&
          !arrived.contains({sack->spdcid, psn}) && !arrived.contains({sack->dpdcid, psn})) {
        return &record;
      }
    }
  }
  return nullptr;
}

}  // namespace mrc::interop
