#include "harness/tools/traffic/recording.hpp"

#include <fmt/format.h>

#include <bit>
#include <set>
#include <utility>

#include "harness/config/input_error.hpp"
#include "harness/io/ports/interrupt.hpp"
#include "reference/wire/encode.hpp"

namespace mrc::traffic {
namespace {

using config::InputError;
using Requests = std::vector<RecordedRequest>;

template <class Header>
Header* header_of(wire::Packet& packet, Header wire::Write::* whole,
                  std::optional<Header> wire::Trimmed::* left) {
  if (auto* write = packet.as<wire::Write>()) {
    return &(write->*whole);
  }
  auto* trimmed = packet.as<wire::Trimmed>();
  return trimmed != nullptr && trimmed->*left ? &*(trimmed->*left) : nullptr;
}

/// A payload that the capture has cut becomes zeros.
void keep(const monitor::ObservedPacket& seen, Duration due, Recording& recording) {
  RecordedRequest& request = recording.requests.emplace_back(
      RecordedRequest{due, seen.interface, seen.packet(), !seen.trimmed && !seen.cut && !seen.icrc_valid});
  wire::Packet& packet = request.packet;
  packet.ip.ecn = is_marked(packet) ? wire::Ecn::ce : packet.ip.ecn;
  packet.outer.reset();
  if (auto* write = packet.as<wire::Write>()) {
    write->payload = seen.cut ? recording.payloads.emplace_back(write->payload.size())
                              : recording.payloads.emplace_back(write->payload.begin(), write->payload.end());
  } else if (auto* trimmed = packet.as<wire::Trimmed>()) {
    trimmed->rest = recording.payloads.emplace_back(trimmed->rest.begin(), trimmed->rest.end());
  }
}

/// Tells a retransmission from a later connection that has the same QPN and PSNs.
class PsnUses {
 public:
  bool is_reused_by(const monitor::ObservedPacket& seen) {
    const auto* write = seen.packet().as<wire::Write>();
    if (write == nullptr || (!seen.cut && !seen.icrc_valid)) {
      return false;
    }
    const Target target{write->reth.r_key, write->reth.va, write->payload.size()};
    return targets_.try_emplace(raw(seen.bth().psn), target).first->second != target;
  }

