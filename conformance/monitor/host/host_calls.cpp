// What each call and its result tell the models.
#include "conformance/monitor/host/host_monitor.hpp"

namespace mrc::monitor {

using namespace calls;

void HostMonitor::handle(const Call& call, const Reply& reply, Instant now) {
  now_ = std::max(now_, now);
  std::visit(
      [&]<class Request>(const Request& request) {
        if (const auto* result = std::get_if<typename Request::Result>(&reply)) {
          note(request, *result);
        }
      },
      call);
}

void HostMonitor::note(const Reset& call, const Done& result) {
  while (!qps_.empty()) {
    note(DestroyQp{qps_.begin()->first}, result);
  }
  unconnected_.clear();
  memory_.clear();
  udp_port_ = call.udp_port.value_or(facts_.udp_port);
  port_returned_ = disabled_.empty() ? port_returned_ : now_;
  disabled_.clear();
}

void HostMonitor::note(const DeregisterMemory& call, const Done& /*result*/) {
  const MemoryKey r_key = memory_.remove_region(call.l_key);
  for (const auto& [qpn, qp] : qps_) {
    qp->responder.handle_deregistration(r_key);
  }
}

void HostMonitor::note(const ConnectQp& call, const Done& /*result*/) {
  const Connection& terms = call.connection;
  const Unconnected before = std::exchange(unconnected_[call.qpn], {});
  unconnected_.erase(call.qpn);
  const bool reports_service_time = terms.peer_service_time && facts_.device.has(Capability::service_time);
  Flow& in =
      frames_.open({terms.peer_address, facts_.address, terms.peer_qpn, call.qpn},
                   {raw(terms.rq_psn), terms.pmtu, terms.mpr_dest, terms.dynamic_mpr, reports_service_time});
  if (terms.has_structured_evs()) {
    in.choices.choose(Reading::label_high);
  }
  Flow& out = frames_.open({facts_.address, terms.peer_address, call.qpn, terms.peer_qpn},
                           {raw(terms.sq_psn), terms.pmtu, terms.mpr, terms.dynamic_mpr});
  auto& qp = qps_[call.qpn] = std::make_unique<QpModel>(QpContext{
      facts_, checks_, frames_.results(), memory_, now_, MemoryModel::Owner{++connections_}, call.qpn,
      before.remote_write, terms, in, out,
      disturbed_[terms.ev_profile && !terms.ev_profile->evs.empty() ? terms.ev_profile->evs.front() : Ev{}]});
  by_peer_[terms.peer_qpn] = qp.get();
  for (const std::uint64_t id : before.receives) {
    qp->responder.post_receive(id);
  }
  if (!disabled_.empty() || port_returned_ + frames_.results().config().settle > now_) {
    qp->context.excuse();
  }
}

void HostMonitor::note(const DestroyQp& call, const Done& /*result*/) {
  unconnected_.erase(call.qpn);
  if (const auto gone = qps_.extract(call.qpn)) {
    QpContext& context = gone.mapped()->context;
    context.excuse();
    memory_.abandon(context.owner, now_);
    if (QpModel*& entry = by_peer_[context.terms.peer_qpn]; entry == gone.mapped().get()) {
      entry = nullptr;
    }
  }
}

void HostMonitor::note(const QueryQp& call, const QpStatus& result) {
  QpModel* qp = find(call.qpn);
  if (qp == nullptr) {
    return;
  }
  QpContext& context = qp->context;
  if (!result.events.empty()) {
    qp->responder.handle_event();
  }
  // A QP that has failed may have done so before that SACK came.
  if (result.zero_mpr_reports && (*result.zero_mpr_reports > 0 || result.state != QpState::error)) {
    qp->requestor.handle_reports(*result.zero_mpr_reports);
  }
  if (result.state != QpState::error) {
    return;
  }
  qp->requestor.handle_time();
  if (const std::optional<Void>& cause = qp->requestor.void_fatal(); cause && !context.may_fail) {
    context.blame(*cause, "the QP goes to ERROR");
  }
  // The NACK that gave a cause may have been lost.
  context.require("MRC-6.3.5-6", context.may_fail,
                  [] { return Claim{"State of a QP that has no cause to fail", "rts", "error"}; });
  if (context.doom) {
    context.hold(context.doom->requirement);
  }
  context.is_in_error = true;
  context.excuse();
}

void HostMonitor::note(const FailQp& call, const Done& /*result*/) {
  if (QpModel* qp = find(call.qpn)) {
    qp->context.doom_by("MRC-6.3.5-7", std::nullopt);
    qp->context.may_fail_otherwise = true;
    qp->context.excuse();
  }
}

void HostMonitor::note(const PostSend& call, const Done& /*result*/) {
  if (QpModel* qp = find(call.qpn)) {
    qp->requestor.post(call.request, call.operation);
  }
}

void HostMonitor::note(const PostReceive& call, const Done& /*result*/) {
  if (QpModel* qp = find(call.qpn)) {
    qp->responder.post_receive(call.id);
  } else {
    unconnected_[call.qpn].receives.push_back(call.id);
  }
}

void HostMonitor::note(const Poll& call, const Polled& result) {
  QpModel* qp = find(call.qpn);
  if (qp == nullptr || result.completions.empty()) {
    return;
  }
  qp->requestor.handle_time();
  std::optional<Index> latest;
  for (const Completion& completion : result.completions) {
    if (completion.queue == Queue::send) {
      qp->requestor.handle_completion(completion);
    } else if (const std::optional<Index> index = qp->responder.handle_completion(completion)) {
      latest = index;
    }
    if (completion.status == Status::flushed) {
      qp->context.hold("MRC-6.3.5-7");
    }
  }
  if (latest && call.watch && result.snapshot) {
    memory_.handle_snapshot(qp->context.owner, *latest, call.watch->address, *result.snapshot, now_);
  }
}

void HostMonitor::note(const SetEv& call, const Done& /*result*/) {
  if (QpModel* qp = find(call.qpn)) {
    qp->requestor.paths().set_denied(call.ev, call.denied);
  }
}

void HostMonitor::note(const QueryEv& call, const EvStatus& result) {
  if (QpModel* qp = find(call.qpn)) {
    qp->requestor.paths().handle_state(call.ev, result.state);
  }
}

/// Frames may die on a port that is going down or coming up.
void HostMonitor::note(const SetPort& call, const Done& /*result*/) {
  if (call.enabled) {
    disabled_.erase(call.plane);
    port_returned_ = now_;
  } else {
    disabled_.insert(call.plane);
  }
  port_changed_ = now_;
  planes_in_use_.clear();
  for (const auto& [qpn, qp] : qps_) {
    qp->context.excuse();
  }
}

}  // namespace mrc::monitor
