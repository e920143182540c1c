#include "conformance/tester/changes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/wire/ip.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::tester {
namespace {

using Description = std::map<Field, std::string>;

std::string stack_of(const wire::Envelope& envelope) {
  const auto& outer = envelope.outer;
  return fmt::format("{}{}{}, UDP", outer ? "IPv6, " : "", outer && outer->srh ? "SRH, " : "",
                     envelope.ip.src.is_v4() ? "IPv4" : "IPv6");
}

void describe_outermost(Bytes frame, const wire::ParsedEnvelope& head, Description& fields) {
  const wire::IpHeader& ip = head.envelope.outer ? head.envelope.outer->ip : head.envelope.ip;
  const std::size_t length = head.offsets.outer_end - head.offsets.network;
  fields[Field::dscp] = std::to_string(raw(ip.dscp));
  fields[Field::ecn] = std::array{"Not-ECT", "ECT(1)", "ECT(0)", "CE"}.at(raw(ip.ecn));
  fields[Field::flow_label] = fmt::format("{:#x}", ip.flow_label);
  fields[Field::hop_limit] = std::to_string(ip.ttl);
  fields[Field::source] = to_string(ip.src);
  fields[Field::destination] = to_string(ip.dst);
  fields[Field::ip_length] = std::to_string(ip.src.is_v4() ? length : length - wire::ipv6::size);
  if (ip.src.is_v4()) {
    fields[Field::ip_checksum] = wire::ipv4::sum(&frame[head.offsets.network]) == 0 ? "valid" : "invalid";
    fields[Field::identification] = fmt::format("{}{}", ip.identification, ip.dont_fragment ? ", DF" : "");
  }
}

Description describe(Bytes frame, const wire::ParsedEnvelope& head) {
  const auto& [envelope, at] = head;
  const std::size_t udp = at.bth - wire::udp_header_size;
  Description fields{{Field::headers, stack_of(envelope)},
                     {Field::udp_ports, fmt::format("{} to {}", envelope.udp.sport, envelope.udp.dport)},
                     {Field::udp_length, std::to_string(wire::udp::Length::load(&frame[udp]))},
                     {Field::udp_checksum, fmt::format("{:#06x}", envelope.udp.checksum)},
                     {Field::size, std::to_string(frame.size() - at.bth)}};
  describe_outermost(frame, head, fields);
  if (envelope.outer) {
    fields[Field::inner_header] = fmt::format("{:02x}", fmt::join(frame.subspan(at.ip, udp - at.ip), ""));
    if (const std::optional<wire::Srh>& srh = envelope.outer->srh) {
      fields[Field::segments_left] = std::to_string(srh->segments_left);
      fields[Field::segment_list] = fmt::format("flags {}, tag {}, {:02x}{:02x}", srh->flags, srh->tag,
                                                fmt::join(srh->segments, ""), fmt::join(srh->tlvs, ""));
    }
  }
  return fields;
}

}  // namespace

Changes compare(Bytes expected, Bytes observed) {
  const wire::ParsedEnvelope wanted = *wire::parse_envelope(expected);
  const wire::ParsedEnvelope found = *wire::parse_envelope(observed);
  const Description before = describe(expected, wanted);
  const Description after = describe(observed, found);
  const bool same_stack = before.at(Field::headers) == after.at(Field::headers);

  Changes changes;
  for (const auto& [field, value] : before) {
    if ((same_stack || field == Field::headers || field >= Field::udp_ports) && value != after.at(field)) {
      changes[field] = {value, after.at(field)};
    }
  }
  const Bytes ours = expected.subspan(wanted.offsets.bth);
  const Bytes theirs = observed.subspan(found.offsets.bth);
  if (const auto [a, b] = std::ranges::mismatch(ours, theirs); a != ours.end() && b != theirs.end()) {
    changes[Field::transport] = {fmt::format("{:#04x} at offset {} from the BTH", *a, a - ours.begin()),
                                 fmt::format("{:#04x}", *b)};
  }
  return changes;
}

void discount(Changes& changes, const Changes& ordinary) {
  for (const auto& [field, usual] : ordinary) {
    const auto found = changes.find(field);
    if (found == changes.end()) {
      continue;
    }
    // Content differs from frame to frame, and the other fields do not.
    if (field == Field::transport || found->second.observed == usual.observed) {
      changes.erase(found);
    } else {
      found->second.expected = usual.observed;
    }
  }
}

}  // namespace mrc::tester
