#include "harness/io/frames/cuts.hpp"

namespace mrc::frames {
namespace {

/// Frames that are cut to one length differ by their tags.
constexpr std::size_t room_for_tags = 16;
/// The longest trailer that taps are known to append, with its FCS.
constexpr std::size_t longest_trailer = 24;

bool is_misfit(const monitor::ObservedPacket& seen) {
  return !seen.icrc_valid && (seen.error || !lengths_fit(seen.packet()));
}

std::size_t captured_end(const Layout& layout) {
  return std::min(layout.link.frame.size(), layout.end());
}

/// Where the last captured byte other than zero ends.
std::size_t data_end(const Layout& layout) {
  std::size_t end = captured_end(layout);
  while (end > layout.at.bth && layout.link.frame[end - 1] == 0) {
    --end;
  }
  return end;
}

}  // namespace

bool Cuts::is_longest(const Layout& layout) const {
  return layout.arrived_length() + room_for_tags >= of(layout).longest;
}

void Cuts::learn_lengths(const Layout& layout, const monitor::ObservedPacket& seen) {
  interfaces_.resize(std::max<std::size_t>(interfaces_.size(), layout.interface + 1U));
  Interface& interface = interfaces_[layout.interface];
  if (layout.arrived_length() > interface.longest + room_for_tags) {
    interface.cut = interface.intact = interface.misfits = 0;
  }
  interface.longest = std::max(interface.longest, layout.arrived_length());
  const bool looks_whole = layout.is_whole() && !layout.shortened;
  if (is_longest(layout)) {
    interface.cut += layout.is_short() ? 1U : 0U;
    interface.intact += seen.icrc_valid ? 1U : 0U;
    interface.misfits += looks_whole && is_misfit(seen) ? 1U : 0U;
  }
  if (!layout.is_short()) {
    interface.trailer = std::max(interface.trailer.value_or(0), layout.link.length - layout.end());
  }
  const std::size_t length = layout.end() - layout.link.network;
  if (seen.icrc_valid) {
    interface.longest_intact = std::max(interface.longest_intact, length);
  } else if (!layout.is_short() && !layout.shortened &&
             data_end(layout) + 2 * wire::icrc_size <= captured_end(layout)) {
    interface.shortest_padded = std::min(interface.shortest_padded, length);
    interface.padded_from = std::max(interface.padded_from, data_end(layout) - layout.link.network);
  }
}

void Cuts::learn(const Layout& layout, const monitor::ObservedPacket& seen) {
  learn_lengths(layout, seen);
  const wire::Packet& packet = seen.packet();
  if (packet.bth.opcode == wire::Opcode::nack) {
    ++nacks_;
  }
  if (!is_write(packet.bth.opcode)) {
    return;
  }
  const auto dscp = raw(outer_dscp(packet));
  if (layout.is_short() || layout.shortened) {
    short_dscps_[dscp] += packet.bth.rtx ? 0U : 1U;
  } else {
    data_dscps_.set(dscp);
  }
  const std::size_t length = layout.at.end - layout.at.ip;
  longest_write_[dscp] = std::max(longest_write_[dscp], length);
  if (layout.is_whole() && !is_misfit(seen)) {
    longest_fitting_[dscp] = std::max(longest_fitting_[dscp], length);
  }
}

bool Cuts::seems_trimmed(const Layout& layout, const wire::Packet& packet) const {
  if (!is_trimmable(packet.bth.opcode)) {
    return false;
  }
  if (!is_longest(layout) && !layout.link.cut_by_mirror) {
    return true;
  }
  const Dscp dscp = outer_dscp(packet);
  const std::uint64_t alike = short_dscps_[raw(dscp)];
  // Lengths that were corrected are a switch's doing, unless nothing else shows a trim.
  if (layout.shortened && ((nacks_ > 0 && 2 * nacks_ >= alike && !packet.bth.rtx &&
                            is_write(packet.bth.opcode) && !data_dscps_[raw(dscp)]) ||
                           (!codepoints_ && wire::Codepoints{}.is_trimmed(dscp)))) {
    return true;
  }
  if (codepoints_) {
    return layout.shortened && is_write(packet.bth.opcode) && !codepoints_->is_data(dscp);
  }
  // Retransmissions may have a DSCP of their own.
  return !data_dscps_[raw(dscp)] && alike != std::ranges::max(short_dscps_) && alike > 0;
}

bool Cuts::seems_padded(const Layout& layout) const {
  const Interface& interface = of(layout);
  return interface.shortest_padded != SIZE_MAX && interface.shortest_padded > interface.longest_intact &&
         layout.is_whole() && layout.end() - layout.link.network > interface.longest_intact &&
         data_end(layout) < layout.end();
}

bool Cuts::seems_refilled(const Layout& layout) const {
  return seems_padded(layout) || (of(layout).cut > 0 && is_longest(layout));
}

bool Cuts::seems_resized(const Layout& layout, const monitor::ObservedPacket& seen) const {
  const auto resizes_to_this = [&](const Interface& interface) {
    const bool none_is_intact = interface.longest_intact < layout.end() - layout.link.network;
    return interface.misfits > (none_is_intact ? 0 : interface.intact) &&
           interface.longest <= layout.arrived_length() + room_for_tags &&
           layout.arrived_length() <= interface.longest + room_for_tags;
  };
  // A last packet may have a possible length by chance.
  return is_longest(layout) && (is_misfit(seen) || is_write(seen.bth().opcode)) &&
         std::ranges::any_of(interfaces_, resizes_to_this);
}

bool Cuts::seems_resized_trim(const Layout& layout, const monitor::ObservedPacket& seen) const {
  const std::size_t length = layout.at.end - layout.at.ip;
  return !codepoints_ && is_write(seen.bth().opcode) && is_misfit(seen) &&
         longest_fitting_[raw(outer_dscp(seen.packet()))] < length &&
         std::ranges::max(longest_write_) > length;
}

std::size_t Cuts::genuine_end(const Layout& layout) const {
  const Interface& interface = of(layout);
  const std::size_t captured = captured_end(layout);
  if (!layout.shortened && seems_padded(layout)) {
    return std::min(captured,
                    layout.link.network + std::max(interface.padded_from, interface.longest_intact));
  }
  if (!layout.is_short() && !layout.link.cut_by_mirror && (interface.cut == 0 || !is_longest(layout))) {
    return captured;
  }
  // A mirror may put a new FCS on what it has cut.
  const std::size_t appended = std::max(fcs_size, interface.trailer.value_or(longest_trailer));
  return std::min(captured, layout.link.length - std::min(appended, layout.link.length));
}

}  // namespace mrc::frames
