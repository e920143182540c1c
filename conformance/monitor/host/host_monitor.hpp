// The monitor of a device whose host can be seen too (docs/verdicts.md#the-monitor). To the rules on frames
// it adds models of what the calls show: each QP's two roles, its state, and memory.
//
// It sends nothing and asks nothing. Read `HostMonitor` first, then `ResponderModel` and `RequestorModel`.
#pragma once

#include <memory>

#include "conformance/monitor/host/operation_model.hpp"
#include "conformance/monitor/host/requestor_model.hpp"
#include "conformance/monitor/host/responder_model.hpp"
#include "conformance/monitor/monitor.hpp"

namespace mrc::monitor {

/// One connection of a QP.
class QpModel {
 public:
  explicit QpModel(QpContext made) : context(std::move(made)) {}
  QpModel(const QpModel&) = delete;
  QpModel& operator=(const QpModel&) = delete;

  Owed owed() const;
  /// Whether it has failed, must fail, or can no longer be judged.
  bool is_over() const { return context.is_spoiled || context.doom || context.is_in_error; }

  QpContext context;
  ResponderModel responder{context};
  RequestorModel requestor{context};
};

/// Takes frames and calls in the order in which the tester met them.
class HostMonitor {
 public:
  HostMonitor(HostFacts facts, MonitorConfig config);

  void handle(ObservedPacket& seen);
  /// A call that was carried out, and its result.
  void handle(const calls::Call& call, const calls::Reply& reply, Instant now);

  /// Requires a QP that is connected.
  const QpModel& qp(Qpn qpn) const { return *qps_.at(qpn); }
  bool owes_response() const { return operations_.owes_answer(); }
  /// The tester has waited for the reply time, polled, and asked for the QP's state. What the QP owes in
  /// `role`, or for having failed, is now overdue.
  void give_up(Qpn qpn, Vantage role, Instant now);
  void give_up_on_response() { operations_.give_up(); }
  /// The frame of the latest violation by silence, or else of any found by a model.
  std::optional<FrameNumber> take_blamed();

  bool has_exercised(RequirementId requirement) const;
  bool has_violations() const { return !checks_.findings().empty() || frames_.results().has_violations(); }
  /// The tester's own port has lost frames.
  void note_loss();
  /// What the models have found.
  const std::vector<Finding>& findings() const { return checks_.findings(); }
  /// After the last frame.
  std::vector<RuleResult> finish();

 private:
  struct Unconnected {
    bool remote_write;
    std::vector<std::uint64_t> receives;
  };

  void handle_sent(ObservedPacket& seen);
  void handle_received(ObservedPacket& seen);
  std::optional<std::string_view> header_fault(const ObservedPacket& seen) const;
  void check_addressing(const ObservedPacket& seen, bool is_known);
  void check_framing(const ObservedPacket& seen);
  void check_outer_class(const ObservedPacket& seen);
  void check_ports(const ObservedPacket& seen);
  QpModel* find(Qpn qpn);
  void spoil_all();

  void note(const calls::Reset& call, const calls::Done& result);
  void note(const calls::AllocateBuffer& call, const calls::Address& result) {
    memory_.allocate(result.address, call);
  }
  void note(const calls::RegisterMemory& call, const calls::Keys& result) {
    memory_.add_region({call, result});
  }
  void note(const calls::DeregisterMemory& call, const calls::Done& result);
  void note(const calls::WriteMemory& call, const calls::Done& /*result*/) {
    memory_.handle_host_write(call.address, call.data);
  }
  void note(const calls::ReadMemory& call, const calls::Data& result) {
    memory_.handle_read(call.extent.address, result.data, now_);
  }
  void note(const calls::CreateQp& call, const calls::QpNumber& result) {
    unconnected_[result.qpn] = {!call.no_remote_write};
  }
  void note(const calls::ConnectQp& call, const calls::Done& result);
  void note(const calls::QueryQp& call, const calls::QpStatus& result);
  void note(const calls::FailQp& call, const calls::Done& result);
  void note(const calls::DestroyQp& call, const calls::Done& result);
  void note(const calls::PostSend& call, const calls::Done& result);
  void note(const calls::PostReceive& call, const calls::Done& result);
  void note(const calls::Poll& call, const calls::Polled& result);
  void note(const calls::SetEv& call, const calls::Done& result);
  void note(const calls::QueryEv& call, const calls::EvStatus& result);
  void note(const calls::SetPort& call, const calls::Done& result);
  void note(const auto& /*call*/, const auto& /*result*/) {}

  HostFacts facts_;
  std::uint16_t udp_port_;
  Monitor frames_;
  HostChecks checks_;
  MemoryModel memory_;
  OperationModel operations_{facts_, checks_};
  Instant now_;

  std::map<Qpn, Unconnected> unconnected_;
  std::map<Qpn, std::unique_ptr<QpModel>> qps_;
  /// By the peer's QPN. Null once the QP is gone.
  std::map<Qpn, QpModel*> by_peer_;
  std::uint32_t connections_ = 0;
  /// For each EV profile, by its first EV.
  std::map<Ev, bool> disturbed_;
  /// The ports that are disabled, and when one last came back.
  std::set<Plane> disabled_;
  Instant port_returned_ = Instant::min();
  /// When a port was last set, and the planes that have carried writes since the device had time to act on
  /// that.
  Instant port_changed_;
  std::set<std::uint16_t> planes_in_use_;
};

}  // namespace mrc::monitor
