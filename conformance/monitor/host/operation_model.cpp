#include "conformance/monitor/host/operation_model.hpp"

#include <fmt/format.h>

namespace mrc::monitor {

void OperationModel::handle_request(const ObservedPacket& request, const std::optional<Void>& reason,
                                    bool has_qps) {
  constexpr std::size_t most_kept = 256;
  const wire::EndpointOp op = request.as<wire::Erth>()->op;
  const bool is_probe = op == wire::EndpointOp::ev_probe;
  const RequirementId own = is_probe ? RequirementId("MRC-7.4.7-1") : RequirementId("MRC-7.4.8-1");
  // Only a device that answers beside a QP can be blamed for needing one.
  requests_.push_back({static_cast<std::uint16_t>(raw(request.bth().psn)), op, Echoed(request), reason,
                       has_qps || !checks_.has_held(own) ? own : RequirementId("MRC-7.3-4"),
                       !reason && (is_probe ? facts_.answers_ev_probes || has_answered_probe_
                                            : op == wire::EndpointOp::port_status)});
  if (requests_.size() > most_kept) {
    requests_.pop_front();
  }
}

/// An id may have been used before, and the response be late, so any request with that id will do.
bool OperationModel::handle_response(const ObservedPacket& response) {
  const wire::Eeth& eeth = *response.as<wire::Eeth>();
  const Request* latest = nullptr;
  bool is_founded = false;
  bool has_timestamp = false;
  for (Request& request : requests_) {
    if (request.id != static_cast<std::uint16_t>(raw(response.bth().psn))) {
      continue;
    }
    latest = &request;
    has_answered_probe_ = has_answered_probe_ || eeth.op == wire::EndpointOp::ev_probe;
    is_founded = is_founded || !request.reason;
    has_timestamp = has_timestamp || request.echoed.fits_timestamp(eeth.tx_timestamp, response.time);
    if (std::exchange(request.is_owed, false)) {
      checks_.hold(request.requirement);
    }
  }
  if (latest == nullptr) {
    return true;
  }
  if (!is_founded) {
    return checks_.expect(latest->reason->requirement, false, [&] {
      return latest->reason->claim(fmt::format("frame {} answers it", raw(response.origin.frame)));
    });
  }
  checks_.expect("MRC-7.5.6.2-1", has_timestamp, [&] {
    return Claim{"eeth.tx_timestamp",
                 fmt::format("{}, plus any service time", latest->echoed.timestamp.value_or(0)),
                 fmt::to_string(eeth.tx_timestamp), response.origin.frame, Evidence::conclusive};
  });
  return true;
}

void OperationModel::excuse() {
  for (Request& request : requests_) {
    request.is_owed = false;
  }
}

void OperationModel::give_up() {
  if (!owes_answer()) {
    return;
  }
  Request& request = requests_.back();
  request.is_owed = false;
  checks_.expect(request.requirement, false, [&] {
    return Claim{
        request.op == wire::EndpointOp::ev_probe ? "Answer to an EV probe" : "Answer to a port status update",
        "an endpoint response with its identifier", "none", request.echoed.frame};
  });
}

}  // namespace mrc::monitor
