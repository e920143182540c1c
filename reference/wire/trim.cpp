#include "reference/wire/trim.hpp"

#include <algorithm>
#include <stdexcept>

#include "reference/wire/ip.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::wire {

void trim(Buffer& frame, std::size_t keep, Dscp mark, IpLength length) {
  const Result<ParsedEnvelope> head = parse_envelope(frame);
  if (!head) {
    throw std::invalid_argument("cannot trim this frame: " + to_string(head.error()));
  }
  const Offsets at = head->offsets;
  frame.resize(std::clamp(std::min(keep, at.outer_end), at.bth, frame.size()));

  std::uint8_t* ip = frame.data() + at.network;
  const std::size_t ip_bytes = frame.size() - at.network;
  if (IpVersion::load(ip) == 4) {
    ipv4::Codepoint::store(ip, raw(mark));
    if (length == IpLength::corrected) {
      ipv4::TotalLength::store(ip, ip_bytes);
    }
    ipv4::update_checksum(ip);
  } else {
    ipv6::Codepoint::store(ip, raw(mark));
    if (length == IpLength::corrected) {
      ipv6::PayloadLength::store(ip, ip_bytes - ipv6::size);
    }
  }
}

}  // namespace mrc::wire
