#include "harness/testbed/virtual_clock.hpp"
#include "harness/tools/interop/pair.hpp"

namespace mrc::interop {
namespace {

using namespace std::chrono_literals;
using tester::Direction;

std::vector<MacAddress> macs_of(Side side) {
  std::vector<MacAddress> macs(testbed::default_planes);
  std::ranges::generate(macs, [side, plane = std::uint8_t{0}]() mutable {
    return MacAddress{{2, 0, 0, 1, plane++, raw(side)}};
  });
  return macs;
}

class VirtualPair : public Pair {
 public:
  VirtualPair(Members pair, config::Join how) : Pair(std::move(pair), how) {
    network.emplace(members, testbed::default_planes, 50us);
  }

  Environment environment() const override { return Environment::virtual_time; }
  const tester::Fixture& prepare(Seed seed) override {
    sim::World& world = clock_.emplace().world;
    network->begin(Impairment::none, {}, seed);
    for (const Side side : both_sides) {
      const auto resolver = [far = macs_of(other(side))](const IpAddress& /*peer*/) {
        return endpoint::NextHops(far.begin(), far.end());
      };
      devices_[side] =
          make_device(members[side].profile,
                      devices::Attachment{members[side].address, macs_of(side), std::nullopt, resolver},
                      derive(seed, name(side)));
    }
    for (const Direction direction : {Direction::from_device, Direction::to_device}) {
      for (const Side side : both_sides) {
        for (std::size_t plane = 0; plane < testbed::default_planes; ++plane) {
          world.add(link(side, static_cast<Plane>(plane), direction));
        }
      }
    }
    return fixture_.emplace(
        tester::Fixture{.agents = {devices_.front().get(), devices_.back().get()}, .clock = *clock_});
  }

 private:
  sim::Link link(Side side, Plane plane, Direction direction) {
    const sim::Port device{devices_[side].get(), plane};
    const sim::Port bridge{&*network, network->port_of(side, plane)};
    const sim::Tap see = [=, this](Instant time, Bytes frame) {
      tap.see(side, direction, time, plane, frame);
    };
    return direction == Direction::from_device
               ? sim::Link{.from = device, .to = bridge, .at_start = see}
               : sim::Link{.from = bridge, .to = device, .latency = 2us, .at_end = see};
  }

  BySide<std::unique_ptr<devices::Device>> devices_;
  std::optional<testbed::VirtualClock> clock_;
};

}  // namespace

Members with_own_addresses(Members members) {
  members[Side::requestor].address = *IpAddress::parse("2001:db8::1");
  members[Side::requestor].sid = IpAddress::parse("fcbb:bbbb:1::");
  members[Side::responder].address = *IpAddress::parse("2001:db8::2");
  members[Side::responder].sid = IpAddress::parse("fcbb:bbbb:2::");
  return members;
}

std::unique_ptr<Pair> make_virtual_pair(Members members, config::Join join) {
  return std::make_unique<VirtualPair>(with_own_addresses(std::move(members)), join);
}

}  // namespace mrc::interop
