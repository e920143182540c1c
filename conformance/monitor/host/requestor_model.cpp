// The replies that a requestor gets, and its completions. requestor_packets.cpp judges what it sends.
#include "conformance/monitor/host/requestor_model.hpp"

#include <fmt/format.h>

#include "conformance/monitor/bitmap.hpp"

namespace mrc::monitor {
namespace {

/// Table 6-12, and RC.
std::optional<Status> status_after(wire::Syndrome syndrome) {
  switch (syndrome) {
    case wire::Syndrome::invalid_request:
      return Status::remote_invalid_request;
    case wire::Syndrome::remote_access:
      return Status::remote_access_error;
    case wire::Syndrome::remote_operational:
      return Status::remote_operation_error;
    default:
      return std::nullopt;
  }
}

}  // namespace

RequestorModel::RequestorModel(QpContext& qp)
    : qp_(qp), flow_(qp.out), end_(flow_.terms->first), acked_(end_ - 1), mpr_(qp.terms.mpr) {}

void RequestorModel::post(const SendRequest& request, calls::Operation operation) {
  const MemoryModel::Region* region = qp_.memory.find_local(request.l_key);
  std::optional<Barrier> barrier;
  if (operation != calls::Operation::write) {
    barrier = {end_, "MRC-10.2.1-1", "A send, a read or an atomic"};
  } else if (request.length > 0 && (region == nullptr || region->call.other_domain ||
                                    !region->covers(request.address, request.length))) {
    barrier = {end_, "MRC-6.2.4-6", "A request whose l_key does not cover its bytes"};
  }
  if (barrier) {
    barrier_ = barrier_.value_or(*barrier);
    add_cause({barrier->requirement, Status::other_error, {}, end_}, /*is_sure=*/true);
  }
  first_post_ = first_post_.value_or(qp_.now);
  works_.push_back({request, end_, end_ + wire::packet_count(request.length, qp_.terms.pmtu), posted_++});
  end_ = works_.back().end;
}

void RequestorModel::add_cause(const Cause& cause, bool is_sure) {
  if (causes_.size() < 8 || is_sure) {
    causes_.push_back(cause);
  }
  qp_.may_fail = true;
  may_lack_ack_ = may_lack_ack_ || qp_.now - ack_time_ <= qp_.rules.config().settle;
  if (is_sure) {
    qp_.doom_by(cause.requirement, cause.frame != FrameNumber{} ? std::optional(cause.frame) : std::nullopt);
    qp_.in.mark_unfair();
  }
}

/// Empty if there is none, and 0 if it is not known.
std::optional<std::uint32_t> RequestorModel::retry_limit() const {
  const RetryPolicy& retry = qp_.terms.retry;
  if (qp_.facts.device.api_lacks(calls::retry_counts)) {
    return 0;
  }
  return retry.exponential == RetryPolicy::forever
             ? std::nullopt
             : std::optional<std::uint32_t>(retry.linear + retry.exponential);
}

/// The counter may be the QP's, and never start again (7.4.2). Table 7-3 can be read to give up one NACK
/// sooner.
void RequestorModel::handle_time() {
  const std::optional<std::uint32_t> limit = retry_limit();
  const bool may_have_timed_out =
      first_post_ && qp_.now - *first_post_ >= ack_timeout(qp_.terms.retry.timeout) / 2;
  if (limit && (may_have_timed_out || (retries_ > 0 && retries_ >= *limit)) &&
      std::ranges::count(causes_, Status::retry_exceeded, &Cause::status) == 0) {
    add_cause({"MRC-7.4.2-2", Status::retry_exceeded, {}, end_}, /*is_sure=*/false);
  }
}

void RequestorModel::handle_void(const ObservedPacket& reply, const Void& reason) {
  const auto* aeth = reply.as<wire::Aeth>();
  const auto* nack = reply.as<wire::Neth>();
  if (const auto* sack = reply.as<wire::Sack>()) {
    void_sack_ = {flow_.index_of(sack->cack_psn), reason};
  } else if (aeth != nullptr && is_positive(aeth->syndrome)) {
    void_ack_ = {flow_.index_of(reply.bth().psn), reason};
  } else if (aeth != nullptr || (nack != nullptr && !is_retriable(nack->nack_reason))) {
    void_fatal_ = reason;
    void_ack_ = {flow_.index_of(reply.bth().psn) - 1, reason};
  }
}

void RequestorModel::handle_reports(std::uint32_t count) {
  if (zero_mpr_ && qp_.out.is_fair && qp_.now - zero_mpr_->second > qp_.rules.config().settle) {
    qp_.check("MRC-7.5.4-6", count > 0, [&] {
      return Claim{"What software learns of a SACK with an mpr of 0", "a report", "none", zero_mpr_->first};
    });
  }
}

bool RequestorModel::handle_reply(const ObservedPacket& reply) {
  paths_.handle_reply(reply);
  timer_.handle_reply(reply);
  if (const auto* sack = reply.as<wire::Sack>()) {
    return handle_sack(reply, *sack);
  }
  const auto* nack = reply.as<wire::Neth>();
  return nack != nullptr ? handle_nack(reply, *nack) : handle_aeth(reply, *reply.as<wire::Aeth>());
}

bool RequestorModel::handle_aeth(const ObservedPacket& reply, const wire::Aeth& aeth) {
  const Index index = flow_.index_of(reply.bth().psn);
  const FrameNumber frame = reply.origin.frame;
  if (index >= end_) {
    // A path that delays it could bring it after that PSN is posted and sent.
    handle_void(reply,
                {"MRC-6.2.4-2", "acknowledges a PSN that was never sent", frame, Evidence::circumstantial});
    return false;
  }
  if (is_positive(aeth.syndrome)) {
    ack_frame_ = index > acked_ ? frame : ack_frame_;
    ack_time_ = index > acked_ ? reply.time : ack_time_;
    acked_ = std::max(acked_, index);
    if (index > flow_.highest) {
      qp_.excuse();
    }
    return true;
  }
  const std::optional<Status> status = status_after(aeth.syndrome);
  if (!status) {
    qp_.spoil();
    return false;
  }
  nak_ = nak_.value_or(Nak{index, aeth.msn, frame});
  add_cause({"MRC-6.2.4-1", *status, frame, index}, is_open(index) && index > acked_);
  return true;
}

bool RequestorModel::handle_sack(const ObservedPacket& reply, const wire::Sack& sack) {
  const Index cack = flow_.index_of(sack.cack_psn);
  if (cack > flow_.highest) {
    qp_.spoil();
    return false;
  }
  const auto note = [&](Index first, std::uint64_t bits) {
    const Index settled = std::max(cack, flow_.acknowledged) + 1 - first;
    bits &= shifted(~std::uint64_t{0}, -static_cast<std::int32_t>(std::clamp<Index>(settled, 0, 64)));
    for (std::uint64_t rest = reported_.insert(first, bits); rest != 0; rest &= rest - 1) {
      const Index index = first + std::countr_zero(rest);
      flow_.resends.answer(index, index, reply.time, qp_.rules);
    }
  };
  if (!sack.pr) {
    note(cack + sack.ack_psn_offset, 1);
  }
  if (!sack.pr && sack.ack_psn_offset > 0) {
    named_.try_emplace(cack + sack.ack_psn_offset, reply.time);
  }
  named_.erase(named_.begin(), named_.upper_bound(cack));
  for (const Reading order : bitmap_orders) {
    if (flow_.choices.has(order)) {
      note(cack + sack.sack_offset, beyond_cack(sack, order));
    }
  }
  reported_.erase_up_to(cack);
  nacks_of_resends_.erase(nacks_of_resends_.begin(), nacks_of_resends_.upper_bound(cack));

  resends_.erase(resends_.begin(), resends_.upper_bound(cack));
  if (qp_.terms.dynamic_mpr && sack.mpr == 0 && cack > flow_.acknowledged && !zero_mpr_) {
    zero_mpr_ = {reply.origin.frame, reply.time};
  }

  // 7.5.4. Only a SACK that advances cack_psn must be obeyed, but any may be.
  if (qp_.terms.dynamic_mpr && sack.mpr != 0) {
    if (smaller_mpr_ && sack.mpr > smaller_mpr_->first) {
      smaller_mpr_.reset();
    }
    if (sack.mpr < mpr_ && cack > flow_.acknowledged && !smaller_mpr_) {
      smaller_mpr_ = {sack.mpr, reply.time};
    }
    mpr_ = std::max(mpr_, sack.mpr);
  }
  return true;
}

/// 7.4.4.
bool RequestorModel::handle_nack(const ObservedPacket& reply, const wire::Neth& nack) {
  const Index index = flow_.index_of(nack.nack_psn);
  const FrameNumber frame = reply.origin.frame;
  const bool is_missing = is_open(index) && index > flow_.acknowledged && !reported_.contains(index);
  if (!is_retriable(nack.nack_reason)) {
    if (nack.nack_reason != wire::NackReason::unexpected_event) {
      qp_.spoil();
    }
    add_cause({"MRC-7.4.4-4", Status::remote_operation_error, frame, index}, is_missing);
    return is_missing;
  }
  ++retries_;
  named_.erase(index);
  for (auto& [other, resends] : resends_) {
    resends.count = std::min(resends.count, 0);
  }
  // Its retransmission may come after later NACKs, and the path may repeat it.
  resends_[index].count -= 2;
  // A NACK of an earlier copy is old news.
  const Slot* slot = flow_.history.find(index);
  if (!is_missing || slot == nullptr || slot->kept().back().rtx != reply.bth().rtx ||
      !reflects_port(nack.entropy, slot->kept().back().entropy)) {
    return slot != nullptr;
  }
  const std::uint32_t limit = retry_limit().value_or(0);
  if (reply.bth().rtx && !flow_.resends.is_waiting() && ++nacks_of_resends_[index] == limit) {
    add_cause({"MRC-7.4.4-5", Status::retry_exceeded, frame, index}, /*is_sure=*/true);
  }
  flow_.resends.add(is_trim(nack.nack_reason) ? RuleId("trim-resent") : RuleId("nack-resent"), index, reply,
                    qp_.rules);
  flow_.last_nacked = index;
  timer_.handle_nack(reply.time);
  return true;
}

/// 6.2.1, 7.2.1.
void RequestorModel::check_success(const Work& work) {
  const Index last = work.end - 1;
  if (last <= acked_) {
    qp_.hold("MRC-7.2.1-1");
    if (void_ack_ && last <= void_ack_->index) {
      qp_.hold(void_ack_->reason.requirement);
    }
    return;
  }
  if (nak_ && last < nak_->index) {
    using Count = Serial<struct CountTag, 24>;
    qp_.check("MRC-6.2.4-4", last <= flow_.acknowledged || Count(nak_->messages) - Count(work.number) > 0,
              [&] {
                return Claim{"A request that never arrived, when a later one gets this NAK", "an error",
                             "success", nak_->frame, Evidence::conclusive};
              });
    return;
  }
  if (void_ack_ && last <= void_ack_->index && last > flow_.acknowledged) {
    qp_.blame(void_ack_->reason, "a request completes");
  }
  qp_.require(nak_ && last > flow_.acknowledged ? RequirementId("MRC-6.2.4-1") : RequirementId("MRC-7.2.1-1"),
              false, [&] {
                const Slot* slot = flow_.history.find(last);
                return Claim{"A request that no transport ACK has covered", "no success", "success",
                             slot != nullptr ? std::optional(slot->arrived_in) : std::nullopt,
                             Evidence::conclusive};
              });
}

/// Tables 6-11 and 6-12.
void RequestorModel::check_failure(const Work& work, Status status) {
  const std::string observed(name(status));
  const std::optional<FrameNumber> frame = qp_.doom ? qp_.doom->frame : std::nullopt;
  if (std::exchange(has_failed_, true)) {
    qp_.require("MRC-6.2.4-5", status == Status::flushed, [&] {
      return Claim{"Status of a request after one that has failed", "flushed", observed, frame,
                   Evidence::conclusive};
    });
    return;
  }
  if (status == Status::flushed && qp_.may_fail_otherwise) {
    return;
  }
  const auto cause = std::ranges::find(causes_, status, &Cause::status);
  if (cause == causes_.end()) {
    if (void_fatal_ && !qp_.doom) {
      qp_.blame(*void_fatal_, "a request fails with " + observed);
    }
    const Cause* likely = causes_.empty() ? nullptr : &causes_.back();
    qp_.require(likely != nullptr && qp_.doom && status != Status::flushed ? likely->requirement
                                                                           : RequirementId("MRC-6.2.4-5"),
                false, [&] {
                  return Claim{"Status of the first request that fails",
                               likely != nullptr ? std::string(name(likely->status))
                                                 : "none, as nothing has gone wrong",
                               observed, frame, Evidence::conclusive};
                });
    return;
  }
  qp_.hold("MRC-6.2.4-5");
  // The NAK may name cack_psn (Table 7-6). If an ACK was lost, an earlier request may fail in its place.
  qp_.check(cause->requirement,
            status == Status::retry_exceeded ||
                (work.first <= cause->index + 1 && (work.end > acked_ + 1 || may_lack_ack_)),
            [&] {
              return Claim{"The request that fails",
                           "the one that the reply names, or an earlier one that had no ACK", "another",
                           cause->frame};
            });
}

void RequestorModel::handle_completion(const Completion& completion) {
  const auto work =
      std::ranges::find_if(works_, [&](const Work& each) { return each.request.id == completion.id; });
  const bool is_next = work != works_.end() && work == works_.begin();
  if (!qp_.require(
          completion.status == Status::success || work == works_.end() ? RequirementId("MRC-6.2.1-1")
                                                                       : RequirementId("MRC-6.2.4-5"),
          is_next, [&] {
            return Claim{"The next send completion",
                         works_.empty() ? "none" : fmt::format("request {}", works_.front().request.id),
                         fmt::format("request {}: {}", completion.id, name(completion.status)), std::nullopt,
                         Evidence::conclusive};
          })) {
    return;
  }
  if (nak_ && completion.status != Status::success && work->end <= nak_->index) {
    qp_.hold("MRC-6.2.4-4");
  }
  if (completion.status != Status::success) {
    check_failure(*work, completion.status);
    qp_.doom_by("MRC-6.2.4-5", std::nullopt);
    qp_.excuse();
  } else if (qp_.require("MRC-6.2.4-5", !has_failed_, [] {
               return Claim{"Status of a request after one that has failed", "flushed", "success",
                            std::nullopt, Evidence::conclusive};
             })) {
    check_success(*work);
  }
  works_.pop_front();
}

Owed RequestorModel::owed() const {
  return {
      .answers = flow_.resends.is_waiting(),
      .completions = !works_.empty() && (works_.front().end <= acked_ + 1 || qp_.doom || qp_.is_in_error)};
}

void RequestorModel::give_up() {
  if (works_.empty()) {
    return;
  }
  const Work& oldest = works_.front();
  if (qp_.doom || qp_.is_in_error) {
    qp_.require(has_failed_ || qp_.may_fail_otherwise || !qp_.doom ? RequirementId("MRC-6.3.5-7")
                                                                   : qp_.doom->requirement,
                false, [&] {
                  return Claim{"The requests of a QP that has failed", "a completion for each",
                               fmt::format("none for {}", works_.size()),
                               qp_.doom ? qp_.doom->frame : std::nullopt,
                               qp_.is_in_error ? Evidence::conclusive : Evidence::circumstantial};
                });
    return;
  }
  if (!flow_.is_fair) {
    return;
  }
  const Index hole = flow_.acknowledged + 1;
  if (oldest.end <= acked_ + 1) {
    qp_.require("MRC-6.2.1-1", false,
                [&] { return Claim{"A request that this ACK covers", "a completion", "none", ack_frame_}; });
  } else if (void_sack_ && hole <= void_sack_->index) {
    qp_.blame({void_sack_->reason.requirement, void_sack_->reason.why, void_sack_->reason.frame,
               Evidence::circumstantial},
              "a packet that it covers is not sent again");
  } else if (!flow_.resends.empty()) {
    flow_.resends.handle_life(qp_.now, "the same PSN again", qp_.rules);
  } else if (const Slot* lost = flow_.history.find(hole)) {
    qp_.require("MRC-6.2.3-1", qp_.now - lost->kept().back().time < 2 * longest(timer_.next_timeout()), [&] {
      return Claim{"A packet that is never acknowledged", "a retransmission", "none", lost->arrived_in};
    });
  } else if (hole < end_) {
    qp_.require("MRC-8.3-2", false, [&] {
      return Claim{"A QP with requests posted, when all before their next PSN is acknowledged", "that PSN",
                   "nothing", ack_frame_ != FrameNumber{} ? std::optional(ack_frame_) : std::nullopt};
    });
  } else {
    qp_.require("MRC-6.2.3-1", qp_.now - last_write_ < 2 * longest(timer_.next_timeout()), [&] {
      return Claim{"A request that has a SACK, but whose ACK is lost", "a retransmission", "none",
                   last_write_frame_};
    });
  }
}

}  // namespace mrc::monitor
