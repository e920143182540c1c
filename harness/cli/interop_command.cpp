#include <fmt/format.h>
#include <fnmatch.h>

#include <iostream>

#include "conformance/result/exit_code.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/common_options.hpp"
#include "harness/cli/dut.hpp"
#include "harness/cli/progress_line.hpp"
#include "harness/cli/published.hpp"
#include "harness/config/host_names.hpp"
#include "harness/io/ports/host.hpp"
#include "harness/io/ports/wall_time.hpp"
#include "harness/report/escape.hpp"
#include "harness/report/site/failures.hpp"
#include "harness/tools/interop/matrix.hpp"

namespace mrc::cli {
namespace {

using config::InputError;
using namespace interop;
using report::printable;

/// The last three clash with the reference: always, after a loss, and on WriteIMMs.
const std::vector<std::string> default_devices{"reference", "variant:small-limits", "variant:a1-4791",
                                               "variant:a7-msb-first", "variant:rqmsn-from-zero"};

int predict_clashes(const Arguments& arguments) {
  if (arguments.operands.size() != 2) {
    throw InputError("--predict takes two conformance reports, or their folders");
  }
  BySide<std::string> names;
  BySide<ReadingsSeen> readings_seen;
  for (const Side side : both_sides) {
    const site::Stored stored = site::read_document(arguments.operands[raw(side)], site::Kind::run);
    stored.reading([&] {
      names[side] = fmt::format("{}, {}", site::device_text(stored.json), name(origin_of(stored)));
      readings_seen[side] = readings_in(report::result_in(stored.json));
    });
  }
  const std::vector<Difference> prediction = predict(readings_seen);
  if (arguments.has("json")) {
    std::cout << to_json(names, prediction);
  } else {
    print(summary(names, prediction));
  }
  return raw(exit_code_of(prediction));
}

config::Lab built_in_lab(const Arguments& arguments) {
  config::Lab lab{.join = choice<config::Join>("join", arguments.text("join").value_or("model"))};
  if (lab.join == config::Join::real_switch) {
    throw InputError("--join switch needs real devices; say so in the file of --lab");
  }
  std::vector<std::string> words = arguments.operands;
  for (const char* option : {"requestor", "responder"}) {
    if (arguments.has("requestor") && arguments.has("responder") && arguments.operands.empty()) {
      words.push_back(*arguments.text(option));
    }
  }
  for (const std::string& word : words.empty() ? default_devices : words) {
    config::Member member{word, resolve_endpoint(word)};
    if (!member.profile.model) {
      throw InputError(fmt::format("{} describes a real device, so it belongs in the file of --lab", word));
    }
    if (std::ranges::count(lab.members, word, &config::Member::name) == 0) {
      lab.members.push_back(std::move(member));
    }
  }
  return lab;
}

config::Lab choose_lab(const Arguments& arguments, Invocation& how) {
  const std::optional<std::string> file = arguments.text("lab");
  if (!file) {
    if (arguments.has("join")) {
      how.command.insert(how.command.end(), {"--join", *arguments.text("join")});
    }
    if (arguments.has("live")) {
      how.command.emplace_back("--live");
    }
    return built_in_lab(arguments);
  }
  if (arguments.operand || arguments.has("join")) {
    throw InputError(
        "the file of --lab names the devices and how they are joined; choose among them with --requestor and "
        "--responder");
  }
  config::Lab lab = config::load_lab(*file, ports::interface_names(), resolve_endpoint);
  how.command.insert(how.command.end(), {"--lab", *file});
  how.hosts.push_back(own_host_name());
  for (const config::Member& member : lab.members) {
    config::note_hosts(member.agent_command, how.hosts);
  }
  return lab;
}

/// A real device cannot be its own peer.
std::vector<BySide<std::size_t>> choose_pairs(const Arguments& arguments, const config::Lab& lab) {
  std::vector<std::string> names(lab.members.size());
  std::ranges::transform(lab.members, names.begin(), &config::Member::name);
  const auto is_wanted = [&](const char* role, std::size_t index) {
    const std::optional<std::string> wanted = arguments.text(role);
    if (wanted && std::ranges::count(names, *wanted) == 0) {
      throw InputError(fmt::format("--{} '{}' is not among the devices; {}", role, *wanted,
                                   config::suggest(*wanted, names)));
    }
    return wanted.value_or(names[index]) == names[index];
  };
  std::vector<BySide<std::size_t>> pairs;
  for (std::size_t from = 0; from < names.size(); ++from) {
    for (std::size_t to = 0; to < names.size(); ++to) {
      if (is_wanted("requestor", from) && is_wanted("responder", to) &&
          (from != to || !arguments.has("lab") || lab.lockstep)) {
        pairs.push_back({{from, to}});
      }
    }
  }
  if (pairs.empty()) {
    throw InputError("a device of a lab cannot be its own peer; name two");
  }
  return pairs;
}

std::vector<const Scenario*> choose_scenarios(const std::string& pattern) {
  std::vector<const Scenario*> chosen;
  std::vector<std::string> ids;
  for (const Scenario& scenario : all_scenarios()) {
    if (fnmatch(pattern.c_str(), ids.emplace_back(scenario.id).c_str(), 0) == 0) {
      chosen.push_back(&scenario);
    }
  }
  if (chosen.empty()) {
    throw InputError(
        fmt::format("--filter '{}' matches no scenario; {}", pattern, config::suggest(pattern, ids)));
  }
  return chosen;
}

std::string cause_of(const PairResult& pair) {
  const Judgement& worst = pair.worst().judgement;
  if (!worst.cause) {
    return {};
  }
  const bool has_moved = std::ranges::all_of(
      pair.scenarios, [](const ScenarioResult& one) { return one.judgement.data_moved.value_or(true); });
  return worst.open_points.empty()
             ? fmt::format(" (cause: {}){}{}", name(*worst.cause), has_moved ? ", but the data moved" : "",
                           pair.waiver().empty() ? "" : " (waived)")
             : fmt::format(" (open point {})", worst.open_points.front());
}

void run_pairs(const Arguments& arguments, Plan plan, Matrix& matrix) {
  const std::vector<BySide<std::size_t>> pairs = matrix.invocation.shard.value_or(Shard{}).of(matrix.planned);
  ProgressLine line;
  for (const BySide<std::size_t>& places : pairs) {
    const Members members{{matrix.lab.members[places.front()], matrix.lab.members[places.back()]}};
    const std::string title = printable(fmt::format("{} to {}", members.front().name, members.back().name));
    plan.starting = [&](const Scenario& scenario) {
      line.show(matrix.pairs.size() - 1, pairs.size(), fmt::format("{}: {}", title, scenario.id));
    };
    const auto make_pair_testbed = [&] {
      if (matrix.lab.lockstep) {
        line.show(matrix.pairs.size() - 1, pairs.size(), title);
        return make_lockstep_pair(members, matrix.lab, [&](Duration time) { line.show_model_time(time); });
      }
      if (arguments.has("lab")) {
        return make_live_pair(members, matrix.lab);
      }
      return arguments.has("live")
                 ? make_private_pair(members, matrix.lab.join, own_path().string(), plan.seed)
                 : make_virtual_pair(members, matrix.lab.join);
    };
    PairResult& pair = matrix.pairs.emplace_back(PairResult{places});
    run_pair(make_pair_testbed, plan, pair);
    apply_waivers(pair, members, matrix.invocation.started);
    if (!arguments.has("json")) {
      line.clear();
      print_verdict(pair.verdict(), title + cause_of(pair));
    }
  }
}

int run_interop(const Arguments& arguments) {
  if (arguments.has("predict")) {
    return predict_clashes(arguments);
  }
  Invocation how{.version = MRC_VERSION,
                 .command = {arguments.program, "interop"},
                 .filter = arguments.text("filter"),
                 .started = utc_now(),
                 .shard = shard_given(arguments)};
  const config::Lab lab = choose_lab(arguments, how);
  const bool live = arguments.has("lab") || arguments.has("live");
  Matrix matrix{lab,
                lab.lockstep ? Environment::lockstep
                : live       ? Environment::live
                             : Environment::virtual_time,
                arguments.seed(), how, choose_pairs(arguments, lab)};
  const Plan plan{choose_scenarios(how.filter.value_or("*")), matrix.seed,
                  /*keeps_all_frames=*/how.filter.has_value()};
  if (live && !arguments.has("lab")) {
    enter_private_lab();
  }
  if (const std::optional<std::string> folder = arguments.text("out")) {
    report::make_folder(*folder);
  }
  const Instant start = ports::wall_now();
  try {
    run_pairs(arguments, plan, matrix);
  } catch (const tester::Interrupted&) {
    matrix.interrupted = true;
  }
  matrix.invocation.wall = ports::wall_now() - start;

  const std::string json = to_json(matrix);
  site::Files captures;
  for (PairResult& pair : matrix.pairs) {
    for (ScenarioResult& result : pair.scenarios) {
      for (const Side side : both_sides) {
        if (!result.captures[side].empty()) {
          captures.emplace_back(capture_path(pair, *result.scenario, side), std::move(result.captures[side]));
        }
      }
    }
  }
  return Publication(arguments, {captures_folder}).finish(json, captures);
}

}  // namespace

Command interop_command() {
  return {
      "interop",
      "DEVICE...",
      "Make every ordered pair of devices move data, and say who is at fault where they fail.",
      {{"lab", "FILE", "Real devices or models, their agents, and how they are joined"},
       {"live", "", "Without --lab: run built-in devices over private veth pairs"},
       {"join", "HOW", "Without --lab: model (the default) or direct"},
       {"requestor", "NAME", "Only the pairs in which this device writes"},
       {"responder", "NAME", "Only the pairs in which this device is written to"},
       {"filter", "GLOB", "Only the scenarios whose ids match, and keep their captures even if they pass"},
       {"seed", "N", "Decides PSNs, payloads and which frames the network impairs (default 1)"},
       shard_option("pairs"),
       {"predict", "",
        "Run nothing. From two conformance reports, list the open points on which the devices clash"},
       {"out", "DIR", "Write index.html, interop.json and the captures here"},
       overwrite_option(),
       {"json", "", "Print one JSON object and nothing else"}},
      {"mrc interop --out matrix", "mrc interop reference mutant:ack-credit-zero --filter loss",
       "mrc interop --lab my-lab.toml --out matrix",
       "mrc interop --predict nic-a/report.json nic-b/report.json"},
      run_interop};
}

}  // namespace mrc::cli
