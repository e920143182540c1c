#include "harness/tools/run/path_load.hpp"

#include <fmt/format.h>

#include <bit>
#include <ranges>

#include "conformance/tester/requestor_peer.hpp"
#include "conformance/tester/responder_peer.hpp"

namespace mrc::runner {

using namespace tester;

namespace {

using PathFault = std::optional<std::string>;

/// A quarter of the base RTT that the cases give to NSCC.
constexpr Duration harmless_skew = std::chrono::microseconds(250);

PathFault fault_of_skew(Duration skew) {
  return skew > harmless_skew
             ? PathFault(fmt::format("the path reorders frames: one plane is {} slower than another",
                                     to_string(skew)))
             : std::nullopt;
}

/// Probes in bursts, one plane after the other. Their ids count from 0.
class ProbeStream {
 public:
  ProbeStream(Bench& bench, const Load& load)
      : bench_(bench), load_(load), peer_(bench), quickest_(bench.planes(), Duration::max()) {}

  PathFault run() {
    constexpr std::int32_t small_burst = 8;
    const bool is_bare = bench_.facts().bare_cable;
    if (peer_.try_probe(peer_.make_probe()) == nullptr) {
      return is_bare ? PathFault() : "the path could not be cleared, since no probe is answered";
    }
    bench_.settle();
    earlier_ = peer_.heard().size();
    const Instant deadline = bench_.now() + 5 * bench_.profile().timing.reply;
    for (std::size_t round = 0;
         round < 2 * bench_.planes() || (sent_ < load_.probes && bench_.now() < deadline); ++round) {
      const std::int32_t burst =
          is_bare || round >= bench_.planes() ? small_burst : 2 * load_.burst_from_device;
      if (const auto plane = static_cast<Plane>(round % bench_.planes()); !is_answered(plane, burst)) {
        return fmt::format("the path loses frames: probes in a burst of {} on plane {} went unanswered",
                           burst, raw(plane) + 1);
      }
    }
    bench_.settle();
    return is_bare ? std::nullopt : find_disorder();
  }

 private:
  std::size_t answers() const { return peer_.heard().size() - earlier_; }

  bool is_answered(Plane plane, std::int32_t burst) {
    const Instant start = bench_.now();
    const std::size_t first = peer_.heard().size();
    for (std::int32_t i = 0; i < burst; ++i) {
      wire::Packet probe = peer_.make_probe(plane);
      std::size_t& next = next_path_[plane];
      for (; next < load_.paths.size() && load_.paths[next].first != plane; ++next) {
      }
      if (next < load_.paths.size()) {
        set_entropy(probe, load_.paths[next++].second);
      }
      probe.as<wire::Peth>()->probe_id = static_cast<std::uint16_t>(sent_++);
      bench_.send(probe, plane);
    }
    if (!bench_.wait_until([&] { return answers() >= sent_; })) {
      return false;
    }
    std::map<Plane, std::uint16_t> latest;
    for (const Record* answer :
         peer_.heard().from(first).where([](const Record* r) { return is_probe_answer(*r); })) {
      const std::uint16_t id = answer->as<wire::Sack>()->probe_id();
      hides_skew_ = hides_skew_ || answer->plane != plane;
      overtaken_ += std::exchange(latest[answer->plane], id) > id ? 1U : 0U;
      quickest_[raw(plane)] = std::min(quickest_[raw(plane)], answer->time - start);
    }
    return true;
  }

  PathFault find_disorder() const {
    const auto [quickest, slowest] = std::ranges::minmax(quickest_);
    if (answers() > sent_) {
      return fmt::format("the path repeats frames: {} probes got {} answers", sent_, answers());
    }
    // A host reorders a frame now and then, too seldom to fail a check again and again.
    if (overtaken_ > sent_ / 100) {
      return fmt::format("the path reorders frames: {} of {} probes were overtaken", overtaken_, sent_);
    }
    return load_.uses_several_planes
               ? fault_of_skew(std::max(slowest - quickest, hides_skew_ ? skew_of_writes() : Duration()))
               : std::nullopt;
  }

  /// How much later the first write comes on one plane than on another.
  Duration skew_of_writes() const {
    QpOptions options;
    if (bench_.can_use(Capability::explicit_ev)) {
      options.evs = listed_evs(EvFormat::udp_port, bench_.planes(), bench_.random());
    }
    ResponderPeer peer(bench_, options);
    peer.await_stop(peer.post_zeros(4 * profile_size).last_psn());
    bench_.settle();
    std::map<Plane, Instant> firsts;
    for (const Record* write : peer.writes()) {
      firsts.try_emplace(write->plane, write->time);
    }
    if (firsts.empty()) {
      return {};
    }
    const auto [first, last] = std::ranges::minmax(firsts | std::views::values);
    return last - first;
  }

