// The passive rules over a trace.
#pragma once

#include <functional>

#include "conformance/bench/record.hpp"
#include "conformance/rules/watch.hpp"

namespace mrc::runner {

/// `before` sees each frame ahead of the rules.
inline void watch_trace(rules::Watch& watch, const bench::Trace& trace,
                        const std::function<void(const bench::Record&)>& before = {}) {
  for (const bench::Record& record : trace) {
    if (before) {
      before(record);
    }
    if (!record.parsed) {
      continue;
    }
    rules::Sighting seen{.origin = {record.number}, .time = record.time, .interface = raw(record.plane)};
    if (*record.parsed) {
      seen.parsed = **record.parsed;
      seen.trimmed = seen.parsed.is_trimmed();
    } else {
      seen.parsed.packet = {wire::parse_envelope(record.bytes)->envelope, {.opcode = record.opcode}};
      seen.error = record.parsed->error();
    }
    watch.handle(seen);
  }
}

}  // namespace mrc::runner
