// Any bytes as the script of a hostile network between two endpoints. A changed frame gets a right iCRC, so
// that it reaches the protocol's logic.
#include <cstdlib>

#include "reference/endpoint/testing.hpp"
#include "reference/wire/icrc.hpp"
#include "reference/wire/trim.hpp"

namespace mrc::endpoint::testing {
namespace {

constexpr std::size_t memory_size = 16384;

void require(bool holds) {
  if (!holds) {
    std::abort();
  }
}

/// Gives zeros after its end, and with those the network behaves.
class Script {
 public:
  explicit Script(Bytes bytes) : rest_(bytes) {}

  Bytes take(std::size_t count) {
    const Bytes taken = rest_.first(std::min(count, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }
  std::uint8_t below(unsigned bound = 256) {
    return rest_.empty() ? 0 : static_cast<std::uint8_t>(take(1).front() % bound);
  }
  bool toss() { return below(2) != 0; }

 private:
  Bytes rest_;
};

void alter(Buffer& frame, Script& script) {
  const std::size_t bth = wire::parse_envelope(frame)->offsets.bth;
  for (int edits = 1 + script.below(4); edits > 0; --edits) {
    const std::size_t place = script.toss() ? script.below() : bth + script.below(56);
    frame[place % frame.size()] ^= script.below();
  }
  if (const wire::Result<wire::Parsed> parsed = wire::parse(frame, {}); parsed && !parsed->is_trimmed()) {
    const auto end = static_cast<std::size_t>(std::to_address(parsed->inner.end()) - frame.data());
    wire::store_icrc(MutableBytes(frame).subspan(end - wire::icrc_size),
                     wire::compute_icrc(parsed->inner.first(parsed->inner.size() - wire::icrc_size)));
  }
}

std::vector<Duration> meddle(Buffer& frame, Script& script) {
  const Duration usual = Network::deliver().front();
  switch (script.below(8)) {
    case 1:
      return {};
    case 2:
      return {usual, usual * (1 + script.below())};
    case 3:
      return {usual * (1 + script.below())};
    case 4:
      trim(frame, script.below(), wire::Codepoints().trimmed, wire::IpLength(script.below(2)));
      break;
    case 5:
    case 6:
      alter(frame, script);
      break;
    case 7: {
      const Bytes other = script.take(script.below());
      frame.assign(other.begin(), other.end());
      break;
    }
    default:
      break;
  }
  return {usual};
}

Settings settings_from(Script& script) {
  return {.macs = std::vector<MacAddress>(1 + script.below(3)),
          .trim_nack = script.toss(),
          .service_time = script.toss(),
          .sack_threshold = 64U * script.below(),
          .timestamps = script.toss(),
          .probes = script.toss(),
          .ev_profile = {.mode = EvMode::generated,
                         .format = EvFormat(script.below(4)),
                         .count = static_cast<std::uint16_t>(1 + script.below(8)),
                         .fields = {{.width = 16, .mask = 0xFFFF, .max = 0xFFFF}}}};
}

void play(Script script) {
  const Psn start = Psn(0) - script.below();
  const auto wimm = static_cast<std::uint16_t>(1 + script.below(4));
  const Connection connection{.pmtu = 256,
                              .rq_psn = start,
                              .sq_psn = start,
                              .mpr = 1,
                              .mpr_dest = 1,
                              .max_wimm = wimm,
                              .max_wimm_dest = wimm,
                              .retry = {.timeout = 6},
                              .dynamic_mpr = script.toss()};
  Network net(connection, settings_from(script), Seed{1}, memory_size);
  net.fate = [&](Buffer& frame, const wire::Packet& /*packet*/) { return meddle(frame, script); };

  const std::uint64_t posted = 1U + script.below(6);
  for (std::uint64_t id = 0; id < posted; ++id) {
    SendRequest request = net.a.write(net.b, id, 2048 * id, 8U * script.below());
    if (script.toss()) {
      request.immediate = 1;
      net.b.qp().post_receive(id);
    }
    net.a.qp().post_send(request);
  }
  if (script.toss()) {
    net.b.endpoint.set_port(net.now, Plane{}, false);
    net.b.endpoint.set_port(net.now, Plane{}, true);
  }

  // `Network` throws if an endpoint sends a frame that does not parse. Requests complete once and in order.
  std::uint64_t completed = 0;
  for (int steps = 0; steps < 2000 && net.step(); ++steps) {
    for (const Completion& completion : net.a.qp().poll_completions()) {
      require(completion.queue == Queue::send && completion.id == completed && ++completed <= posted);
    }
  }
}

}  // namespace
}  // namespace mrc::endpoint::testing

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mrc::endpoint::testing;
  play(Script({data, size}));
  return 0;
}
