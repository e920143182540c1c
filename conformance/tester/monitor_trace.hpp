// The passive rules over a trace.
#pragma once

#include <functional>

#include "conformance/monitor/monitor.hpp"
#include "conformance/tester/record.hpp"

namespace mrc::tester {

/// `before` sees each frame ahead of the rules.
inline void monitor_trace(monitor::Monitor& monitor, const tester::Trace& trace,
                          const std::function<void(const tester::Record&)>& before = {}) {
  for (const tester::Record& record : trace) {
    if (before) {
      before(record);
    }
    if (!record.parsed) {
      continue;
    }
    monitor::ObservedPacket seen{
        .origin = {record.number}, .time = record.time, .interface = raw(record.plane)};
    if (*record.parsed) {
      seen.parsed = **record.parsed;
      seen.trimmed = seen.parsed.is_trimmed();
    } else {
      seen.parsed.packet = {wire::parse_envelope(record.bytes)->envelope, {.opcode = record.opcode}};
      seen.error = record.parsed->error();
    }
    monitor.handle(seen);
  }
}

}  // namespace mrc::tester
