// Endpoint operations, and calls on the host while packets are in flight or missing.
#include "conformance/explorer/walk.hpp"
#include "reference/wire/encode.hpp"

namespace mrc::explorer {
namespace {

/// Few, so that each is denied and allowed many times.
constexpr std::uint32_t deniable_evs = tester::profile_size / 4;

}  // namespace

void Walk::operate(const Step& step) {
  const wire::Codepoints& points = bench_.profile().codepoints;
  const auto plane = static_cast<Plane>(has(step, "plane=other") ? bench_.planes() - 1 : 0);
  const bool is_response = has(step, "op=response");
  // An EV probe may be in any class (7.4.7), and all else is in the control class.
  const Dscp dscp =
      has(step, "op=ev_probe")
          ? pick(step, "class", {points.control, points.no_trim, points.trimmable, points.control})
          : points.control;
  wire::Packet packet =
      bench_.packet(is_response ? wire::Opcode::endpoint_response : wire::Opcode::endpoint_request, dscp,
                    wire::endpoint_qpn, plane);
  set_path(packet, step);
  const auto any = static_cast<std::uint16_t>(++operations_ * 0x9E37U);
  packet.bth.tver = has(step, "op=tver") ? static_cast<std::uint8_t>(1U << bench_.random().below(4)) : 0;
  packet.bth.psn = Psn(has(step, "op=icrc") || has(step, "op=tver")
                           ? any
                           : pick<std::uint16_t>(step, "id", {any, 0, 0x8000, 0xFFFF}));
  const std::optional<wire::Tseth> stamp = timestamp_of(step, bench_.random());
  if (is_response) {
    packet.body = wire::Eeth{.is_short = bench_.facts().readings[OpenPoint::eeth_size] == Reading::eeth_32};
  } else {
    const bool is_probe = has(step, "op=ev_probe");
    packet.body = wire::Erth{
        .op = is_probe ? wire::EndpointOp::ev_probe : wire::EndpointOp::port_status,
        .vendor_info = has(step, "id=any") ? std::uint8_t{0} : static_cast<std::uint8_t>(operations_),
        .port_status_mask = is_probe ? 0 : bench_.all_planes_mask(),
        .tx_timestamp = stamp ? stamp->tx_timestamp : std::uint16_t{0},
        .tsr = stamp && stamp->tsr,
        .ftype = stamp ? wire::ftype_timestamp : std::uint8_t{0}};
  }
  bench_.send(has(step, "op=icrc") ? with_wrong_icrc(packet, bench_.random()) : encode(packet), plane);
  if (!bench_.wait_until([&] { return !bench_.monitor().owes_response(); })) {
    bench_.monitor().give_up_on_response();
    ++qps_lost_;
  }
}

void Walk::write_to_unconnected() {
  const Qpn qpn = bench_.create_qp();
  wire::Packet write = bench_.packet(wire::Opcode::write_only, bench_.profile().codepoints.trimmable, qpn);
  write.bth.a = true;
  set_write(write, wire::Opcode::write_only,
            {.meth = {.msn = bench_.first_msn()},
             .reth = {arena_.take(8), arena_.r_key(), 8},
             .payload = arena_.payload(8)});
  bench_.send(write);
  bench_.settle();
  bench_.agent().call(tester::DestroyQp{qpn});
}

void Walk::post_in_vain(End& end, const Step& step) {
  using enum tester::Operation;
  end.receiver.drain();
  SendRequest request = arena_.source(8);
  const bool is_write = has(step, "call=bad_l_key");
  request.l_key = MemoryKey{raw(request.l_key) ^ (is_write ? 0x4000'0001U : 0)};
  try {
    end.receiver.post(request,
                      is_write ? write : std::array{send, read, compare_swap}.at(bench_.random().below(3)));
  } catch (const Refused&) {
    bench_.check(is_write ? RequirementId("MRC-6.2.4-6") : RequirementId("MRC-10.2.1-1"), /*holds=*/true, {});
  }
}

void Walk::deny(End& end, std::uint32_t place) {
  if (!end.has_own_evs) {
    return;
  }
  const Ev ev = end.qp.connection.ev_profile->evs.at(place);
  try {
    if (std::ranges::count(end.denied, ev) == 0) {
      for (const bool denied : {true, false, true}) {
        bench_.agent().call(tester::SetEv{end.qp.qpn, ev, denied});
      }
      end.denied.push_back(ev);
      bench_.pause(2 * bench_.profile().timing.settle);
    }
  } catch (const Refused&) {
    refuse("call=deny");
  }
}

/// A retransmission draws its EV in another way than a new packet.
void Walk::resend_many(End& end) {
  constexpr std::uint32_t packets = 2 * tester::profile_size;
  end.receiver.take({Action::write, packets * end.qp.connection.pmtu});
  for (std::uint32_t left = packets; left > 0; --left) {
    end.receiver.take(with({Action::trim}, "reason=last_hop"));
  }
}

/// QPs that share a profile may share the states of its EVs, so only a QP with its own is asked.
void Walk::show_ev_states(const Qp& qp) try {
  for (const Ev& ev : current_->has_own_evs ? qp.connection.ev_profile->evs : std::vector<Ev>()) {
    bench_.agent().call(tester::QueryEv{qp.qpn, ev});
  }
} catch (const Refused&) {
  refuse("call=ev_state");
}

/// What a QP does before anything has gone wrong.
void Walk::start_calmly(End& end) {
  end.receiver.take({Action::write,
                     std::min(monitor::PathModel::telling * end.qp.connection.pmtu, Arena::longest_message)});
  end.receiver.drain_in_order();
  show_ev_states(end.qp);
}

void Walk::fall_silent(const Step& step) {
  const End* before = current_;
  open(with(step, "evs=own"));
  End& end = *current_;
  guard(end, [&] {
    end.receiver.fall_silent(step, [&] {
      if (has(step, "silence=inbound")) {
        end.sender.take({Action::write, 8});
        end.sender.drain();
      }
    });
  });
  if (current_ != nullptr) {
    close(end);
  }
  const auto found = std::ranges::find(ends_, before, &std::unique_ptr<End>::get);
  current_ = found != ends_.end() ? found->get() : nullptr;
}

void Walk::keep_only(End& end) {
  end.receiver.drain();
  while (ends_.size() > 1) {
    close(ends_.front().get() == &end ? *ends_.back() : *ends_.front());
  }
}

/// What a QP knows must not age out. It takes time, so it is done once.
void Walk::idle(End& end) {
  if (std::exchange(has_idled_, true)) {
    return;
  }
  keep_only(end);
  end.sender.take({Action::write, 8});
  end.sender.drain();
  bench_.pause(bench_.profile().timing.reply);
  end.sender.take(with({Action::duplicate}, "wait=yes"));
  end.receiver.take({Action::write, 8});
  end.receiver.drain();
}

/// A port can take long to come back, so this is done once. The QPs that have lived through it owe no
/// answers.
void Walk::cycle_port(End& end) {
  if (std::exchange(has_cycled_port_, true)) {
    return;
  }
  keep_only(end);
  const auto transfer = [&] {
    end.receiver.take({Action::write, 3 * tester::profile_size * end.qp.connection.pmtu});
    end.receiver.drain();
  };
  for (std::uint32_t place = 0; place < deniable_evs; ++place) {
    deny(end, place);
  }
  bench_.set_last_port(/*enabled=*/false);
  try {
    transfer();
  } catch (const QpOver&) {
    bench_.set_last_port(/*enabled=*/true);
    throw;
  }
  bench_.set_last_port(/*enabled=*/true);
  transfer();
  show_ev_states(end.qp);
  throw QpOver();
}

void Walk::control(End& end, const Step& step) {
  const Qp& qp = end.qp;
  if (!is_possible(bench_, {DimensionId("call").index, step.choices[DimensionId("call").index]})) {
    return;
  }
  if (has(step, "call=deny")) {
    deny(end, bench_.random().below(deniable_evs));
    resend_many(end);
  } else if (has(step, "call=allow") && !end.denied.empty()) {
    bench_.agent().call(tester::SetEv{qp.qpn, end.denied.back(), /*denied=*/false});
    end.denied.pop_back();
  } else if (has(step, "call=churn")) {
    if (const auto keys = arena_.add_key({{arena_.take(64), 64}, /*remote_write=*/true})) {
      arena_.remove_key(*keys);
    }
  } else if (has(step, "call=unconnected")) {
    write_to_unconnected();
  } else if (has(step, "call=to_error")) {
    bench_.agent().call(tester::FailQp{qp.qpn});
  } else if (has(step, "call=bad_l_key") || has(step, "call=not_a_write")) {
    post_in_vain(end, step);
  } else if (has(step, "call=ev_state")) {
    show_ev_states(qp);
  } else if (has(step, "call=ev_probe")) {
    const Ev ev = tester::listed_evs(EvFormat::udp_port, bench_.planes(), bench_.random()).evs.back();
    try {
      bench_.agent().call(tester::PostEvProbe{bench_.addressing().tester, EvFormat::udp_port, ev});
    } catch (const Refused&) {
      refuse("call=ev_probe");
    }
  } else if (has(step, "call=idle")) {
    idle(end);
  } else if (has(step, "call=port")) {
    cycle_port(end);
  }
}

}  // namespace mrc::explorer
