// A built-in switch on veth pairs, in a thread of its own.
#include <fmt/format.h>

#include <mutex>
#include <thread>

#include "conformance/devices/switch_device.hpp"
#include "harness/io/ports/backend.hpp"
#include "harness/io/ports/host.hpp"
#include "harness/io/ports/private_veth.hpp"
#include "harness/io/ports/wall_time.hpp"
#include "harness/testbed/switch_control.hpp"

namespace mrc::testbed {
namespace {

using namespace std::chrono_literals;

class ServedSwitch : public SwitchControl {
 public:
  ServedSwitch(tester::Profile profile, devices::SwitchAlteration alteration, config::SwitchRig& rig)
      : profile_(std::move(profile)),
        alteration_(std::move(alteration)),
        layout_(layout_for(profile_, alteration_)) {
    std::vector<std::pair<std::string, std::string>> pairs;
    for (std::size_t port = 0; port < layout_.size(); ++port) {
      names_.push_back(
          pairs.emplace_back(fmt::format("tester{}", port), fmt::format("switch{}", port)).second);
    }
    ports::enter_private_veth(pairs);
    rig.layout = layout_;
    for (const auto& [near_end, far_end] : pairs) {
      cables_.push_back({ports::inspect_interface(far_end).mac, ports::inspect_interface(near_end).mac});
      rig.ports.push_back({.interface = near_end, .switch_mac = cables_.back().switch_mac});
    }
  }

  bool can_pause() const override { return alteration_.hold != switching::Hold::nothing; }

  std::string set_up(ports::LiveLink& /*link*/) override {
    ports_ = ports::open_ports({}, names_, {.longest_frame = ports::longest_mrc_frame});
    reset({});
    thread_ = std::jthread([this](const std::stop_token& stop) { serve(stop); });
    return std::string(devices::SwitchDevice::version());
  }

  void reset(Seed seed) override {
    const std::scoped_lock lock(mutex_);
    if (failure_) {
      throw tester::RigError("the built-in switch has stopped: " + *failure_);
    }
    device_.emplace(profile_, layout_, cables_, alteration_, derive(seed, "device"));
  }

  void block(tester::Output output) override { set_paused(output, true); }
  void release(tester::Output output) override { set_paused(output, false); }

 private:
  void set_paused(tester::Output output, bool on) {
    const std::scoped_lock lock(mutex_);
    // What the tester has sent is in the queues first, however late this switch's thread is.
    receive();
    device_->set_paused(ports::wall_now(), output, on);
  }

  void receive() {
    for (std::size_t port = 0; port < ports_.size(); ++port) {
      while (const std::optional<ports::Received> received = ports_[port]->receive()) {
        device_->handle_frame(received->time, static_cast<Plane>(port), received->frame);
      }
    }
  }

  void serve(const std::stop_token& stop) try {
    ports::Waiter waiter(ports_, ports::Idle::nap);
    for (Instant wake; !stop.stop_requested();) {
      waiter.wait({}, wake, [] { return true; });
      const std::scoped_lock lock(mutex_);
      const Instant now = ports::wall_now();
      receive();
      for (Buffer frame; const std::optional<Plane> port = device_->poll_transmit(now, frame, all_planes);) {
        ports_.at(raw(*port))->send(frame);
      }
      // A queue that is released wakes nobody.
      wake = *earliest(now + 1ms, device_->poll_timeout());
    }
  } catch (const std::exception& error) {
    const std::scoped_lock lock(mutex_);
    failure_ = error.what();
  }

  tester::Profile profile_;
  devices::SwitchAlteration alteration_;
  tester::Layout layout_;
  std::vector<std::string> names_;
  std::vector<devices::Cable> cables_;
  std::mutex mutex_;  ///< For the next three.
  ports::RawPorts ports_;
  std::optional<devices::SwitchDevice> device_;
  std::optional<std::string> failure_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<SwitchControl> serve_switch(const tester::Profile& profile,
                                            devices::SwitchAlteration alteration, config::SwitchRig& rig) {
  return std::make_unique<ServedSwitch>(profile, std::move(alteration), rig);
}

}  // namespace mrc::testbed
