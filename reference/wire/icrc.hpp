// The invariant CRC, which MRC takes unchanged from RoCEv2 (6.2.2.1).
#pragma once

#include "reference/wire/types.hpp"

namespace mrc::wire {

/// `covered` runs from the innermost IP header (without options or extension headers) to the byte before
/// the iCRC, and holds at least the IP, UDP and base transport headers.
std::uint32_t compute_icrc(Bytes covered);

/// Unlike every other field, the iCRC is stored least significant byte first.
std::uint32_t load_icrc(Bytes field);
void store_icrc(MutableBytes field, std::uint32_t icrc);

}  // namespace mrc::wire
