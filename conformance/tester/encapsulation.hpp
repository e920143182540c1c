// The header stacks over which cases run (9.2), and the EVs that make a device use each.
#pragma once

#include <algorithm>

#include "conformance/tester/record.hpp"
#include "reference/wire/profiles.hpp"
#include "reference/wire/random.hpp"

namespace mrc::tester {

enum class Encapsulation : std::uint8_t { ip, srv6, srv6_srh };
constexpr auto names_of(Encapsulation /*tag*/) {
  return std::to_array<std::string_view>({"ip", "srv6", "srv6_srh"});
}

constexpr EvFormat format_of(Encapsulation encapsulation) {
  return std::array{EvFormat::udp_port, EvFormat::srv6, EvFormat::srv6_srh}.at(raw(encapsulation));
}

/// Gives `envelope` the outer headers of a packet that has reached `sid`, its last segment, or takes them
/// away. `sid` must outlive it.
void encapsulate(wire::Envelope& envelope, Encapsulation encapsulation, const IpAddress& sid,
                 const std::optional<IpAddress>& source = std::nullopt);

/// The MTU that a full WriteIMM with a timestamp needs, between hosts like this one.
std::size_t longest_packet(std::uint32_t pmtu, const IpAddress& host, Encapsulation encapsulation);

/// One of the dynamic ports (RFC 6335, section 6).
std::uint16_t random_source_port(Random& random);

/// How many EVs the tester gives a profile.
inline constexpr std::uint16_t profile_size = 16;

/// An explicit profile, dealt to `planes` in turn. Its values are consecutive, as some devices need.
EvProfile listed_evs(EvFormat format, std::size_t planes, Random& random);
/// A fixed field, and two hops whose ranges do not fill their bits. Requires a format that is not SRv6.
EvProfile generating(EvFormat format);

/// Whether an explicit profile has the value of `ev`, on any plane.
inline bool lists(const EvProfile& profile, const Ev& ev) {
  return std::ranges::count(profile.evs, ev.value, &Ev::value) != 0;
}

/// The EV that a packet from the device carries, if its format is `format`, and the plane that it came on.
Ev ev_of(const Record& record, EvFormat format);

/// For example "0xc001" or "fcbb:bbbb:1:2::".
std::string to_string(const Ev& ev, EvFormat format);

}  // namespace mrc::tester
