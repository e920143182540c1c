// A trace's frames as the monitor takes them.
#pragma once

#include "conformance/monitor/monitor.hpp"
#include "conformance/tester/record.hpp"

namespace mrc::tester {

/// Requires a record that was parsed.
inline monitor::ObservedPacket observed(const Record& record) {
  monitor::ObservedPacket seen{
      .origin = {record.number}, .time = record.time, .interface = raw(record.plane)};
  if (*record.parsed) {
    seen.parsed = **record.parsed;
    seen.trimmed = seen.parsed.is_trimmed();
    seen.stale_length =
        seen.trimmed && wire::parse_envelope(record.bytes)->offsets.outer_end > record.bytes.size();
  } else {
    seen.parsed.packet = {wire::parse_envelope(record.bytes)->envelope, {.opcode = record.opcode}};
    seen.error = record.parsed->error();
  }
  return seen;
}

inline void monitor_trace(monitor::Monitor& monitor, const Trace& trace) {
  for (const Record& record : trace) {
    if (record.parsed) {
      monitor::ObservedPacket seen = observed(record);
      monitor.handle(seen);
    }
  }
}

}  // namespace mrc::tester
