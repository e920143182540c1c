// Telemetry adds extension headers on the way. Without them, a packet is as its sender made it.
#include "harness/io/capture/unwrap.hpp"
#include "reference/wire/ip.hpp"

namespace mrc::capture {
namespace {

using namespace wire;

constexpr std::uint8_t hop_by_hop = 0;
constexpr std::uint8_t destination_options = 60;

bool starts_ip(const Buffer& frame, std::size_t at, std::uint64_t protocol) {
  return at < frame.size() && IpVersion::load(&frame[at]) == (protocol == protocol::ipv4 ? 4U : 6U);
}

/// Of two fields that disagree, the one to believe is that which leads to the inner header.
bool mend_srh(Buffer& frame, std::size_t at) {
  std::uint8_t* header = &frame[at];
  const std::uint64_t next = srh::NextHeader::load(header);
  const std::size_t room = 8 * srh::ExtraWords::load(header);
  const std::size_t listed = Srh::segment_size * (srh::LastEntry::load(header) + 1);
  const bool ip_follows = next == protocol::ipv4 || next == protocol::ipv6;
  if (ip_follows && !starts_ip(frame, at + Srh::fixed_size + room, next) && listed / 8 <= UINT8_MAX &&
      starts_ip(frame, at + Srh::fixed_size + listed, next)) {
    srh::ExtraWords::store(header, listed / 8);
    return true;
  }
  if (listed > room && room >= Srh::segment_size) {
    srh::LastEntry::store(header, room / Srh::segment_size - 1);
    return true;
  }
  return false;
}

}  // namespace

std::optional<Stripped> strip_extensions(Unwrapped& link, Buffer& room) {
  constexpr int most_headers = 16;
  const Bytes packet = link.frame.subspan(link.network);
  if (packet.size() < ipv6::size || IpVersion::load(packet.data()) != 6) {
    return std::nullopt;
  }
  room.assign(link.frame.begin(), link.frame.end());
  Stripped stripped;
  std::vector<std::size_t> ip_headers;
  std::uint8_t next = protocol::ipv6;
  std::size_t next_field = 0;
  std::size_t at = link.network;
  for (int headers = 0; headers < most_headers && at + Srh::fixed_size <= room.size(); ++headers) {
    if (next == protocol::ipv6 && at + ipv6::size <= room.size()) {
      ip_headers.push_back(at);

      next_field = at + 6;
      at += ipv6::size;
    } else if (next == protocol::routing && srh::RoutingType::load(&room[at]) == srh::routing_type) {
      stripped.mended_srh = mend_srh(room, at) || stripped.mended_srh;
      next_field = at;
      at += Srh::fixed_size + 8 * srh::ExtraWords::load(&room[at]);
    } else if (const std::size_t size = 8 + 8 * srh::ExtraWords::load(&room[at]);
               (next == hop_by_hop || next == destination_options || next == protocol::routing) &&
               at + size <= room.size()) {
      room[next_field] = room[at];
      room.erase(room.begin() + static_cast<std::ptrdiff_t>(at),
                 room.begin() + static_cast<std::ptrdiff_t>(at + size));
      for (const std::size_t ip : ip_headers) {
        const std::size_t length = ipv6::PayloadLength::load(&room[ip]);
        ipv6::PayloadLength::store(&room[ip], length - std::min(size, length));
      }
      stripped.bytes += size;

    } else {
      break;
    }
    next = room[next_field];
  }
  if (stripped.bytes == 0 && !stripped.mended_srh) {
    return std::nullopt;
  }

  link.frame = room;
  link.length -= stripped.bytes;
  return stripped;
}

}  // namespace mrc::capture
