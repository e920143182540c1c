#include "conformance/explorer/walk.hpp"

namespace mrc::explorer {

Walk::Walk(tester::Bench& bench, Role role, const std::optional<NsccConfig>& steady)
    : bench_(bench), role_(role), arena_(bench), connector_(bench, arena_, steady) {
  bench.add_listener(*this);
}

void Walk::handle(const tester::Record& record) {
  if (record.as<wire::Erth>() != nullptr) {
    bench_.send(make_response(bench_, record, record.plane, /*reports_service_time=*/false), record.plane);
  } else if (const auto end = by_peer_qpn_.find(record.bth().dqp);
             end != by_peer_qpn_.end() && is_request(record.opcode)) {
    end->second->receiver.handle(record);
  }
}

State Walk::state(Role role) const {
  return role == Role::responder ? current_->sender.state() : current_->receiver.state();
}

std::size_t Walk::backlog(Role role) const {
  return role == Role::responder ? current_->sender.waiting()
                                 : static_cast<std::size_t>(current_->receiver.missing());
}

/// The limits of profiles and of QPs are the vendor's, so a refusal leads to a plainer QP, and then to fewer.
void Walk::open(const Step& step, const tester::CreateQp& call) {
  try {
    current_ = ends_.emplace_back(std::make_unique<End>(connector_.connect(step, call))).get();
    current_->has_own_evs = has(step, "evs=own") && current_->qp.connection.ev_profile;
    by_peer_qpn_[current_->qp.connection.peer_qpn] = current_;
    ++qps_made_;
  } catch (const Refused&) {
    for (const DimensionId costly :
         {DimensionId("evs"), DimensionId("cc"), DimensionId("window"), DimensionId("peer_window")}) {
      if (const std::uint8_t value = step.choices[costly.index]; value != 0) {
        refused_.emplace_back(costly.index, value);
        open(with(step, {costly.index, 0}), call);
        return;
      }
    }
    if (step.action == Action::open && step != Step{Action::open}) {
      open({Action::open}, call);
    } else if (ends_.empty()) {
      throw;
    } else {
      most_qps_ = ends_.size();
      close(*ends_.front());
      open(step, call);
    }
  }
}

void Walk::close(End& end) {
  bench_.agent().call(tester::DestroyQp{end.qp.qpn});
  end.sender.send_in_vain();
  by_peer_qpn_.erase(end.qp.connection.peer_qpn);
  end.sender.remove_keys();
  current_ = current_ == &end ? nullptr : current_;
  std::erase_if(ends_, [&](const std::unique_ptr<End>& each) { return each.get() == &end; });
}

/// A QP that must fail is given its time to, and then shown to be dead.
void Walk::see_off(End& end) {
  const Qp& qp = end.qp;
  const auto await_failure = [&] {
    const auto is_done = [&] { return !qp.model().owed().completions && !qp.model().owed().error_state; };
    const auto look = [&] {
      qp.poll();
      qp.query();
    };
    const bool has_failed = qp.await(is_done, look, bench_.profile().timing.reply);
    if (!has_failed) {
      bench_.monitor().give_up(qp.qpn, monitor::Vantage::responder, bench_.now());
    }
    return has_failed && qp.model().context.is_in_error && !qp.model().context.is_spoiled;
  };
  if (qp.model().is_over() && await_failure()) {
    end.sender.send_in_vain();
    try {
      end.sender.post_receive();
      end.receiver.post(arena_.source(8));
    } catch (const Refused&) {
      // Verbs may refuse work for a QP in ERROR.
    }
    bench_.pause(qp.moment());
    await_failure();
  } else {
    ++qps_lost_;
  }
  end.sender.show_memory();
  close(end);
}

void Walk::guard(End& end, const std::function<void()>& body) {
  try {
    end.qp.expect_alive();
    body();
    end.qp.expect_alive();
  } catch (const QpOver&) {
    see_off(end);
  } catch (const Refused&) {
    // The QP may have failed since it was last polled. The monitor then judges whether it had a cause.
    end.qp.poll();
    end.qp.query();
    if (!end.qp.model().context.is_in_error) {
      throw;
    }
    see_off(end);
  }
}

void Walk::drain_all() {
  std::vector<End*> all(ends_.size());
  std::ranges::transform(ends_, all.begin(), &std::unique_ptr<End>::get);
  for (End* end : all) {
    guard(*end, [&] {
      end->receiver.drain();
      end->sender.drain();
    });
  }
}

void Walk::take(const Step& step) {
  if (arena_.is_nearly_full()) {
    drain_all();
    arena_.rewind();
  }
  if (step.action == Action::operation) {
    operate(step);
    return;
  }
  if (step.action == Action::silence) {
    fall_silent(step);
    return;
  }
  if (step.action == Action::select) {
    current_ = ends_.empty() ? nullptr : ends_[step.amount % ends_.size()].get();
    return;
  }
  // The trace starts again under these steps, so no other QP may point into it.
  while (step.action == Action::volume && ends_.size() > (current_ != nullptr ? 1 : 0)) {
    close(ends_.front().get() == current_ ? *ends_.back() : *ends_.front());
  }
  const Role role = has(step, "role=requestor") ? Role::requestor : role_;
  const bool lacks_rights =
      role == Role::responder && has(step, "fault=qp_access") && is_possible(bench_, "fault=qp_access");
  if (lacks_rights && current_ != nullptr) {
    close(*current_);
  }
  if (step.action == Action::open || (current_ == nullptr && step.action != Action::close)) {
    open(step.action == Action::open ? step : Step{Action::open}, {.no_remote_write = lacks_rights});
  }
  if (has(step, "start=calm")) {
    guard(*current_, [&] { start_calmly(*current_); });
  }
  if (current_ == nullptr || step.action == Action::open) {
    return;
  }

  End& end = *current_;
  ++end.steps;
  guard(end, [&] {
    if (step.action == Action::control) {
      control(end, step);
    } else if (step.action == Action::volume) {
      end.receiver.drain();
      end.receiver.forget();
    } else if (step.action == Action::close && has(step, "end=drained")) {
      end.receiver.drain();
      end.sender.drain();
    }
    if (step.action != Action::control && step.action != Action::close) {
      role == Role::responder ? end.sender.take(step) : end.receiver.take(step);
    }
  });
  if (step.action == Action::close && current_ != nullptr) {
    close(end);
  }
}

void Walk::finish() {
  drain_all();
  bench_.settle();
  arena_.show_all();
}

}  // namespace mrc::explorer
