#include "conformance/tester/record.hpp"

#include <fmt/format.h>

#include "reference/wire/text.hpp"

namespace mrc::tester {

bool is_probe_answer(const Record& record) {
  const auto* sack = record.as<wire::Sack>();
  return sack != nullptr && sack->pr;
}

std::vector<FrameNumber> put_in_order(Trace& trace) {
  // It mostly is in order, and a record is slow to move.
  if (!std::ranges::is_sorted(trace, {}, &Record::time)) {
    std::ranges::stable_sort(trace, {}, &Record::time);
  }
  std::vector<FrameNumber> numbers(trace.size());
  std::uint32_t count = 0;
  for (Record& record : trace) {
    FrameNumber& number = numbers.at(raw(record.number) - 1);
    record.number = number = FrameNumber{++count};
  }
  return numbers;
}

bool is_ack(const Record& record) {
  const auto* aeth = record.as<wire::Aeth>();
  return aeth != nullptr && is_positive(aeth->syndrome);
}

bool is_nak(const Record& record) {
  const auto* aeth = record.as<wire::Aeth>();
  return aeth != nullptr && !is_positive(aeth->syndrome) && aeth->syndrome != wire::Syndrome::sequence_error;
}

bool is_sack(const Record& record) {
  return record.as<wire::Sack>() != nullptr && !is_probe_answer(record);
}

bool is_nack(const Record& record) {
  return record.as<wire::Neth>() != nullptr;
}

bool is_damaged(const Record& record) {
  return record.parsed && (!*record.parsed || (*record.parsed)->icrc() == wire::IcrcStatus::invalid);
}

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

}  // namespace mrc::tester
