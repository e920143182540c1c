#include "harness/ports/virtual_wire.hpp"
#include "harness/runner/stage.hpp"

namespace mrc::runner {
namespace {

enum class End : std::uint8_t { tester = 1, device };

std::vector<MacAddress> macs_of(End end) {
  std::vector<MacAddress> macs;
  macs.reserve(default_planes);
  for (std::size_t plane = 0; plane < default_planes; ++plane) {
    macs.push_back({{2, 0, 0, 0, static_cast<std::uint8_t>(plane), raw(end)}});
  }
  return macs;
}

class VirtualStage : public Stage {
 public:
  VirtualStage(DeviceFactory factory, const bench::Addressing& addressing, Wire kind)
      : factory_(std::move(factory)), addressing_(addressing), kind_(kind) {}

  Environment environment() const override { return Environment::virtual_time; }
  Wire wire() const override { return kind_; }

  const bench::Fixture& prepare(Seed seed) override {
    const std::vector<MacAddress> near = macs_of(End::tester);
    const std::vector<MacAddress> far = macs_of(End::device);
    device_ =
        factory_({addressing_.device, far, addressing_.vlan,
                  [near](const IpAddress& /*peer*/) { return endpoint::NextHops(near.begin(), near.end()); }},
                 derive(seed, "device"));
    wire_.emplace(*device_, default_planes);
    std::vector<bench::PlaneLink> planes;
    planes.reserve(default_planes);
    for (std::size_t plane = 0; plane < default_planes; ++plane) {
      planes.push_back({wire_->port(static_cast<Plane>(plane)), near[plane], far[plane]});
    }
    return fixture_.emplace(bench::Fixture{std::move(planes), *device_, *wire_, addressing_});
  }

 private:
  DeviceFactory factory_;
  bench::Addressing addressing_;
  Wire kind_;
  std::unique_ptr<devices::Device> device_;
  std::optional<ports::VirtualWire> wire_;
  std::optional<bench::Fixture> fixture_;
};

}  // namespace

bench::Addressing default_addressing() {
  return {*IpAddress::parse("2001:db8::1"), *IpAddress::parse("2001:db8::2"), std::nullopt,
          IpAddress::parse("fcbb:bbbb:2::")};
}

DeviceFactory factory_for(const bench::Profile& profile) {
  return [profile](const devices::Attachment& attachment, Seed seed) {
    return devices::make_device(profile, attachment, seed);
  };
}

std::unique_ptr<Stage> make_virtual_stage(DeviceFactory factory, const bench::Addressing& addressing,
                                          Wire wire) {
  return std::make_unique<VirtualStage>(std::move(factory), addressing, wire);
}

}  // namespace mrc::runner
