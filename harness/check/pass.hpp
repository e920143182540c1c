// One reading of a capture: its frames through the rules, and what only the whole of it shows.
#pragma once

#include "conformance/rules/watch.hpp"
#include "harness/check/timeline.hpp"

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
  void note_gap(const std::string& reason) { watch_.tally().note_gap(reason); }

  /// Fills all of `result` that comes from the frames. Call it last.
  std::vector<rules::Conclusion> conclude(Result& result);

 private:
  void handle(Frame& frame);
  /// Of the rules that need every frame.
  std::vector<const rules::Rule*> broken_rules() const;
  bool has_long_edges() const;
  void note_unread_frames();
  void note_disorder(const Result& result);

  Frames frames_;
  rules::Watch watch_;
  Sorting sorting_;
  capture::RecordRange covered_;
  Timeline timeline_;
  std::vector<rules::Conclusion> conclusions_;  ///< By the frames alone.
  std::vector<std::string> errors_;
  bool interrupted_ = false;

  Instant latest_ = Instant::min();
  bool goes_back_ = false;
  bool guessed_joined_ = false;
  std::uint64_t uncovered_ = 0;
};

}  // namespace mrc::check
