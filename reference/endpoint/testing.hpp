// For tests only: two endpoints joined by a network that can misbehave.
#pragma once

#include <functional>

#include "reference/endpoint/endpoint.hpp"
#include "reference/endpoint/ev_set.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::endpoint::testing {

struct Host {
  static constexpr std::uint64_t base = 0x10000;

  Host(Settings settings, std::uint8_t number, Seed seed, std::size_t memory_size)
      : endpoint(numbered(std::move(settings), number), derive(seed, std::to_string(number))),
        memory(memory_size),
        key(endpoint.memory().add(memory, base, Access::remote_write)),
        qpn(endpoint.create_qp()) {}

  static Settings numbered(Settings settings, std::uint8_t number) {
    settings.address = *IpAddress::parse("2001:db8::" + std::to_string(number));
    for (std::size_t plane = 0; plane < settings.macs.size(); ++plane) {
      settings.macs[plane] = {{2, 0, 0, 0, static_cast<std::uint8_t>(plane), number}};
    }
    return settings;
  }

  QueuePair& qp() { return endpoint.qp(qpn); }

  void connect(const Host& peer, Connection connection) {
    connection.peer_address = peer.endpoint.settings().address;
    connection.peer_qpn = peer.qpn;
    qp().to_init();
    const std::vector<MacAddress>& macs = peer.endpoint.settings().macs;
    qp().to_rtr(connection, {macs.begin(), macs.end()});
    qp().to_rts();
  }

  /// A write from this host's memory to the same place in the peer's.
  SendRequest write(const Host& peer, std::uint64_t id, std::size_t offset, std::uint32_t length) const {
    return {id, base + offset, length, key, base + offset, peer.key};
  }

  Endpoint endpoint;
  Buffer memory;
  MemoryKey key;
  Qpn qpn;
};

/// The plane on which a `Host` sent the packet.
inline Plane plane_of(const wire::Packet& packet) {
  return Plane{packet.ethernet.src.octets[4]};
}

struct Network {
  struct Delivery {
    Host* to;
    Plane plane;
    Buffer frame;
  };
  /// May change the frame. Returns the delay of each copy to deliver.
  using Fate = std::function<std::vector<Duration>(Buffer& frame, const wire::Packet& packet)>;

  Network(const Connection& connection, const Settings& settings = {}, Seed seed = {},
          std::size_t memory_size = 65536)
      : a(settings, 1, seed, memory_size), b(settings, 2, seed, memory_size) {
    a.connect(b, connection);
    b.connect(a, connection);
  }

  /// Delivers one frame or runs the timers. False when nothing is left to happen.
  bool step() {
    transmit(a, b);
    transmit(b, a);
    const auto timeout = earliest(a.endpoint.poll_timeout(), b.endpoint.poll_timeout());
    if (!in_flight.empty() && (!timeout || in_flight.begin()->first <= *timeout)) {
      const auto node = in_flight.extract(in_flight.begin());
      now = node.key();
      node.mapped().to->endpoint.handle_frame(now, node.mapped().plane, node.mapped().frame);
    } else if (timeout) {
      now = std::max(now, *timeout);
      a.endpoint.handle_timeout(now);
      b.endpoint.handle_timeout(now);
    } else {
      return false;
    }
    return true;
  }

  /// False if there was still traffic after a great many steps.
  bool run() {
    for (int i = 0; i < 1'000'000; ++i) {
      if (!step()) {
        return true;
      }
    }
    return false;
  }

  void run_for(Duration time) {
    for (const Instant end = now + time; now < end && step();) {
    }
  }

  void transmit(Host& from, Host& to) {
    for (Buffer sent; const std::optional<Plane> plane = from.endpoint.poll_transmit(now, sent);) {
      Buffer frame = sent;
      for (const Duration delay : fate(frame, wire::parse(sent, {})->packet)) {
        in_flight.emplace(now + delay, Delivery{&to, *plane, frame});
      }
    }
  }

  static std::vector<Duration> deliver() { return {Duration(1000)}; }

  Host a;
  Host b;
  Fate fate = [](Buffer& /*frame*/, const wire::Packet& /*packet*/) { return deliver(); };
  Instant now;
  std::multimap<Instant, Delivery> in_flight;
};

}  // namespace mrc::endpoint::testing
