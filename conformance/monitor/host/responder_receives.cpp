// A responder's receive queue, against the WriteIMMs that it has had.
#include <fmt/format.h>

#include "conformance/monitor/host/responder_model.hpp"

namespace mrc::monitor {

void ResponderModel::post_receive(std::uint64_t id) {
  receives_.push_back(id);
  ++spare_receives_;
  for (Fault& fault : faults_) {
    fault.is_sure = fault.is_sure && fault.syndrome != wire::Syndrome::remote_operational;
  }
}

/// 6.3.2 and 6.3.3.
std::optional<Index> ResponderModel::handle_completion(const Completion& completion) {
  if (qp_.is_spoiled) {
    return std::nullopt;
  }
  const auto next = immediates_.begin();
  const std::optional<FrameNumber> frame =
      next != immediates_.end() ? std::optional(next->second.frame) : std::nullopt;
  const auto claim = [&](const char* what, std::string expected, std::string observed) {
    return Claim{what, std::move(expected), std::move(observed), frame, Evidence::conclusive};
  };
  if (completion.status != Status::success) {
    has_told_software_ = has_told_software_ || completion.status != Status::flushed;
    qp_.require("MRC-6.3.5-6", qp_.may_fail, [&] {
      return claim("A receive of a QP that has no cause to fail", "no error",
                   std::string(name(completion.status)));
    });
    std::erase(receives_, completion.id);
    return std::nullopt;
  }

  const std::uint32_t value = completion.immediate.value_or(0);
  auto named =
      std::ranges::find_if(immediates_, [&](const auto& entry) { return entry.second.value == value; });
  // These are what a lost value reads as, so they name no later WriteIMM.
  named = named != next && (value == 0 || value == UINT32_MAX) ? immediates_.end() : named;
  if (immediates_.empty() && void_ && is_void_fresh_) {
    qp_.blame(*void_, "a receive completes");
  }
  // After a fault, a WriteIMM that the model has left out may complete.
  if (!faults_.empty() && (named == immediates_.end() || named->first > in_order_)) {
    qp_.spoil();
  }
  const bool is_right = qp_.require("MRC-6.3.3-1", named != immediates_.end(), [&] {
    return claim("The immediate of a receive",
                 frame ? fmt::format("{:#x}", next->second.value) : "no completion",
                 fmt::format("{:#x}", value));
  }) && qp_.require("MRC-6.3.2-2", named->first <= in_order_, [&] {
    return Claim{"Completion of a WriteIMM while a packet before it is missing", "none", "one",
                 named->second.frame, Evidence::conclusive};
  }) && qp_.require("MRC-6.3.2-3", named == next, [&] {
    return claim("The next immediate delivered", fmt::format("{:#x}", next->second.value),
                 fmt::format("{:#x}, a later one", value));
  }) && qp_.require("MRC-6.3.2-4", !receives_.empty() && receives_.front() == completion.id, [&] {
    return claim("The receive that a WriteIMM takes",
                 receives_.empty() ? "none" : fmt::format("{}, the oldest", receives_.front()),
                 fmt::to_string(completion.id));
  });
  if (!is_right) {
    return std::nullopt;
  }
  qp_.check("MRC-6.3.2-4", completion.length.value_or(next->second.length) == next->second.length, [&] {
    return claim("The length in a receive's completion", fmt::to_string(next->second.length),
                 fmt::to_string(*completion.length));
  });
  receives_.pop_front();
  return immediates_.extract(next).key();
}

}  // namespace mrc::monitor
