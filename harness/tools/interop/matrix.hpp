// Runs the scenarios on ordered pairs of devices.
#pragma once

#include "conformance/result/result.hpp"
#include "harness/report/json_parts.hpp"
#include "harness/tools/interop/blame.hpp"

namespace mrc::interop {

struct ScenarioResult {
  const Scenario* scenario = nullptr;
  Judgement judgement = {};
  std::optional<std::uint64_t> harmed = {};
  Duration elapsed{};
  /// As pcapng. Empty if no frame was seen, or none is kept.
  BySide<std::string> captures = {};
};

struct PairResult {
  /// Places in the lab's list of members.
  BySide<std::size_t> members;
  BySide<tester::DeviceInfo> devices = {};
  /// As the survey's frames showed them.
  std::vector<Difference> differences = {};
  std::vector<ScenarioResult> scenarios = {};
  /// Why it ended early, if the rig broke.
  std::optional<std::string> error = {};

  /// Among those with the greatest verdict, the first with the commonest cause.
  const ScenarioResult& worst() const;
  Verdict verdict() const;
  /// Why that is expected, if every scenario that has it is waived.
  std::string waiver() const;
};

/// Marks each broken rule that its device's profile waives. `started` is in ISO 8601, and in UTC.
void apply_waivers(PairResult& pair, const Members& members, std::string_view started);

struct Plan {
  std::vector<const Scenario*> scenarios;
  Seed seed{};
  /// Otherwise only what has not passed keeps its frames, and of a long trace only their headers.
  bool keeps_all_frames = false;
  std::function<void(const Scenario&)> starting = {};
};

/// Fills `result`, whose members are given, even if the rig breaks. Throws tester::Interrupted.
void run_pair(const std::function<std::unique_ptr<Pair>()>& make_pair_testbed, const Plan& plan,
              PairResult& result);

struct Matrix {
  config::Lab lab;
  Environment environment{};
  Seed seed{};
  /// Its command lacks the options that choose devices, a pair or a scenario.
  Invocation invocation;

  /// Every pair of the whole matrix, whichever shard it falls to.
  std::vector<BySide<std::size_t>> planned = {};
  std::vector<PairResult> pairs = {};
  bool interrupted = false;

  ExitCode exit_code() const;
  std::string rerun(const PairResult& pair, const Scenario& scenario) const;
};

inline constexpr const char* captures_folder = "pair-captures";
/// Within the output folder.
std::string capture_path(const PairResult& pair, const Scenario& scenario, Side side);

/// interop.json, and what `mrc interop --predict --json` prints.
std::string to_json(const Matrix& matrix);
std::string to_json(const BySide<std::string>& names, const std::vector<Difference>& prediction);
}  // namespace mrc::interop
