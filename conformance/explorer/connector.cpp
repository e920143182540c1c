#include "conformance/explorer/connector.hpp"

#include "conformance/tester/peer.hpp"

namespace mrc::explorer {

using tester::Capability;
using tester::Encapsulation;

bool is_possible(const tester::Bench& bench, Choice choice) {
  const tester::DeviceInfo& device = bench.device();
  const auto runs_over = [&](Encapsulation form) {
    return std::ranges::count(bench.encapsulations(), form) != 0 && !bench.facts().blocked.contains(form);
  };
  const bool has_lists = bench.can_use(Capability::explicit_ev);
  const bool has_retries = !bench.api_lacks(tester::retry_counts);
  if (choice.dimension == DimensionId("pmtu").index) {
    return (256U << choice.value) <= bench.profile().pmtu;
  }
  struct Need {
    Choice choice;
    bool is_met;
  };
  const auto needs = std::to_array<Need>({
      {"retry=timer", has_retries},
      {"retry=few", has_retries},
      {"retry=many", has_retries},
      {"trim_nack=off", !bench.api_lacks(tester::capability_flags)},
      {"dynamic_mpr=on", bench.can_use(Capability::dynamic_mpr)},
      {"service_time=on", bench.can_use(Capability::service_time)},
      {"evs=ports", has_lists},
      {"evs=own", has_lists},
      {"evs=one", has_lists},
      {"evs=two", has_lists},
      {"evs=generated", bench.can_use(Capability::generated_ev)},
      {"evs=structured",
       has_lists && bench.can_use(Capability::structured_ev) && !bench.addressing().tester.is_v4()},
      {"evs=srv6", runs_over(Encapsulation::srv6)},
      {"evs=srv6_srh", runs_over(Encapsulation::srv6_srh)},
      {"outer=removed", runs_over(Encapsulation::srv6) || runs_over(Encapsulation::srv6_srh)},
      {"cc=steady", bench.can_use(Capability::nscc)},
      {"plane=other", bench.planes() > 1},
      {"member=limited", (bench.profile().p_key & 0x8000U) != 0},
      {"fault=gone_key", device.has(Capability::deregister)},
      {"fault=other_domain", device.has(Capability::other_domain)},
      {"fault=qp_access", device.has(Capability::qp_access)},
      {"call=deny", has_lists},
      {"call=allow", has_lists},
      {"call=ev_state", has_lists},
      {"call=ev_probe", bench.can_use(Capability::ev_probe)},
      {"call=not_a_write", device.controller.has_value()},
      {"call=churn", device.has(Capability::deregister)},
      {"call=to_error", device.has(Capability::qp_error)},
      {"call=port", bench.can_use(Capability::port_control) && bench.planes() > 1},
  });
  return std::ranges::none_of(needs, [&](const Need& need) { return need.choice == choice && !need.is_met; });
}

/// Each is used once, so that a late frame finds no other QP.
Qpn Connector::draw_peer_qpn(const Step& step, Qpn own) {
  Random& random = bench_.random();
  const std::uint32_t high_byte = (1 + random.below(0xFE)) << 16U;
  auto number = pick<std::uint32_t>(step, "peer_qpn",
                                    {high_byte | random.below(0x10000), 3, 0xFF'FFFE,
                                     high_byte | wire::pdcid(last_peer_qpn_), high_byte | wire::pdcid(own)});
  while (!peer_qpns_.insert(Qpn{number}).second) {
    number = has(step, "peer_qpn=low") ? number + 1 : number - 1;
  }
  return last_peer_qpn_ = Qpn{number};
}

std::optional<EvProfile> Connector::profile_for(const Step& step, Encapsulation form) {
  if (form == Encapsulation::ip && has(step, "evs=default")) {
    return std::nullopt;
  }
  const EvFormat format =
      form == Encapsulation::ip && has(step, "evs=structured") ? EvFormat::structured : format_of(form);
  if (form == Encapsulation::ip && has(step, "evs=generated")) {
    return tester::generating(format);
  }
  const EvProfile fresh = tester::listed_evs(format, bench_.planes(), bench_.random());
  EvProfile profile = has(step, "evs=own") ? fresh : profiles_.try_emplace(format, fresh).first->second;
  if (has(step, "evs=one") || has(step, "evs=two")) {
    std::erase_if(profile.evs, [](const Ev& ev) { return ev.plane != Plane{}; });
    profile.count = has(step, "evs=one") || profile.evs.size() == 1 ? 1 : 2;
    profile.evs.resize(profile.count);
  }
  return profile;
}

RetryPolicy Connector::retry_for_silence(const Step& step) const {
  const int timeout = bench_.profile().timing.ack_timeout + pick(step, "timeout", {-1, 0, 2});
  return {
      .timeout = has(step, "silence=parked") ? RetryPolicy::max_timeout : static_cast<std::uint8_t>(timeout),
      .linear = pick<std::uint8_t>(step, "linear", {RetryPolicy::max_linear, 2, 0}),
      .exponential = pick<std::uint8_t>(step, "limit", {16, RetryPolicy::forever})};
}

Qp Connector::connect(Step step, const tester::CreateQp& call) {
  // They all fit the smallest window, and each queue.
  constexpr std::uint16_t most_immediates = 100;
  for (std::size_t of = 0; of < dimensions.size(); ++of) {
    step.choices[of] =
        step.choices[of] == 0 || is_possible(bench_, {of, step.choices[of]}) ? step.choices[of] : 0;
  }
  const tester::DeviceInfo& device = bench_.device();
  Random& random = bench_.random();
  const auto mpr = [&](DimensionId dimension) {
    return device.mpr(pick<std::uint8_t>(step, dimension, {1, 2, device.rank_of_mpr(8), UINT8_MAX}));
  };
  const auto wimm = [&](std::uint16_t offered) {
    return std::min(offered, pick<std::uint16_t>(step, "immediates", {most_immediates, 1, 2, 0}));
  };
  const Psn before = Psn(0) - (1 + random.below(40));
  const Psn first = last_first_psn_ =
      pick(step, "first_psn",
           {bench_.facts().first_psn.value_or(tester::random_first_psn(random)), Psn(0), before,
            before + Psn::modulus / 2, last_first_psn_});
  const Encapsulation usual = bench_.encapsulation();
  const Encapsulation form =
      pick(step, "evs", {usual, usual, usual, Encapsulation::srv6, Encapsulation::srv6_srh, usual});

  const Qpn qpn = bench_.create_qp(call);
  const Connection connection{
      .peer_address = bench_.addressing().tester,
      .peer_qpn = draw_peer_qpn(step, qpn),
      .pmtu = 256U << step.choices[DimensionId("pmtu").index],
      .rq_psn = first,
      .sq_psn = first + (has(step, "first_psn=any") ? 0x40'0000 : 0),
      .mpr = mpr("peer_window"),
      .mpr_dest = mpr("window"),
      .max_wimm = wimm(device.max_wimm),
      .max_wimm_dest = wimm(device.max_wimm_dest),
      .retry = step.action == Action::silence
                   ? retry_for_silence(step)
                   : pick<RetryPolicy>(step, "retry",
                                       {bench_.retry_for_signals(),
                                        {.timeout = bench_.profile().timing.ack_timeout,
                                         .exponential = RetryPolicy::forever},
                                        {.linear = 2, .exponential = 1},
                                        {.exponential = RetryPolicy::forever - 1}}),
      .peer_trim_nack = has(step, "trim_nack=on"),
      .peer_service_time = has(step, "service_time=on"),
      .dynamic_mpr = has(step, "dynamic_mpr=on"),
      .ev_profile = profile_for(step, form),
      .nscc = has(step, "cc=steady") ? steady_ : std::nullopt};
  try {
    bench_.agent().call(tester::ConnectQp{qpn, connection});
  } catch (const Refused&) {
    bench_.agent().call(tester::DestroyQp{qpn});
    throw;
  }
  return {bench_, arena_, qpn, connection, form, step};
}

}  // namespace mrc::explorer
