// From a record to the IP packet that the network carried: past the link layer, tags and mirror tunnels.
#pragma once

#include "harness/io/capture/record.hpp"
#include "reference/wire/packet.hpp"

namespace mrc::capture {

inline constexpr int max_tags = 4;
inline constexpr int max_tunnels = 4;

enum class Wrapper : std::uint8_t {
  vlan,
  qinq,
  cooked,
  raw_ip,
  erspan1,
  erspan2,
  erspan3,
  gre_8949,
  gre,
  erf,
  ppi,
  timestamp,
  port_tag,
  mpls,
  vxlan,
  geneve,
  tzsp
};
constexpr auto names_of(Wrapper /*tag*/) {
  return std::to_array<std::string_view>({"VLAN", "QinQ", "Linux cooked", "raw IP", "ERSPAN I", "ERSPAN II",
                                          "ERSPAN III", "GRE 0x8949", "GRE", "ERF", "PPI", "timestamp header",
                                          "port tag", "MPLS", "VXLAN", "Geneve", "TZSP"});
}

/// What a frame is, in a form that can be counted. Such as "ARP", or "EtherType" and a number.
struct Kind {
  std::string_view name;
  std::optional<std::uint16_t> number;

  auto operator<=>(const Kind&) const = default;
};
std::string to_string(const Kind& kind);

inline constexpr Kind too_deep{"nested too deeply"};
inline constexpr Kind cut_in_headers{"cut inside its headers"};
inline constexpr std::string_view unknown_link = "link type";

struct Unwrapped {
  /// Set if there is no IP packet. The rest then means nothing.
  std::optional<Kind> other;

  /// What was captured, from the innermost Ethernet header if there is one, and where the IP header is in it.
  Bytes frame;
  std::size_t network = 0;
  /// The length of `frame` as it reached the capturing host.
  std::size_t length = 0;
  /// A mirror says that it cut the frame.
  bool cut_by_mirror = false;
  /// With the innermost tag.
  std::optional<wire::Ethernet> ethernet;
  /// A digest of its VLAN ids and tunnel network ids, or 0.
  std::uint64_t segment = 0;
  std::bitset<names_of(Wrapper{}).size()> wrappers;
};

/// Takes any bytes, and overwrites `out`.
void unwrap(const Record& record, Unwrapped& out);
/// What strip_extensions() has done to a frame.
struct Stripped {
  std::size_t bytes = 0;

  bool mended_srh = false;  ///< Its Last Entry and its length disagreed.
};
/// Makes `link` a copy, in `room`, without IPv6 extension headers other than an SRH. Empty, with no change,
/// if there is nothing to do.
std::optional<Stripped> strip_extensions(Unwrapped& link, Buffer& room);

/// The upper protocol of any bytes that start with an IP header.
Kind kind_of_ip(Bytes packet);

bool is_known(LinkType link);
std::string describe_unknown(LinkType link);

}  // namespace mrc::capture
