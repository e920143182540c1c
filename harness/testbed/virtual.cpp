// A device in the same process, on lossless cables. Each case gets a new one, and starts at time 0.
#include "conformance/devices/switch_device.hpp"
#include "conformance/devices/switch_models.hpp"
#include "harness/testbed/testbed.hpp"
#include "harness/testbed/virtual_clock.hpp"

namespace mrc::testbed {
namespace {

enum class End : std::uint8_t { tester = 1, device };

std::vector<MacAddress> macs_of(End end, std::size_t ports) {
  std::vector<MacAddress> macs;
  macs.reserve(ports);
  for (std::size_t port = 0; port < ports; ++port) {
    macs.push_back({{2, 0, 0, 0, static_cast<std::uint8_t>(port), raw(end)}});
  }
  return macs;
}

class VirtualPort : public tester::Port {
 public:
  VirtualPort(sim::World& world, sim::Port device)
      : world_(world), out_(world.add({.to = device, .latency = latency})) {
    world.add({.from = device, .latency = latency, .at_end = [this](Instant time, Bytes frame) {
                 inbox_.push_back({time, Buffer(frame.begin(), frame.end())});
               }});
  }

  void send(Bytes frame) override { world_.send(out_, Buffer(frame.begin(), frame.end())); }
  std::optional<tester::Arrival> receive() override {
    if (inbox_.empty()) {
      return std::nullopt;
    }
    tester::Arrival arrival = std::move(inbox_.front());
    inbox_.pop_front();
    return arrival;
  }
  std::uint64_t lost() override { return 0; }

 private:
  static constexpr Duration latency = std::chrono::microseconds(1);

  sim::World& world_;
  sim::World::LinkId out_;
  std::deque<tester::Arrival> inbox_;
};

class VirtualTestbed : public Testbed {
 public:
  explicit VirtualTestbed(Wire kind) : kind_(kind) {}

  Environment environment() const override { return Environment::virtual_time; }
  Wire wire() const override { return kind_; }

 protected:
  tester::Fixture& connect(sim::Node& device, std::size_t ports) {
    ports_.clear();
    sim::World& world = clock_.emplace().world;
    tester::Fixture& fixture = fixture_.emplace(tester::Fixture{.clock = *clock_});
    for (std::size_t port = 0; port < ports; ++port) {
      fixture.planes.push_back({ports_.emplace_back(world, sim::Port{&device, static_cast<Plane>(port)}),
                                macs_of(End::tester, ports)[port], macs_of(End::device, ports)[port]});
    }
    return fixture;
  }
  Instant now() { return clock_->now(); }

 private:
  Wire kind_;
  std::optional<VirtualClock> clock_;
  std::deque<VirtualPort> ports_;
  std::optional<tester::Fixture> fixture_;
};

class VirtualEndpoint : public VirtualTestbed {
 public:
  VirtualEndpoint(DeviceFactory factory, const tester::Addressing& addressing, Wire kind)
      : VirtualTestbed(kind), factory_(std::move(factory)), addressing_(addressing) {}

  const tester::Fixture& prepare(Seed seed) override {
    const auto resolver = [near = macs_of(End::tester, default_planes)](const IpAddress& /*peer*/) {
      return endpoint::NextHops(near.begin(), near.end());
    };
    device_ = factory_({addressing_.device, macs_of(End::device, default_planes), addressing_.vlan, resolver},
                       derive(seed, "device"));
    tester::Fixture& fixture = connect(*device_, default_planes);
    fixture.agents = {device_.get()};
    fixture.addressing = addressing_;
    return fixture;
  }

 private:
  DeviceFactory factory_;
  tester::Addressing addressing_;
  std::unique_ptr<devices::Device> device_;
};

class VirtualSwitch : public VirtualTestbed, tester::QueuePause {
 public:
  VirtualSwitch(tester::Profile profile, devices::SwitchAlteration alteration)
      : VirtualTestbed(Wire::perfect),
        profile_(std::move(profile)),
        alteration_(std::move(alteration)),
        layout_(layout_for(profile_, alteration_)) {
    for (std::size_t port = 0; port < layout_.size(); ++port) {
      cables_.push_back(
          {macs_of(End::device, layout_.size())[port], macs_of(End::tester, layout_.size())[port]});
    }
  }

  std::string version() const override { return std::string(devices::SwitchDevice::version()); }

  const tester::Fixture& prepare(Seed seed) override {
    tester::Fixture& fixture = connect(
        device_.emplace(profile_, layout_, cables_, alteration_, derive(seed, "device")), cables_.size());
    fixture.layout = layout_;
    fixture.queue_pause =
        alteration_.hold == switching::Hold::nothing ? nullptr : static_cast<QueuePause*>(this);
    return fixture;
  }

 private:
  void block(tester::Output output) override { device_->set_paused(now(), output, true); }
  void release(tester::Output output) override { device_->set_paused(now(), output, false); }

  tester::Profile profile_;
  devices::SwitchAlteration alteration_;
  tester::Layout layout_;
  std::vector<devices::Cable> cables_;
  std::optional<devices::SwitchDevice> device_;
};

}  // namespace

std::unique_ptr<Testbed> make_virtual_switch_testbed(const tester::Profile& profile,
                                                     devices::SwitchAlteration alteration) {
  return std::make_unique<VirtualSwitch>(profile, std::move(alteration));
}

tester::Addressing default_addressing() {
  return {*IpAddress::parse("2001:db8::1"), *IpAddress::parse("2001:db8::2"), std::nullopt,
          IpAddress::parse("fcbb:bbbb:2::")};
}

std::unique_ptr<Testbed> make_virtual_testbed(const tester::Profile& profile) {
  return profile.as_switch
             ? make_virtual_switch_testbed(profile, devices::find_switch(profile.model.value()).value())
             : make_virtual_testbed(factory_for(profile));
}

DeviceFactory factory_for(const tester::Profile& profile) {
  return [profile](const devices::Attachment& attachment, Seed seed) {
    return devices::make_device(profile, attachment, seed);
  };
}

std::unique_ptr<Testbed> make_virtual_testbed(DeviceFactory factory, const tester::Addressing& addressing,
                                              Wire wire) {
  return std::make_unique<VirtualEndpoint>(std::move(factory), addressing, wire);
}

}  // namespace mrc::testbed
