// A node's result sheet, in the manner of the Open Cluster Reliability proposal.
#pragma once

#include "conformance/result/result.hpp"
#include "harness/report/json_parts.hpp"
#include "harness/tools/health/sweep.hpp"

namespace mrc::health {

/// Besides the network. Only the user can supply their states.
enum class Part : std::uint8_t { compute, thermal, storage };
constexpr auto names_of(Part /*tag*/) {
  return std::to_array<std::string_view>({"compute", "thermal", "storage"});
}

enum class Occasion : std::uint8_t { continuous, scheduled, repair, firmware, acceptance };
constexpr auto names_of(Occasion /*tag*/) {
  return std::to_array<std::string_view>({"continuous", "scheduled", "repair", "firmware", "acceptance"});
}

struct Level {
  double value = 0;
  State state{};
};

struct Sheet {
  const Node* node = nullptr;
  std::string time;
  std::map<Part, State> supplied = {};
  /// From an earlier sheet. Flaps and errors are counted from these.
  std::vector<PortCounters> earlier_ports = {};

  tester::DeviceInfo device = {};
  /// Of all paths: how many there are, and the probes that were sent and lost in each plane.
  std::size_t paths = 0;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> planes = {};
  std::vector<Measured> bad_paths = {};  ///< The worst first.
  std::vector<Suspect> suspects = {};
  std::vector<PortCounters> ports = {};
  /// The node's own, each of its worst port. One that was not measured is absent.
  std::map<config::Signal, Level> signals = {};
  /// Of what the probes met beyond the node's cables: links, peers, and bad paths that no link explains.
  State fabric = State::not_measured;
  std::vector<std::string> notes = {};
  std::optional<std::string> error = {};
};

/// Fills the rest of a sheet, as far as the node can be reached. Throws tester::Interrupted.
void measure(const Pairing& pairing, const Fabric& fabric, Seed seed, Sheet& sheet);

State network_state(const Sheet& sheet);
/// It is no better than `not_measured` if the network was not.
State overall_state(const Sheet& sheet);

struct Survey {
  const Fleet& fleet;
  Environment environment{};
  Occasion occasion{};
  Seed seed{};
  Invocation invocation;
  /// The nodes of all shards.
  std::vector<std::string> planned = {};
  std::vector<Sheet> sheets = {};
  bool interrupted = false;

  ExitCode exit_code() const;
};

/// health.json.
std::string to_json(const Survey& survey);
/// By node, from a health.json. Throws the JSON library's exceptions.
std::map<std::string, std::vector<PortCounters>> ports_in(const report::Json& survey);

}  // namespace mrc::health
