// A case in a Lua file (docs/scripts.md).
//
// Read `Script` first, then `Session`, which is one run of it. sandbox.hpp keeps it harmless, and
// endpoint.cpp and switch.cpp give it its device.
#pragma once

#include <map>

#include "conformance/scripts/value.hpp"
#include "conformance/tester/case.hpp"

namespace mrc::scripts {

/// What a script can reach that lies above this folder. Where one is empty, it cannot.
struct Reach {
  /// Makes a call of the agent protocol, and returns its result. Throws Refused, or a Mistake.
  std::function<Value(tester::Agent&, const std::string& op, const Table& arguments)> call_agent;
  /// The suite's, among which are the explorer's.
  std::span<const tester::Case> cases;
};

/// Its case points into it, so it cannot be moved.
class Script {
 public:
  /// Nothing is run yet. The case's summary, its requirements and its kind of device are read from the text,
  /// and any mistake waits for the run.
  Script(std::string id, std::string path, std::string source, Reach reach = {});
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;

  const tester::Case& spec() const { return spec_; }
  const std::string& file_name() const { return file_name_; }
  const Reach& reach() const { return reach_; }
  /// Counted from 1, without the space around it, and cut if it is long.
  std::string_view line(int number) const;

 private:
  std::string id_;
  std::string path_;
  std::string file_name_;
  std::string source_;
  std::vector<std::string_view> lines_;
  Reach reach_;
  tester::Case spec_;
};

/// What a user's script is called in reports, such as "script.stall" for "tests/stall.lua".
std::string case_id_for(std::string_view path);

/// Each runs the script once on an endpoint, or for each encapsulation of a switch.
void run_on_endpoint(const Script& script, tester::Bench& bench);
void run_on_switch(const Script& script, tester::SwitchBench& bench);

}  // namespace mrc::scripts
