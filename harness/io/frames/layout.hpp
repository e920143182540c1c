// Where the layers of a captured frame lie, and what its lengths say.
#pragma once

#include "harness/io/capture/unwrap.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::frames {

inline constexpr std::size_t fcs_size = 4;

struct Layout {
  capture::Unwrapped link;
  capture::Stripped stripped;
  wire::Offsets at;
  std::uint16_t interface = 0;
  /// The UDP length, or the inner IP length, is that of a longer packet.
  bool shortened = false;

  std::size_t end() const { return std::min(at.end, at.outer_end); }
  /// From the outermost IP header on, as it reached the capturing host.
  std::size_t arrived_length() const { return link.length - link.network + stripped.bytes; }
  /// It reached the capturing host shorter than its IP length: a stale trim, or a mirror's cut.
  bool is_short() const { return link.length < end(); }
  bool is_whole() const { return link.frame.size() >= end() && !link.cut_by_mirror; }
  std::size_t udp_length() const;
};

/// Finds the layers as far as UDP, or says what the frame is instead. `room` may hold the frame afterwards.
std::optional<capture::Kind> find_layers(const capture::Record& record, Layout& layout,
                                         wire::Envelope& envelope, Buffer& room);

/// The size of a write's headers, from the BTH on.
std::size_t write_headers_size(const wire::Bth& bth);
/// Of a packet that was parsed whole: it is no write, or one whose payload suits its opcode and its dmalen.
bool lengths_fit(const wire::Packet& packet);

inline Dscp outer_dscp(const wire::Packet& packet) {
  return (packet.outer ? packet.outer->ip : packet.ip).dscp;
}

inline bool is_trimmable(wire::Opcode opcode) {
  return is_write(opcode) || opcode == wire::Opcode::probe || opcode == wire::Opcode::endpoint_request;
}

}  // namespace mrc::frames
