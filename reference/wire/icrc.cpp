#include "reference/wire/icrc.hpp"

#include <isa-l/crc.h>

#include <algorithm>
#include <array>

#include "reference/wire/ip.hpp"
#include "reference/wire/packet.hpp"

namespace mrc::wire {
namespace {

/// The CRC of eight bytes of ones, which stand for InfiniBand's local route header.
constexpr std::uint32_t crc_of_prefix = 0x2144DF1C;

/// The start of a packet, with ones in the fields that switches may change.
using VariantBits = std::array<std::uint8_t, 64>;

template <std::size_t IpSize, class... IpFields>
constexpr VariantBits variant_bits() {
  constexpr std::uint64_t ones = ~std::uint64_t{0};
  VariantBits bits{};
  (IpFields::store(bits.data(), ones), ...);
  udp::Checksum::store(bits.data() + IpSize, ones);
  Octets<4>::store(bits.data() + IpSize + udp_header_size, ones);
  return bits;
}
constexpr auto variant_in_ipv4 =
    variant_bits<ipv4::size, ipv4::Codepoint, ipv4::Congestion, ipv4::Ttl, ipv4::Checksum>();
constexpr auto variant_in_ipv6 =
    variant_bits<ipv6::size, ipv6::Codepoint, ipv6::Congestion, ipv6::FlowLabel, ipv6::HopLimit>();

}  // namespace

std::uint32_t compute_icrc(Bytes covered) {
  const VariantBits& variant = IpVersion::load(covered.data()) == 4 ? variant_in_ipv4 : variant_in_ipv6;
  // To finish a CRC takes longer than to copy a control packet, so that is done in one piece.
  std::array<std::uint8_t, 128> start{};
  const std::size_t size = std::min(covered.size(), start.size());
  std::copy_n(covered.begin(), size, start.begin());
  for (std::size_t i = 0; i < variant.size(); ++i) {
    start[i] |= variant[i];
  }
  const std::uint32_t crc = crc32_gzip_refl(crc_of_prefix, start.data(), size);
  return size == covered.size() ? crc : crc32_gzip_refl(crc, covered.data() + size, covered.size() - size);
}

void store_icrc(MutableBytes field, std::uint32_t icrc) {
  for (std::size_t i = 0; i < icrc_size; ++i) {
    field[i] = static_cast<std::uint8_t>(icrc >> (8 * i));
  }
}

std::uint16_t udp_checksum(const IpAddress& source, const IpAddress& destination, Bytes datagram) {
  constexpr std::size_t before_field = 6;
  std::uint64_t sum = protocol::udp + datagram.size();
  for (const Bytes part : {source.octets(), destination.octets(), datagram.first(before_field),
                           datagram.subspan(udp_header_size)}) {
    for (std::size_t i = 0; i < part.size(); ++i) {
      sum += std::uint64_t{part[i]} << (i % 2 == 0 ? 8U : 0U);
    }
  }
  return static_cast<std::uint16_t>(0xFFFF - sum % 0xFFFF);
}

}  // namespace mrc::wire
