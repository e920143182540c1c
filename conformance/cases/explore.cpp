// The explorer's cases (docs/explorer.md). Each is a theme; the monitor does the judging.
#include "conformance/cases/prelude.hpp"
#include "conformance/explorer/explorer.hpp"
#include "conformance/explorer/switch_walk.hpp"
#include "conformance/monitor/host/host_monitor.hpp"

namespace mrc::cases {
namespace {

using explorer::Role;
using explorer::Theme;

void explore(Bench& bench, const Theme& theme) {
  explorer::explore(bench, theme, steady_nscc(bench, 64 * 1024));
}

/// The steps of `random_sequence()`, each on `qps` QPs in turn, which start with the same PSNs so that any
/// state that they share shows.
void mix(Bench& bench, Role role, std::string_view options, std::uint32_t qps) {
  using explorer::Action;
  const Seed seed{bench.random().next()};
  if (bench.sequence().empty()) {
    bench.sequence() = explorer::random_sequence(seed);
  }
  const std::string first_psn = bench.random().chance(0.5) ? ":first_psn=wrap" : "";
  Sequence steps = explorer::parse_steps(fmt::format("q{}{}", options, first_psn));
  for (std::uint32_t qp = 1; qp < qps; ++qp) {
    steps.push_back(explorer::parse_steps(fmt::format("q{}:first_psn=same", options)).front());
  }
  for (const Step& step : bench.sequence()) {
    for (std::uint32_t qp = 0; qp < qps; ++qp) {
      steps.insert(steps.end(), {{Action::select, qp}, step});
    }
  }
  explorer::follow(bench, role, steps, steady_nscc(bench));
}

void random_responder(Bench& bench) {
  mix(bench, Role::responder, "", 2);
  bench.credit({"MRC-6.3-1"});
}

void random_requestor(Bench& bench) {
  mix(bench, Role::requestor, ":retry=timer:cc=steady", 1);
  bench.credit({"MRC-6.2.1-1"});
}

void credit_if(Bench& bench, bool applies, RequirementId requirement, std::string_view lack) {
  applies ? bench.credit({requirement})
          : bench.inapplicable(requirement, fmt::format("The device or its agent lacks {}", lack));
}

void responder_fields(Bench& bench) {
  explore(bench, {.role = Role::responder,
                  .weights = "w14 i10 s22 c8 l4 t8 o6 d6 p4 a2 b3 e1 n1 f1",
                  .lifetime = 150,
                  .oddity = 0.35,
                  .shuns = "start=calm",
                  .scenes = "bfn",
                  .steps = 5000});
  bench.credit({"MRC-6.3.5-6", "MRC-7.5.2.3-4", "MRC-7.5.5.3-3"});
  credit_if(bench, bench.device().max_wimm_dest > 0, "MRC-6.3.2-4", "WriteIMMs");
}

void requestor_fields(Bench& bench) {
  explore(bench, {.role = Role::requestor,
                  .weights = "w14 i10 s26 c8 l3 t8 o6 d6 p3 a2 b2 n1 f1",
                  .lifetime = 120,
                  .oddity = 0.35,
                  .scenes = "bfn",
                  .steps = 4000});
  bench.credit({"MRC-6.2.4-3", "MRC-6.2.4-5"});
  credit_if(bench, bench.device().max_wimm > 0 && bench.device().controller, "MRC-6.2.2.1-5",
            "solicited WriteIMMs");
  credit_if(bench, bench.monitor().has_exercised("MRC-9.3.5-4"), "MRC-9.3.5-4",
            "SRv6, or a bare cable to the tester");
}

void responder_lifetime(Bench& bench) {
  explore(bench, {.role = Role::responder,
                  .weights = "w10 i14 s20 c6 l5 t10 o8 d8 p3 b2 n1",
                  .lifetime = 4000,
                  .refrain = 40,
                  .oddity = 0.15,
                  .shuns = "start=calm",
                  .steps = 10'000,
                  .wraps = true});
  bench.credit({"MRC-6.3.1-3"});
}

void requestor_lifetime(Bench& bench) {
  explore(bench, {.role = Role::requestor,
                  .weights = "w12 i12 s24 c6 l4 t10 o8 d8 p2 b1 n1",
                  .lifetime = 3000,
                  .refrain = 40,
                  .oddity = 0.2,
                  .favours = "evs=ports",
                  .shuns = "retry=few retry=many",
                  .steps = 10'000,
                  .wraps = true});
  bench.credit({"MRC-8.3-2"});
}

void many_qps(Bench& bench) {
  explore(bench, {.weights = "w28 i24 s50 c8 l8 t10 o12 d6 p4 b2 n1",
                  .qps = 70,
                  .lifetime = 150,
                  .oddity = 0.15,
                  .shuns = "window=most peer_window=most evs=own start=calm",
                  .steps = 5000});
  bench.credit({"MRC-6.3-1"});
}

void control_plane(Bench& bench) {
  explore(bench, {.weights = "w12 i10 s22 c2 l4 t4 o4 d2 p2 m8 e4 x2 f4",
                  .qps = 2,
                  .lifetime = 60,
                  .oddity = 0.2,
                  .favours = "evs=own",
                  .scenes = "efm",
                  .steps = 2000});
  bench.credit({"MRC-6.2.4-6", "MRC-6.3.5-7", "MRC-7.3-4"});
  const DeviceInfo& device = bench.device();
  credit_if(bench,
            device.has(Capability::deregister) || device.has(Capability::other_domain) ||
                device.has(Capability::qp_access),
            "MRC-6.3.5-8", "the capabilities deregister, other_domain and qp_access");
  credit_if(bench, device.has(Capability::events), "MRC-6.3.5-9", "the capability events");
}

void signals(Bench& bench) {
  explore(bench, {.weights = "w12 i8 s24 c8 l8 t8 o8 d6 p2 f1",
                  .lifetime = 100,
                  .oddity = 0.1,
                  .favours = "wait=yes ar=clear reply=ack_first retry=timer fatal=overtaken",
                  .scenes = "f",
                  .steps = 3000});
  credit_if(bench, bench.monitor().has_exercised("MRC-6.2.4-4"), "MRC-6.2.4-4",
            "a way to have two requests open at once");
}

void timers(Bench& bench) {
  if (bench.api_lacks(retry_counts)) {
    throw Stop(Verdict::not_applicable, "The device's API cannot set retry counts");
  }
  explore(bench, {.role = Role::requestor,
                  .weights = "z1",
                  .oddity = 0.6,
                  .shuns = "start=calm",
                  .scenes = "z",
                  .steps = 30});
  credit_if(bench, bench.monitor().has_exercised("MRC-7.4.1-1"), "MRC-7.4.1-1",
            "an EV that stays active through timeouts");
}

Case exploring(std::string_view id, std::string_view summary, std::vector<RequirementId> covers,
               void (*run)(Bench&)) {
  return {id, summary, std::move(covers), run, {}, Runs::exploring};
}

}  // namespace

std::vector<Case> explored_endpoints() {
  return {
      {"responder.random",
       "Memory, completions and replies stay right through a long mix of loss, trims, duplicates and "
       "disorder.",
       {"MRC-6.3-1"},
       random_responder,
       {},
       Runs::on_sequence},
      {"requestor.random",
       "Every request is sent intact and completes in order, through a long mix of loss, trims, duplicates "
       "and disorder.",
       {"MRC-6.2.1-1"},
       random_requestor,
       {},
       Runs::on_sequence},
      exploring("explore.responder-fields",
                "A responder meets the boundary values of every free field in pairs, and every fault.",
                {"MRC-6.3.2-4", "MRC-6.3.5-6", "MRC-7.5.2.3-4", "MRC-7.5.5.3-3"}, responder_fields),
      exploring("explore.requestor-fields",
                "A requestor meets the boundary values of every free field in pairs, and every fault.",
                {"MRC-6.2.2.1-5", "MRC-6.2.4-3", "MRC-6.2.4-5", "MRC-9.3.5-4"}, requestor_fields),
      exploring("explore.responder-lifetime",
                "A responder meets each impairment more often than its resources are large.", {"MRC-6.3.1-3"},
                responder_lifetime),
      exploring("explore.requestor-lifetime",
                "A requestor meets each impairment more often than its resources are large.", {"MRC-8.3-2"},
                requestor_lifetime),
      exploring("explore.many-qps", "Up to 70 QPs send and receive at once, with full windows and queues.",
                {"MRC-6.3-1"}, many_qps),
      exploring("explore.control-plane",
                "QPs, keys, EVs and ports come and go while packets are in flight or missing.",
                {"MRC-6.2.4-6", "MRC-6.3.5-7", "MRC-6.3.5-8", "MRC-6.3.5-9", "MRC-7.3-4"}, control_plane),
      exploring("explore.signals",
                "Each trigger, reply and timer is at times the only evidence that there is.", {"MRC-6.2.4-4"},
                signals),
      exploring("explore.timers",
                "A packet gets no reply, under each retry policy, after NACKs and beside inbound writes.",
                {"MRC-7.4.1-1"}, timers),
  };
}

std::vector<Case> explored_switches() {
  return {
      {"explore.switch-fields",
       "A switch forwards packets of every kind, with the boundary values of their free fields in pairs.",
       {"MRC-7.5.5.1-3", "MRC-7.5.5.1-4"},
       explorer::explore_fields,
       {},
       Runs::exploring},
      {"explore.switch-lifetime",
       "A queue takes as much as at first after it has trimmed more than it holds.",
       {"UET-4.1-1"},
       explorer::explore_lifetime,
       "The queue's size, without a hook that blocks it.",
       Runs::exploring},
  };
}

}  // namespace mrc::cases
