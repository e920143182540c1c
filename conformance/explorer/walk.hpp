// Carries out steps on a device: it keeps the QPs, hands each step to a role, and sees a failed QP off.
#pragma once

#include "conformance/explorer/connector.hpp"
#include "conformance/explorer/receiver.hpp"
#include "conformance/explorer/sender.hpp"

namespace mrc::explorer {

class Walk : private tester::Listener {
 public:
  /// `role` is for steps that name none.
  Walk(tester::Bench& bench, Role role, const std::optional<NsccConfig>& steady);
  Walk(const Walk&) = delete;
  Walk& operator=(const Walk&) = delete;
  ~Walk() override { bench_.remove_listener(*this); }

  void take(const Step& step);
  /// Drains every QP, and has the monitor look at all memory.
  void finish();

  std::size_t open_qps() const { return ends_.size(); }
  /// The device has refused a QP beyond so many.
  std::size_t most_qps() const { return most_qps_; }
  /// These are of the QP that is selected, and require one.
  State state(Role role) const;
  std::size_t backlog(Role role) const;
  std::size_t age() const { return current_->steps; }
  bool has_selection() const { return current_ != nullptr; }

  /// The choices of QPs that the device has refused since the last call.
  std::vector<Choice> take_refused() { return std::exchange(refused_, {}); }
  std::size_t qps_made() const { return qps_made_; }
  /// How many QPs ended for a violation, or a silence.
  std::size_t qps_lost() const { return qps_lost_; }

 private:
  /// The tester's end of a QP.
  struct End {
    explicit End(Qp made) : qp(std::move(made)) {}

    Qp qp;
    Sender sender{qp};
    Receiver receiver{qp};
    std::size_t steps = 0;
    /// Its EV profile is no other QP's, and these are denied.
    bool has_own_evs = false;
    std::vector<Ev> denied;
  };

  // walk.cpp
  void handle(const tester::Record& record) override;
  void open(const Step& step, const tester::CreateQp& call = {});
  /// Runs `body`, and sees the QP off if that is the end of it.
  void guard(End& end, const std::function<void()>& body);
  void see_off(End& end);
  void close(End& end);
  void drain_all();

  // walk_controls.cpp
  void refuse(Choice choice) { refused_.push_back(choice); }
  void operate(const Step& step);
  void control(End& end, const Step& step);
  void write_to_unconnected();
  void post_in_vain(End& end, const Step& step);
  void deny(End& end, std::uint32_t place);
  static void resend_many(End& end);
  void show_ev_states(const Qp& qp);
  void keep_only(End& end);
  void idle(End& end);
  void cycle_port(End& end);
  void start_calmly(End& end);
  void fall_silent(const Step& step);

  tester::Bench& bench_;
  Role role_;
  Arena arena_;
  Connector connector_;
  std::vector<std::unique_ptr<End>> ends_;
  End* current_ = nullptr;
  std::map<Qpn, End*> by_peer_qpn_;
  std::size_t most_qps_ = SIZE_MAX;
  std::vector<Choice> refused_;
  std::size_t qps_made_ = 0;
  std::size_t qps_lost_ = 0;
  std::uint16_t operations_ = 0;
  bool has_idled_ = false;
  bool has_cycled_port_ = false;
};

}  // namespace mrc::explorer
