#include "conformance/bench/record.hpp"

#include <fmt/core.h>

#include "reference/wire/text.hpp"

namespace mrc::bench {

std::string summarise(const Record& record) {
  if (record.parsed) {
    const auto& parsed = *record.parsed;
    return parsed ? summarise(*parsed)
                  : fmt::format("{}, malformed: {}", to_string(record.opcode), to_string(parsed.error()));
  }
  if (const auto head = wire::parse_envelope(record.bytes)) {
    const wire::Envelope& envelope = head->envelope;
    return fmt::format("other traffic: UDP from {} to {} port {}", to_string(envelope.ip.src),
                       to_string(envelope.ip.dst), envelope.udp.dport);
  }
  return fmt::format("other traffic: {} bytes", record.bytes.size());
}

}  // namespace mrc::bench
