// One reading of a capture: its frames through the rules, and what only the whole of it shows.
#pragma once

#include "conformance/monitor/monitor.hpp"
#include "harness/tools/check/timeline.hpp"

namespace mrc::check {

class Pass {
 public:
  /// Rules that need every frame see only the time of `covered`. Throws capture::Unreadable.
  Pass(const std::vector<capture::Input>& inputs, const Request& request, Sorting sorting,
       capture::RecordRange covered = {});

  /// False, and of no further use, if it does not sort and has met a frame out of order.
  bool run(const std::function<bool(std::uint64_t)>& progress);

  /// These are for after run().
  bool interrupted() const { return interrupted_; }

  /// Whether something looks wrong that a file's late start or early end could explain.
  bool files_seem_staggered() const;
  capture::RecordRange when_all_files_ran() const;
  /// Keeps a rule from passing here that `wider` found broken, unless frames were clearly missing there.
  void doubt_what_failed_in(const Pass& wider);
  void note_gap(const std::string& reason) { monitor_.results().note_gap(reason); }

  /// Fills all of `analysis` that comes from the frames. Call it last.
  std::vector<monitor::RuleResult> conclude(Analysis& analysis);

 private:
  void handle(Frame& frame);
  /// Of the rules that need every frame.
  std::vector<const monitor::Rule*> broken_rules() const;
  bool has_long_edges() const;
  void note_unread_frames();
  void note_disorder(const Analysis& analysis);

  Frames frames_;
  monitor::Monitor monitor_;
  Sorting sorting_;
  capture::RecordRange covered_;
  Timeline timeline_;
  std::vector<monitor::RuleResult> rule_results_;  ///< By the frames alone.
  std::vector<std::string> errors_;
  bool interrupted_ = false;

  Instant latest_ = Instant::min();
  bool goes_back_ = false;
  bool guessed_joined_ = false;
  std::uint64_t uncovered_ = 0;
};

}  // namespace mrc::check
