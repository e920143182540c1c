// The endpoint operations that a host is sent, and its responses (7.3, 7.4.7, 7.4.8).
#pragma once

#include <deque>

#include "conformance/monitor/host/checks.hpp"

namespace mrc::monitor {

class OperationModel {
 public:
  /// The arguments outlive the model.
  OperationModel(const HostFacts& facts, HostChecks& checks) : facts_(facts), checks_(checks) {}

  /// With a `reason`, it must not be answered.
  void handle_request(const ObservedPacket& request, const std::optional<Void>& reason, bool has_qps);
  /// Returns whether the rules can follow it.
  bool handle_response(const ObservedPacket& response);

  bool owes_answer() const { return !requests_.empty() && requests_.back().is_owed; }
  /// Blames the latest request, if that is unanswered.
  /// A frame from the device that cannot be read may have been the answer.
  void excuse();
  void give_up();

 private:
  struct Request {
    std::uint16_t id;
    wire::EndpointOp op;
    Echoed echoed;
    std::optional<Void> reason;
    RequirementId requirement;
    bool is_owed;
  };

  const HostFacts& facts_;
  HostChecks& checks_;
  std::deque<Request> requests_;
  bool has_answered_probe_ = false;  ///< The latest.
};

}  // namespace mrc::monitor
