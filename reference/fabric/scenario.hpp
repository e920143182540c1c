// What to simulate: a network, its traffic and its faults (docs/scenarios.md). It is only data.
#pragma once

#include <string>

#include <functional>
#include <memory>
#include "reference/endpoint/settings.hpp"
#include "reference/endpoint/transport.hpp"
#include "reference/switch/impairment.hpp"
#include "reference/wire/usid.hpp"
#include "reference/wire/verbs.hpp"

namespace mrc::fabric {

enum class HostId : std::uint32_t {};

enum class Protocol : std::uint8_t { mrc, uet, single_path };
constexpr auto names_of(Protocol /*tag*/) {
  return std::to_array<std::string_view>({"mrc", "uet", "single_path"});
}

enum class Forwarding : std::uint8_t { ecmp, structured, srv6 };
constexpr auto names_of(Forwarding /*tag*/) {
  return std::to_array<std::string_view>({"ecmp", "structured", "srv6"});
}

/// Whether a uSID names a switch (uN) or one of its ports (uA).
enum class SidKind : std::uint8_t { un, ua };
constexpr auto names_of(SidKind /*tag*/) {
  return std::to_array<std::string_view>({"un", "ua"});
}

/// The two uses of an SRH (9.2): a copy of the container, or all uSIDs but the first.
enum class SrhUse : std::uint8_t { none, copy, segments };
constexpr auto names_of(SrhUse /*tag*/) {
  return std::to_array<std::string_view>({"none", "copy", "segments"});
}

struct Srv6Plan {
  wire::UsidFormat format = wire::UsidFormat::f3216;
  SidKind sids = SidKind::un;
  SrhUse srh = SrhUse::none;
  bool decapsulate = false;       ///< The last switch removes the outer header (9.3.5.1).
  bool carries_trim_mark = true;  ///< Open point A14.
};

/// Identical planes, each a two-tier Clos: every leaf (T0) has one link to every spine (T1). Host h has one
/// port in each plane, on leaf h / hosts_per_leaf.
struct Topology {
  /// A uSID has twelve bits for a switch or a port.
  static constexpr std::uint32_t most_ports = 4096;

  std::uint32_t planes = 1;
  std::uint32_t leaves = 1;
  std::uint32_t spines = 1;
  std::uint32_t hosts_per_leaf = 2;
  BitRate host_rate = gigabits(100);
  BitRate spine_rate = gigabits(100);
  Duration latency = std::chrono::microseconds(1);  ///< Of each link, with its switch.
  Forwarding forwarding = Forwarding::ecmp;
  Srv6Plan srv6;

  std::uint32_t hosts() const { return leaves * hosts_per_leaf; }
  std::uint32_t leaf_of(HostId host) const { return raw(host) / hosts_per_leaf; }
};

/// A cable, from a leaf to either a host or a spine. With parts left out it is a pattern for many.
struct Place {
  std::optional<std::uint32_t> plane;
  std::optional<std::uint32_t> leaf;
  std::optional<std::uint32_t> spine;
  std::optional<std::uint32_t> host;

  bool covers(const Place& cable) const {
    return (!plane || plane == cable.plane) && (!leaf || leaf == cable.leaf) &&
           (!spine || spine == cable.spine) && (!host || host == cable.host);
  }
};

/// For example "plane0/leaf1/spine2", or "all".
std::string to_string(const Place& place);

enum class Pattern : std::uint8_t { single, incast, permutation, ring_all_reduce, all_to_all };
constexpr auto names_of(Pattern /*tag*/) {
  return std::to_array<std::string_view>(
      {"single", "incast", "permutation", "ring_all_reduce", "all_to_all"});
}

struct Workload {
  std::string name;
  Pattern pattern = Pattern::single;
  std::vector<HostId> hosts;  ///< Distinct. Of `single` and `incast`, the senders.
  HostId target{};            ///< Of `single` and `incast`.
  /// Of `permutation`: each host sends to the one so many places on. Empty for a seeded random cycle.
  std::optional<std::uint32_t> shift;
  /// Of each flow; of `ring_all_reduce`, the vector.
  std::uint64_t bytes = 0;
  std::uint32_t message_bytes = 4 << 20;
  Duration start{};
};

struct Fault {
  std::vector<Place> places;
  switching::Impairment impairment;  ///< It hits both directions.
  bool nic_notices = false;          ///< With `fail` on a host's cable: its NIC sees the port go down.
};

struct Scenario {
  std::string name;
  std::string summary;
  Topology topology;
  switching::QueueConfig queues;
  /// The same for every host and QP, apart from addresses. The EV profile gives only count, mode and
  /// min_active: the topology gives the rest.
  endpoint::Settings endpoint;
  /// Puts another NIC than that of `protocol` in a host, unless it returns null.
  std::function<std::unique_ptr<endpoint::Transport>(HostId, const endpoint::Settings&, Seed)> make_nic = {};
  Connection connection;
  std::vector<Workload> workloads;
  std::vector<Fault> faults;
  Duration time_limit = std::chrono::seconds(1);
  /// What it takes to connect a QP out of band. A workload waits so long after its start, unless it is UET's.
  Duration setup{};
  /// The others need ECMP forwarding.
  Protocol protocol = Protocol::mrc;
};

}  // namespace mrc::fabric
