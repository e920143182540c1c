#include "harness/tools/compare/wire_meter.hpp"

#include "reference/fabric/protocols.hpp"
#include "reference/switch/line.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::compare {

void WireMeter::see(Instant now, Bytes frame) {
  const std::uint64_t size = switching::wire_bytes(frame.size());
  const std::optional<fabric::DataPacket> data = data_in(protocol_, frame, codepoints_);
  if (!data) {
    totals_.control += size;
    return;
  }
  totals_.payload += data->payload;
  totals_.headers += size - data->payload;
  const wire::Envelope head = wire::parse_envelope(frame)->envelope;
  // The low 24 bits will do for UET too.
  const Psn psn(data->psn);
  Flow& flow = flows_.try_emplace({head.ip.src, head.ip.dst, data->channel}, Flow{psn}).first->second;
  flow.index += psn - std::exchange(flow.latest, psn);
  flow.first_and_last.try_emplace(flow.index, now, now).first->second.second = now;
}

WireTotals WireMeter::totals() const {
  WireTotals totals = totals_;
  for (const auto& [key, flow] : flows_) {
    for (const auto& [index, times] : flow.first_and_last) {
      if (times.second > times.first) {
        totals.recoveries.push_back(times.second - times.first);
      }
    }
  }
  return totals;
}

}  // namespace mrc::compare
