// A frame as a switch sees it: the outermost IP header, read and changed in place. Unlike parse(), this
// takes any IP traffic, and looks no deeper than it is asked to.
#pragma once

#include "reference/wire/feedback.hpp"

namespace mrc::wire {

/// Whether a switch corrects the IP length of a packet that it trims (open point A13).
enum class IpLength : std::uint8_t { corrected, stale };
constexpr auto names_of(IpLength /*tag*/) {
  return std::to_array<std::string_view>({"corrected", "stale"});
}

/// Every change keeps an IPv4 checksum right.
class IpFrame {
 public:
  /// Empty unless `frame` holds a whole IP header. The frame must outlive the view.
  static std::optional<IpFrame> of(Buffer& frame);

  bool is_v4() const { return v4_; }
  MutableBytes source() const;
  /// Only an IPv6 address may be changed through this.
  MutableBytes destination() const;
  Dscp dscp() const;
  Ecn ecn() const;
  /// The flow label, and the source port of a UDP header that follows directly. What is absent is 0.
  Entropy entropy() const;
  /// What ECMP hashes besides the addresses: the whole flow label, the protocol and both ports.
  std::uint64_t flow_fields() const;

  void set_macs(MacAddress source, MacAddress destination);

  /// Sets CE. False, with no change, if the packet is not ECN-capable.
  bool mark_congestion();
  /// False, with no change, if the packet has no hop left.
  bool spend_hop();

  /// Cuts the frame to at most `keep` bytes, though never into this header, and sets `mark` (7.5.3).
  void trim(std::size_t keep, Dscp mark, IpLength length);

  enum class Promotion : std::uint8_t { promoted, none_left, malformed };
  /// Copies the next segment of the SRH, if any, into the destination address (RFC 8986 4.1).
  Promotion promote_segment();
  /// Removes this IPv6 header and its SRH, after which the view is of the inner header. False, with no
  /// change, if no whole IP header is inside.
  bool decapsulate();

 private:
  IpFrame(Buffer& frame, std::size_t at, bool v4) : frame_(&frame), at_(at), v4_(v4) {}

  std::uint8_t* header() const { return frame_->data() + at_; }
  std::size_t header_size() const;
  /// What follows this header, as far as the frame goes.
  MutableBytes payload() const { return MutableBytes(*frame_).subspan(at_ + header_size()); }
  std::uint8_t protocol() const;
  std::uint32_t ports() const;
  template <class V4Field, class V6Field>
  std::uint64_t load() const;
  template <class V4Field, class V6Field>
  void store(std::uint64_t value);

  Buffer* frame_;
  std::size_t at_;
  bool v4_;
};

}  // namespace mrc::wire
