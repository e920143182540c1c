// What the models of a QP's two roles share.
#pragma once

#include "conformance/monitor/flow.hpp"
#include "conformance/monitor/host/memory_model.hpp"

namespace mrc::monitor {

/// What a device has yet to show of a QP, by where that will be seen.
struct Owed {
  bool answers = false;
  /// A SACK that counts all that was sent. Only a probe is sure to bring one.
  bool account = false;
  bool completions = false;
  bool memory = false;
  bool error_state = false;

  bool any() const { return answers || account || completions || memory || error_state; }
};

struct QpContext {
  /// A check that leaves the model as good as it was, whatever comes of it.
  bool check(RequirementId requirement, bool holds, const auto& claim) {
    return is_spoiled || checks.expect(requirement, holds, claim);
  }
  void hold(RequirementId requirement) const {
    if (!is_spoiled) {
      checks.hold(requirement);
    }
  }
  /// A check after whose failure nothing more is judged, lest one defect be reported as many.
  bool require(RequirementId requirement, bool holds, const auto& claim) {
    if (!check(requirement, holds, claim)) {
      spoil();
    }
    return !is_spoiled;
  }
  /// Something has happened that only a frame which must have no effect explains.
  void blame(const Void& cause, const std::string& observed) {
    require(cause.requirement, false, [&] { return cause.claim(observed); });
  }

  /// The peer has broken the rules, or the QP may have stopped: it owes no more answers.
  void excuse() {
    in.mark_unfair();
    out.mark_unfair();
  }
  void spoil() {
    excuse();
    is_spoiled = true;
    memory.abandon(owner, now);
  }
  /// The QP must go to ERROR because of `frame`, or else breaks `requirement`.
  void doom_by(RequirementId requirement, std::optional<FrameNumber> frame) {
    may_fail = true;
    doom = doom.value_or(Doom{requirement, frame});
  }

  const HostFacts& facts;
  HostChecks& checks;
  RuleResults& rules;
  MemoryModel& memory;
  const Instant& now;

  MemoryModel::Owner owner;
  Qpn qpn;
  bool remote_write;
  Connection terms;
  /// The requests to the QP, and from it.
  Flow& in;
  Flow& out;
  /// A mark, a loss or a call may have taken an EV of its profile out of use. Other QPs may share that state.
  bool& are_paths_disturbed;

  bool is_spoiled = false;
  /// There is a cause for ERROR, and one that is not a send request's.
  bool may_fail = false;
  bool may_fail_otherwise = false;
  struct Doom {
    RequirementId requirement;
    std::optional<FrameNumber> frame;
  };
  std::optional<Doom> doom = {};
  /// The host has seen it in ERROR.
  bool is_in_error = false;
};

}  // namespace mrc::monitor
