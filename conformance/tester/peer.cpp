#include "conformance/tester/peer.hpp"

#include <endian.h>
#include <fmt/format.h>

#include <cstring>

#include "conformance/tester/target_region.hpp"

namespace mrc::tester {

Peer::Peer(Bench& bench, const QpOptions& options, Role device_role) : bench_(bench) {
  const DeviceInfo& device = bench.device();
  const std::uint16_t offered = device_role == Role::requestor ? device.max_wimm : device.max_wimm_dest;
  if (offered < options.immediates) {
    throw Stop(Verdict::not_applicable,
               fmt::format("The case needs {} WriteIMMs in flight, and the device offers {}",
                           options.immediates, offered));
  }
  // A case with the default counts needs only a few retries.
  const bool sets_counts = options.retry != RetryPolicy{.timeout = options.retry.timeout};
  for (const auto& [part, needed] :
       {std::pair{retry_counts, sets_counts}, std::pair{capability_flags, !options.trim_nack}}) {
    if (needed && bench.api_lacks(part)) {
      throw Stop(Verdict::not_applicable, fmt::format("The device's API lacks the capability {}", part));
    }
  }

  Random& random = bench.random();
  const Psn first = options.first_psn.value_or(bench.facts().first_psn.value_or(random_first_psn(random)));
  const std::size_t ranks = device.mprs().size();
  const std::size_t rank = std::min<std::size_t>(options.window_rank, ranks);

  device_qpn_ = bench.create_qp();
  // The low 16 bits of the two QPNs differ, so that spdcid and dpdcid can be told apart.
  const std::uint32_t high_byte = 1 + random.below(0xFE);
  const Qpn tester_qpn{high_byte << 16U | ((raw(device_qpn_) + 1 + random.below(0xFFFF)) & 0xFFFFU)};
  // The direction that is not under test gets other values, to catch a device that mixes the two up.
  const bool sends = device_role == Role::requestor;
  const auto mpr = [&](bool tested) {
    return device.mpr(tested || options.symmetric ? rank : rank % ranks + 1);
  };
  const auto wimm = [&](bool tested, std::uint16_t most) {
    return std::min<std::uint16_t>(most, tested || options.symmetric ? options.most_immediates : 1);
  };
  connection_ = {.peer_address = bench.addressing().tester,
                 .peer_qpn = tester_qpn,
                 .pmtu = options.pmtu,
                 .rq_psn = first + (sends ? 0x400000 : 0),
                 .sq_psn = first + (sends ? 0 : 0x400000),
                 .mpr = mpr(sends),
                 .mpr_dest = mpr(!sends),
                 .max_wimm = wimm(sends, device.max_wimm),
                 .max_wimm_dest = wimm(!sends, device.max_wimm_dest),
                 .retry = options.retry,
                 .peer_trim_nack = options.trim_nack,
                 .peer_service_time = options.service_time,
                 .dynamic_mpr = options.dynamic_mpr,
                 .ev_profile = options.evs,
                 .nscc = options.nscc};
  if (!options.evs && bench.encapsulation() != Encapsulation::ip) {
    connection_.ev_profile = listed_evs(format_of(bench.encapsulation()), bench.planes(), random);
  }
  first_psn_ = first;
  range_ = mpr(true) * wire::mpr_unit;

  connect();
  bench.add_listener(*this);
}

Peer::~Peer() {
  bench_.remove_listener(*this);
  if (!closed_) {
    bench_.retire(device_qpn_);
  }
}

void Peer::close() {
  closed_ = true;
  bench_.agent().call(DestroyQp{device_qpn_});
}

void Peer::connect() {
  try {
    bench_.agent().call(ConnectQp{device_qpn_, connection_});
  } catch (const Refused& refusal) {
    // The limits of profiles are the vendor's (9.4).
    if (connection_.ev_profile || connection_.nscc) {
      throw Stop(Verdict::inconclusive,
                 fmt::format("The device refused a QP with the case's EV or CC profile: {}", refusal.what()));
    }
    throw;
  }
}

std::string Peer::show(Psn psn) const {
  return fmt::format("PSN {} (first{:+})", raw(psn), psn - first_psn_);
}

void Peer::handle(const Record& record) {
  if (is_for_this_qp(record) && !intercept(record)) {
    heard_.push_back(&record);
    handle_packet(record);
  }
}

const Record* Peer::find(const Match& match, FrameNumber after) const {
  const auto first = std::ranges::upper_bound(heard_, after, {}, &Record::number);
  const auto found = std::find_if(first, heard_.end(), [&](const Record* record) { return match(*record); });
  return found == heard_.end() ? nullptr : *found;
}

const Record* Peer::await(const Match& match, FrameNumber after) {
  bench_.wait_until([&] { return find(match, after) != nullptr; });
  return find(match, after);
}

std::string Peer::heard_since(FrameNumber after) const {
  const std::string wait = to_string(bench_.profile().timing.reply);
  if (heard_.empty() || heard_.back()->number <= after) {
    return "no reply within " + wait;
  }
  return fmt::format("none within {} (the device's last packet was frame {}: {})", wait,
                     raw(heard_.back()->number), summarise(*heard_.back()));
}

const std::vector<Completion>& Peer::completions() {
  // An agent may hand them over a few at a time. One that never runs dry is stopped.
  constexpr std::size_t most = 10'000;
  for (std::size_t taken = completions_.size(); taken < most;) {
    Polled polled = bench_.agent().call(Poll{device_qpn_, monitor_});
    if (polled.completions.empty()) {
      return completions_;
    }
    if (monitor_ && (!polled.snapshot || polled.snapshot->size() != monitor_->length)) {
      throw RigError("the agent's reply to poll has completions, but no snapshot of the length asked for");
    }
    for (const Completion& completion : polled.completions) {
      if (completion.queue == Queue::receive && completion.status == Status::success &&
          !completion.immediate) {
        throw RigError("the agent's reply to poll has a successful receive with no immediate");
      }
      if (completion.status == Status::retry_exceeded && !expects_run_out_ &&
          bench_.api_lacks(retry_counts)) {
        const std::string reason = "The device has run out of retries, and its API cannot give it more";
        bench_.doubt_failures(reason);
        throw Stop(Verdict::inconclusive, reason);
      }
    }
    snapshot_ = std::move(polled.snapshot);
    taken += polled.completions.size();
    std::ranges::copy_if(polled.completions, std::back_inserter(completions_),
                         [](const Completion& one) { return one.id != own_request; });
  }
  throw RigError(
      fmt::format("the agent reported over {} completions on one QP; each must be reported once", most));
}

QpState Peer::state() {
  return bench_.agent().call(QueryQp{device_qpn_}).state;
}

void Peer::expect_error_state(RequirementId requirement, FrameNumber cause) {
  QpState seen{};
  const bool reached = bench_.wait_until([&] { return (seen = state()) == QpState::error; });
  bench_.check(requirement, reached,
               conclusive({"State of the QP afterwards", "error", std::string(name(seen)), cause}));
}

wire::Packet Peer::packet(wire::Opcode opcode, Dscp dscp, Plane plane) {
  return bench_.packet(opcode, dscp, device_qpn_, plane);
}

Bytes Peer::make_payload(std::size_t length) {
  constexpr std::size_t word = sizeof(std::uint64_t);
  Buffer& payload = payloads_.emplace_back((length + word - 1) / word * word);
  for (std::size_t at = 0; at < length; at += word) {
    const std::uint64_t bytes = htole64(without_canaries(bench_.random().next()));
    std::memcpy(&payload[at], &bytes, word);
  }
  payload.resize(length);
  return payload;
}

std::string to_string(std::span<const Completion> completions) {
  constexpr std::size_t most_shown = 8;
  std::string text;
  for (const Completion& completion : completions.first(std::min(completions.size(), most_shown))) {
    text += fmt::format(
        "{}{} {}: {}{}", text.empty() ? "" : ", ", completion.queue == Queue::send ? "request" : "receive",
        completion.id, name(completion.status),
        completion.immediate ? fmt::format(" with immediate {:#x}", *completion.immediate) : "");
  }
  if (completions.size() > most_shown) {
    text += fmt::format(" and {} more", completions.size() - most_shown);
  }
  return text.empty() ? "no completion" : text;
}

}  // namespace mrc::tester
