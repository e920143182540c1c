#include "reference/wire/trim.hpp"

#include <algorithm>
#include <stdexcept>

#include "reference/wire/parse.hpp"

namespace mrc::wire {

void trim(Buffer& frame, std::size_t keep, Dscp mark, IpLength length) {
  const Result<ParsedEnvelope> head = parse_envelope(frame);
  if (!head) {
    throw std::invalid_argument("cannot trim this frame: " + to_string(head.error()));
  }
  const std::size_t least = head->offsets.bth;
  IpFrame::of(frame).value().trim(std::max(keep, least), mark, length);
}

}  // namespace mrc::wire
