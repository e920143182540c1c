#include "harness/tools/compare/back_to_back.hpp"

namespace mrc::compare {
namespace {

using namespace std::chrono_literals;

constexpr Duration latency = 2us;

IpAddress address_of(std::size_t end) {
  return IpAddress::parse(end == 0 ? "2001:db8::1" : "2001:db8::2").value();
}

MacAddress mac_of(std::size_t end) {
  return {{2, 0, 0, 0, 0, static_cast<std::uint8_t>(end + 1)}};
}

}  // namespace

BackToBack::BackToBack(fabric::Protocol protocol, Seed seed, std::uint8_t exponential_retries)
    : random_(seed) {
  for (std::size_t end = 0; end < ends_.size(); ++end) {
    endpoint::Settings settings;
    settings.address = address_of(end);
    settings.macs = {mac_of(end)};
    settings.max_mpr = window / wire::mpr_unit;
    settings.nscc.base_rtt = 2 * latency + 500ns;
    ends_.at(end).nic = make_transport(protocol, std::move(settings), Seed{random_.next()});
    ends_.at(end).channel = ends_.at(end).nic->create_channel();
  }
  for (std::size_t end = 0; end < ends_.size(); ++end) {
    Connection connection;
    connection.peer_address = address_of(1 - end);
    connection.peer_qpn = ends_.at(1 - end).channel;
    connection.pmtu = pmtu;
    connection.sq_psn = connection.rq_psn = Psn(100);
    connection.retry = {.timeout = 6, .exponential = exponential_retries};
    ends_.at(end).nic->connect(ends_.at(end).channel, connection, {mac_of(1 - end)}, /*sends=*/end == 0);
    const auto follow_script = [this, end](Instant now, std::vector<sim::Transit>& transits) {
      const Duration sending = ends_.at(end).line.free_at() - now;
      std::vector<Crossing> frames{{now, end == 0, std::move(transits.front().frame)}};
      transits.clear();
      (*script_)(frames);
      for (Crossing& crossing : frames) {
        if (!crossing.is_lost) {
          transits.push_back({crossing.frame, sending + crossing.delay});
        }
        crossings_.push_back(std::move(crossing));
      }
    };
    const auto time_on_wire = [this, end](Instant now, std::size_t size) {
      return ends_.at(end).line.send(now, size) - now;
    };
    world_.add(
        {{ends_.at(end).nic.get()}, {ends_.at(1 - end).nic.get()}, latency, time_on_wire, follow_script});
  }
}

void BackToBack::write(std::uint32_t length, bool refused) {
  Buffer& bytes = source_.emplace_back(length);
  std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random_.next()); });
  const MemoryKey r_key =
      receiver().memory().add(target_.emplace_back(length), 0, endpoint::Access::remote_write);
  if (refused) {
    receiver().memory().remove(r_key);
  }
  SendRequest request;
  request.length = length;
  request.l_key = sender().memory().add(bytes, 0, endpoint::Access::local);
  request.r_key = r_key;
  sender().post_send(ends_[0].channel, request);
}

void BackToBack::run(const Script& script) {
  script_ = &script;
  for (const Instant limit = world_.now() + 1min; world_.advance(limit);) {
    for (const Completion& completion : sender().poll_completions(ends_[0].channel)) {
      completions_.emplace_back(world_.now(), completion.status);
    }
  }
}

}  // namespace mrc::compare
