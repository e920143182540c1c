// A rig's hook commands.
#include <fmt/format.h>

#include <utility>

#include "harness/io/agent/command.hpp"
#include "harness/testbed/switch_control.hpp"

namespace mrc::testbed {
namespace {

using config::Hook;

class Hooks : public SwitchControl {
 public:
  explicit Hooks(config::SwitchRig rig) : rig_(std::move(rig)) {}

  bool can_pause() const override { return rig_.hooks.contains(Hook::block); }

  std::string set_up(ports::LiveLink& link) override {
    link_ = &link;
    // A set-up that fails half-way leaves something to clean up too.
    dirty_ = true;
    run(Hook::setup);
    const std::string printed = run(Hook::version);
    return printed.substr(0, std::min<std::size_t>(printed.find_first_of("\r\n"), 200));
  }

  void block(tester::Output output) override {
    blocked_ = output;
    run(Hook::block, output);
  }

  void release(tester::Output output) override {
    run(Hook::release, output);
    blocked_.reset();
  }

  void reset(Seed /*seed*/) override {
    if (blocked_) {
      release(*blocked_);
    }
  }

  std::string counters() override { return run(Hook::counters); }

  void clean_up() override {
    if (!std::exchange(dirty_, false)) {
      return;
    }
    link_ = nullptr;
    try {
      reset({});
    } catch (const tester::RigError&) {
      run(Hook::cleanup);
      throw;
    }
    run(Hook::cleanup);
  }

 private:
  std::string run(Hook hook, std::optional<tester::Output> output = std::nullopt) {
    const auto found = rig_.hooks.find(hook);
    if (found == rig_.hooks.end()) {
      return {};
    }
    std::vector<std::string> words = found->second;
    for (std::string& word : words) {
      for (std::size_t at = 0; output && (at = word.find(config::port_placeholder)) != std::string::npos;) {
        word.replace(at, config::port_placeholder.size(),
                     rig_.ports.at(raw(rig_.layout.port_of(*output))).switch_port);
      }
    }
    // The link's wait ends at an interrupt, and fails with its ports. The hook still runs to its end: killing
    // ssh would not stop the switch's side, whose change could then land after the clean-up.
    std::exception_ptr trouble;
    std::string printed = agent::run_command(words, fmt::format("{} hook", name(hook)), rig_.hook_timeout,
                                             [&](std::span<pollfd> streams, Instant deadline) {
                                               if (link_ == nullptr || trouble) {
                                                 poll(streams.data(), streams.size(), 2);
                                                 return;
                                               }
                                               try {
                                                 link_->wait(streams, deadline);
                                               } catch (...) {
                                                 trouble = std::current_exception();
                                               }
                                             });
    if (trouble) {
      std::rethrow_exception(trouble);
    }
    return printed;
  }

  config::SwitchRig rig_;
  ports::LiveLink* link_ = nullptr;
  std::optional<tester::Output> blocked_;
  bool dirty_ = false;
};

}  // namespace

std::unique_ptr<SwitchControl> make_hooks(const config::SwitchRig& rig) {
  return std::make_unique<Hooks>(rig);
}

}  // namespace mrc::testbed
