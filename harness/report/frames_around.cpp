#include "harness/report/frames_around.hpp"

#include <map>

namespace mrc::report {
namespace {

/// That of the request which it is, or answers.
std::optional<Psn> subject_of(const wire::Packet* packet) {
  if (packet == nullptr) {
    return std::nullopt;
  }
  if (const auto* sack = packet->as<wire::Sack>()) {
    return sack->pr ? std::nullopt : std::optional(sack->cack_psn + sack->ack_psn_offset);
  }
  if (const auto* nack = packet->as<wire::Neth>()) {
    return nack->nack_psn;
  }
  const wire::Opcode opcode = packet->bth.opcode;
  return is_write(opcode) || opcode == wire::Opcode::ack ? std::optional(packet->bth.psn) : std::nullopt;
}

}  // namespace

std::set<std::size_t> frames_around(std::span<const wire::Packet* const> packets,
                                    const std::vector<std::size_t>& marked) {
  // So many from each sender, since a burst of one would hide the other.
  const int few = marked.size() > 1 ? 2 : 4;
  constexpr std::size_t most_senders = 3;
  std::set<std::size_t> shown(marked.begin(), marked.end());
  for (const std::size_t centre : marked) {
    const std::optional<Psn> psn = subject_of(packets[centre]);
    for (const std::size_t step : {SIZE_MAX, std::size_t{1}}) {
      std::map<IpAddress, int> near;
      std::vector<std::size_t> related;
      for (std::size_t index = centre + step; index < packets.size(); index += step) {
        const IpAddress sender = packets[index] != nullptr ? packets[index]->ip.src : IpAddress();
        if ((near.contains(sender) || near.size() < most_senders) && ++near[sender] <= few) {
          shown.insert(index);
        }
        if (psn && subject_of(packets[index]) == psn) {
          related.push_back(index);
        }
      }
      for (std::size_t i = 0; i < related.size(); ++i) {
        if (i < 2 || i + 2 >= related.size()) {
          shown.insert(related[i]);
        }
      }
    }
  }
  return shown;
}

}  // namespace mrc::report
