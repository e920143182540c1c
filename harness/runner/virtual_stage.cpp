#include "harness/ports/virtual_wire.hpp"
#include "harness/runner/stage.hpp"

namespace mrc::runner {
namespace {

constexpr MacAddress tester_mac{{2, 0, 0, 0, 0, 1}};
constexpr MacAddress device_mac{{2, 0, 0, 0, 0, 2}};

class VirtualStage : public Stage {
 public:
  VirtualStage(DeviceFactory factory, const bench::Addressing& addressing)
      : factory_(std::move(factory)), addressing_(addressing) {}

  Environment environment() const override { return Environment::virtual_time; }

  const bench::Fixture& prepare(Seed seed) override {
    device_ = factory_({addressing_.device,
                        {device_mac},
                        addressing_.vlan,
                        [](const IpAddress& /*peer*/) { return endpoint::NextHops{tester_mac}; }},
                       derive(seed, "device"));
    wire_.emplace(*device_, 1);
    return fixture_.emplace(
        bench::Fixture{{{wire_->port(Plane{0}), tester_mac, device_mac}}, *device_, *wire_, addressing_});
  }

 private:
  DeviceFactory factory_;
  bench::Addressing addressing_;
  std::unique_ptr<devices::Device> device_;
  std::optional<ports::VirtualWire> wire_;
  std::optional<bench::Fixture> fixture_;
};

}  // namespace

bench::Addressing default_addressing() {
  return {*IpAddress::parse("2001:db8::1"), *IpAddress::parse("2001:db8::2")};
}

DeviceFactory factory_for(const bench::Profile& profile) {
  return [profile](const devices::Attachment& attachment, Seed seed) {
    return devices::make_device(profile, attachment, seed);
  };
}

std::unique_ptr<Stage> make_virtual_stage(DeviceFactory factory, const bench::Addressing& addressing) {
  return std::make_unique<VirtualStage>(std::move(factory), addressing);
}

}  // namespace mrc::runner
