// Which cases `mrc run` runs: by --filter, --exclude, --script and --rerun.
#pragma once

#include "conformance/scripts/script.hpp"
#include "harness/cli/arguments.hpp"
#include "harness/tools/run/runner.hpp"

namespace mrc::cli {

/// Everything here throws InputError.
class Selection {
 public:
  explicit Selection(const Arguments& arguments);

  /// The report that --rerun names.
  const std::optional<Result>& earlier() const { return earlier_; }
  /// Whether that leaves nothing to run.
  bool is_done() const { return earlier_ && again_.empty(); }
  bool has_scripts() const { return !scripts_.empty(); }
  /// Whether only a switch has the cases asked for.
  bool is_for_a_switch() const;
  /// They last as long as this.
  std::vector<const tester::Case*> cases(runner::Subject subject) const;
  /// For the report. Empty for the whole suite.
  std::optional<std::string> text() const;

 private:
  void add_script(const std::string& name_or_file);
  void read_earlier(const std::filesystem::path& place);

  std::vector<std::string> filters_;
  std::vector<std::string> exclusions_;
  std::vector<std::unique_ptr<scripts::Script>> scripts_;
  std::optional<Result> earlier_;
  std::set<std::string, std::less<>> again_;
};

}  // namespace mrc::cli