 private:
  using Target = std::tuple<MemoryKey, std::uint64_t, std::size_t>;
  std::map<std::uint32_t, Target> targets_;
};

void note_trim(const wire::Packet& nack, Requests& requests) {
  const auto& neth = *nack.as<wire::Neth>();
  const auto trigger = std::find_if(requests.rbegin(), requests.rend(), [&](const RecordedRequest& request) {
    const wire::Packet& write = request.packet;
    return request.is_write() && write.bth.psn == neth.nack_psn && write.bth.rtx == nack.bth.rtx &&
           write.ip.src == nack.ip.dst && write.ip.dst == nack.ip.src;
  });
  if (trigger != requests.rend() && is_trim(neth.nack_reason)) {
    trigger->has_trim_nack = true;
  }
}

void read_requests(frames::Frames& frames, std::optional<Qpn> qpn, Pace pace, Duration limit,
                   Recording& recording) {
  std::optional<std::tuple<IpAddress, IpAddress, Qpn>> connection;
  Schedule schedule(pace);
  PsnUses uses;
  std::size_t unreadable = 0;
  for (const frames::Frame* frame = frames.next(); frame != nullptr; frame = frames.next()) {
    ports::throw_if_interrupted();
    const monitor::ObservedPacket& seen = frame->seen;
    if (frame->frame_class == frames::FrameClass::packet && seen.packet().as<wire::Neth>() != nullptr) {
      note_trim(seen.packet(), recording.requests);
    }
    if (frame->frame_class == frames::FrameClass::other ||
        (!is_write(seen.bth().opcode) && seen.bth().opcode != wire::Opcode::probe)) {
      continue;
    }
    if (frame->frame_class != frames::FrameClass::packet || seen.error) {
      ++unreadable;
      continue;
    }
    const std::tuple own{seen.packet().ip.src, seen.packet().ip.dst, seen.bth().dqp};
    if (!connection && is_write(seen.bth().opcode) && qpn.value_or(seen.bth().dqp) == seen.bth().dqp) {
      connection = own;
      recording.notes.push_back(fmt::format("Replaying the requests from {} to QP {} of {}.",
                                            to_string(std::get<0>(own)), raw(seen.bth().dqp),
                                            to_string(std::get<1>(own))));
    }
    if (connection != own) {
      continue;
    }
    if (uses.is_reused_by(seen)) {
      recording.notes.push_back(fmt::format(
          "Those from frame {} on are left out: it has the PSN of another write.", raw(seen.origin.frame)));
      break;
    }
    const Duration due = schedule.next(encoded_size(seen.packet()), seen.time);
    if (recording.requests.size() == Recording::most_requests || due > limit) {
      recording.notes.push_back(fmt::format(
          "Those from frame {} on are left out: {}.", raw(seen.origin.frame),
          due > limit ? "they come after --seconds" : "a replay that is judged has at most 10,000"));
      break;
    }
    keep(seen, due, recording);
  }
  if (unreadable > 0) {
    recording.notes.push_back(
        fmt::format("{} requests are left out, because their headers cannot be read.", unreadable));
  }
}

/// The write with the lowest PSN among those that `matches`.
RecordedRequest* lowest(Requests& requests, auto matches) {
  RecordedRequest* found = nullptr;
  for (RecordedRequest& request : requests) {
    if (request.meth() != nullptr && !request.has_bad_icrc && matches(request) &&
        (found == nullptr || request.packet.bth.psn - found->packet.bth.psn < 0)) {
      found = &request;
    }
  }
  return found;
}

/// Returns the PSN that has become 0.
Psn count_from_zero(Requests& requests) {
  RecordedRequest* first =
      lowest(requests, [](const RecordedRequest& r) { return starts_message(r.packet.bth.opcode); });
  if (first == nullptr) {
    throw InputError("the capture has no write that starts a message on that QP; see mrc decode");
  }
  const Psn first_psn = first->packet.bth.psn;
  const Msn first_msn = first->meth()->msn;
  std::erase_if(requests,
                [&](const RecordedRequest& r) { return r.is_write() && r.packet.bth.psn - first_psn < 0; });

  std::set<std::uint32_t> with_immediate;
  for (RecordedRequest& request : requests) {
    if (request.meth() != nullptr && has_immediate(request.packet.bth.opcode)) {
      with_immediate.insert(raw(request.meth()->msn));
    }
  }
  for (RecordedRequest& request : requests) {
    request.takes_receive = request.meth() != nullptr && with_immediate.contains(raw(request.meth()->msn));
  }
  RecordedRequest* first_receive = lowest(requests, [](const RecordedRequest& r) { return r.takes_receive; });
  const Msn first_rqmsn = first_receive != nullptr ? first_receive->meth()->rqmsn : Msn();
  for (RecordedRequest& request : requests) {
    request.packet.bth.psn =
        request.is_write() ? request.packet.bth.psn - std::int64_t{raw(first_psn)} : Psn();
    if (wire::Meth* meth = request.meth()) {
      meth->msn = meth->msn - std::int64_t{raw(first_msn)};
      meth->rqmsn = meth->rqmsn - std::int64_t{request.takes_receive ? raw(first_rqmsn) : 0};
    }
  }
  return first_psn;
}

/// The stretches of memory that are written, each under its key and its start, with its length.
using Stretches = std::map<std::pair<MemoryKey, std::uint64_t>, std::uint64_t>;

Stretches stretches_of(Requests& requests) {
  Stretches all;
  for (RecordedRequest& request : requests) {
    if (const wire::Reth* reth = request.reth()) {
      // A responder may check the whole message when it sees its start.
      const auto* write = request.packet.as<wire::Write>();
      const std::uint64_t length = std::max<std::uint64_t>(
          write != nullptr ? write->payload.size() : 0,
          starts_message(request.packet.bth.opcode) && !request.has_bad_icrc ? reth->dmalen : 0);
      std::uint64_t& known = all[{reth->r_key, reth->va}];
      known = std::max(known, length);
    }
  }
  Stretches merged;
  for (const auto& [start, length] : all) {
    const auto last = merged.rbegin();
    if (last != merged.rend() && last->first.first == start.first &&
        start.second - last->first.second <= last->second) {
      last->second = std::max(last->second, start.second - last->first.second + length);
    } else {
      merged[start] = length;
    }
  }
  return merged;
}

/// Lays the stretches end to end, with a gap between. False, with no change, if they do not fit.
bool pack_memory(Recording& recording) {
  constexpr std::uint64_t gap = 64;
  Stretches places = stretches_of(recording.requests);
  std::uint64_t end = 0;
  for (auto& [start, length] : places) {
    // Each keeps its place within a cache line.
    const std::uint64_t place = (end / gap + 2) * gap + start.second % gap;
    end = place + std::exchange(length, place);
  }
  if (end > Recording::most_memory) {
    return false;
  }
  for (RecordedRequest& request : recording.requests) {
    if (wire::Reth* reth = request.reth()) {
      const auto& [start, place] = *std::prev(places.upper_bound({reth->r_key, reth->va}));
      reth->va = place + (reth->va - start.second);
    }
  }
  recording.memory = static_cast<std::uint32_t>(end + gap);
  return true;
}

/// The least that holds every packet.
std::uint32_t pmtu_of(const Requests& requests) {
  std::uint32_t pmtu = 256;
  for (const RecordedRequest& request : requests) {
    if (const auto* write = request.packet.as<wire::Write>(); write != nullptr && !request.has_bad_icrc) {
      pmtu = std::max(pmtu, std::bit_ceil(static_cast<std::uint32_t>(write->payload.size())));
    }
  }
  return pmtu;
}

}  // namespace

wire::Meth* RecordedRequest::meth() {
  return header_of(packet, &wire::Write::meth, &wire::Trimmed::meth);
}

wire::Reth* RecordedRequest::reth() {
  return header_of(packet, &wire::Write::reth, &wire::Trimmed::reth);
}

Recording record_connection(frames::Frames& frames, std::optional<Qpn> qpn, Pace pace, Duration limit) {
  Recording recording;
  read_requests(frames, qpn, pace, limit, recording);
  if (const std::vector<std::string> errors = frames.errors(); !errors.empty()) {
    throw InputError(errors.front());
  }
  recording.first_psn = count_from_zero(recording.requests);
  const std::size_t all = recording.requests.size();
  while (!pack_memory(recording)) {
    recording.requests.resize(recording.requests.size() * 3 / 4);
  }
  if (recording.requests.empty()) {
    throw InputError("the first message is longer than 31 MiB, which is the most that a judged replay takes");
  }
  if (recording.requests.size() < all) {
    recording.notes.push_back(
        fmt::format("Only the first {} fit in 31 MiB of memory.", recording.requests.size()));
  }
  recording.pmtu = pmtu_of(recording.requests);
  return recording;
}

}  // namespace mrc::traffic