  Bench& bench_;
  const Load& load_;
  RequestorPeer peer_;
  std::size_t earlier_ = 0;  ///< Packets heard before the stream.
  std::size_t sent_ = 0;
  std::size_t overtaken_ = 0;
  /// Answers come on another plane, so that each round trip may include the slow one.
  bool hides_skew_ = false;
  std::vector<Duration> quickest_;  ///< By plane.
  std::map<Plane, std::size_t> next_path_;
};

/// Twice the case's burst, in a window that holds it, as far as the device and 4 MiB allow.
std::pair<std::int32_t, QpOptions> size_burst(const Bench& bench, std::int32_t burst, std::uint32_t pmtu) {
  const DeviceInfo& device = bench.device();
  const std::int32_t count = std::min(
      {2 * burst, static_cast<std::int32_t>((4U << 20U) / pmtu), device.mprs().back() * wire::mpr_unit});
  return {count,
          {.pmtu = pmtu, .window_rank = device.rank_of_mpr((count + wire::mpr_unit - 1) / wire::mpr_unit)}};
}

PathFault burst_to_device(Bench& bench, const Load& load, Plane plane) {
  const auto [count, options] = size_burst(bench, load.burst_to_device, load.pmtu);
  RequestorPeer peer(bench, options);
  Message message = peer.packets(count);
  for (wire::Packet& packet : message.packets) {
    packet.ethernet = bench.envelope(packet.ip.dscp, plane).ethernet;
    peer.send(packet, plane);
  }
  const Peer::Match covers_all = [&](const Record& r) {
    const auto* sack = r.as<wire::Sack>();
    return sack != nullptr ? sack->cack_psn == message.last_psn()
                           : is_ack(r) && r.bth().psn == message.last_psn();
  };
  if (peer.await(covers_all) != nullptr || peer.ask(peer.make_probe(plane), covers_all, plane) != nullptr) {
    return std::nullopt;
  }
  return fmt::format("the path loses frames: not all of a burst of {} writes on plane {} reached the device",
                     count, raw(plane) + 1);
}

PathFault burst_from_device(Bench& bench, const Load& load) {
  auto [count, options] = size_burst(bench, load.burst_from_device, load.pmtu);
  ResponderPeer peer(bench, options);
  const Work work = peer.post_zeros(count);
  peer.await_stop(work.last_psn());
  // A device that sets rtx on every packet has lost none by that.
  const auto originals =
      std::ranges::count(peer.originals(), false, [](const Record* r) { return r->bth().rtx; });
  if (const auto arrived = originals > 0 ? originals : std::ssize(peer.originals()); arrived < count) {
    return fmt::format(
        "the path loses frames: {} of a burst of {} writes from the device did not arrive at first",
        count - arrived, count);
  }
  return std::nullopt;
}

}  // namespace

Load load_of(const Trace& trace, Duration pause) {
  Load load{.probes = std::clamp<std::size_t>(50 * trace.size(), 500, 20'000)};
  std::array<std::int32_t, 2> run{};
  std::array<Instant, 2> last{};
  for (const Record& record : trace) {
    if (!record.parsed || !*record.parsed) {
      continue;
    }
    const bool is_sent = record.direction == Direction::to_device;
    const std::size_t way = raw(record.direction);
    run.at(way) = record.time - std::exchange(last.at(way), record.time) > pause ? 1 : run.at(way) + 1;
    std::int32_t& burst = is_sent ? load.burst_to_device : load.burst_from_device;
    burst = std::clamp(run.at(way), burst, 2048);
    load.uses_several_planes = load.uses_several_planes || record.plane != Plane{};
    if (const auto* write = record.as<wire::Write>()) {
      load.pmtu = std::max(
          load.pmtu,
          std::bit_floor(static_cast<std::uint32_t>(std::min<std::size_t>(write->payload.size(), 4096))));
    }
    if (is_sent) {
      load.paths.emplace_back(record.plane, entropy_of(record.packet()));
    }
  }
  return load;
}

std::optional<std::string> find_fault_under(Bench& bench, const Load& load) try {
  PathFault fault = ProbeStream(bench, load).run();
  if (bench.facts().bare_cable) {
    return fault;
  }
  for (std::size_t plane = 0; plane < bench.planes() && !fault; ++plane) {
    fault = burst_to_device(bench, load, static_cast<Plane>(plane));
  }
  return fault ? fault : burst_from_device(bench, load);
} catch (const Stop& stop) {
  return fmt::format("the path could not be cleared ({})", stop.what());
}

}  // namespace mrc::runner
