// Tells a switch's trim from a mirror's cut, and how much of a cut frame is genuine.
//
// A switch gives a trim another DSCP, and leaves other long frames whole. A mirror cuts every long frame to
// one length. Tools may then correct the lengths in its headers, pad it with zeros, or append a trailer.
#pragma once

#include "conformance/monitor/observed_packet.hpp"
#include "harness/io/frames/layout.hpp"

namespace mrc::frames {

class Cuts {
 public:
  explicit Cuts(std::optional<wire::Codepoints> codepoints) : codepoints_(codepoints) {}

  /// For each MRC frame, once. If it is whole, `seen` has been parsed.
  void learn(const Layout& layout, const monitor::ObservedPacket& seen);

  /// Of a frame that is short or shortened, and has no trimmed DSCP of the profile.
  bool seems_trimmed(const Layout& layout, const wire::Packet& packet) const;
  /// Of a frame that looks whole and has a wrong iCRC: it was cut, and then padded or given a trailer.
  bool seems_refilled(const Layout& layout) const;
  /// Likewise: it was cut, and all its lengths were corrected, so that its true one is lost.
  bool seems_resized(const Layout& layout, const monitor::ObservedPacket& seen) const;
  /// Likewise: it is a trim whose lengths were all corrected. Its DSCP and its size still tell.
  bool seems_resized_trim(const Layout& layout, const monitor::ObservedPacket& seen) const;

  /// Where the genuine bytes of a cut frame end.
  std::size_t genuine_end(const Layout& layout) const;
  std::size_t trailer(const Layout& layout) const { return of(layout).trailer.value_or(0); }

 private:
  /// Lengths run from the outermost IP header.
  struct Interface {
    /// As frames arrived. Of those that are so long: how many lack their end, are sound, and are impossible.
    std::size_t longest = 0;
    std::uint64_t cut = 0;
    std::uint64_t intact = 0;
    std::uint64_t misfits = 0;
    /// The most that followed a packet. Empty until a whole frame has been seen.
    std::optional<std::size_t> trailer;
    std::size_t longest_intact = 0;
    /// Of the packets that end in zeros and have a wrong iCRC: the shortest, and where their last data ends.
    std::size_t shortest_padded = SIZE_MAX;
    std::size_t padded_from = 0;
  };

  const Interface& of(const Layout& layout) const { return interfaces_[layout.interface]; }
  bool is_longest(const Layout& layout) const;
  bool seems_padded(const Layout& layout) const;
  void learn_lengths(const Layout& layout, const monitor::ObservedPacket& seen);

  std::optional<wire::Codepoints> codepoints_;
  std::vector<Interface> interfaces_;
  /// The DSCPs of writes that arrived whole, and how many first transmissions with each did not.
  std::bitset<64> data_dscps_;

  std::array<std::uint64_t, 64> short_dscps_{};
  /// By DSCP: the longest write, and the longest whose lengths are possible.
  std::array<std::size_t, 64> longest_write_{};
  std::array<std::size_t, 64> longest_fitting_{};
  std::uint64_t nacks_ = 0;
};

}  // namespace mrc::frames
