// No capture of a legal device gives a FAIL or a WARN, wherever it is taken and whatever it lacks.
#include <gtest/gtest.h>

#include "harness/config/scenario_file.hpp"
#include "harness/tools/check/testing.hpp"
#include "reference/fabric/clos.hpp"
#include "reference/fabric/simulation.hpp"

namespace mrc::check::testing {
namespace {

using namespace std::chrono_literals;
using monitor::Vantage;
using samples::Shots;

/// It starts and ends anywhere, and has each frame with this probability.
Shots thinned(const Shots& shots, double keep, Random& random) {
  const auto third = static_cast<std::uint32_t>(shots.size() / 3 + 1);
  const std::size_t first = random.below(third);
  const std::size_t end = shots.size() - std::min<std::size_t>(random.below(third), shots.size());
  Shots kept;
  for (std::size_t i = first; i < end; ++i) {
    if (random.chance(keep)) {
      kept.push_back(shots[i]);
    }
  }
  return kept;
}

/// `truth` has all that is true of the whole capture. Returns how many requirements that one passed.
std::size_t expect_no_violation(const Shots& shots, Request truth, Random& random) {
  if (random.chance(0.5)) {
    truth.profile.emplace();
  }
  const Analysis whole = check_shots(shots, truth);
  EXPECT_EQ(violations(whole), "");
  EXPECT_EQ(violations(check_shots(thinned(shots, 1, random), truth)), "") << "from the middle";
  EXPECT_EQ(violations(check_files({samples::to_pcapng(shots, {capture::LinkType::ethernet}, 200)}, truth)),
            "")
      << "with a snap length";

  // Two mirror sessions, whose copies of a frame come at slightly different times.
  Shots doubled = shots;
  for (const samples::Shot& shot : shots) {
    doubled.push_back({shot.time + Duration(random.below(3000)), shot.frame});
  }
  std::stable_sort(doubled.begin(), doubled.end(),
                   [](const auto& a, const auto& b) { return a.time < b.time; });
  EXPECT_EQ(violations(check_shots(doubled, truth)), "") << "mirrored twice";

  // Two files whose clocks differ.
  std::array<Shots, 2> halves;
  for (const samples::Shot& shot : shots) {
    const std::uint32_t half = random.below(2);
    halves.at(half).push_back({shot.time + half * 2us, shot.frame});
  }
  EXPECT_EQ(violations(check_files({samples::to_pcapng(halves[0]), samples::to_pcapng(halves[1])}, truth)),
            "")
      << "with a skew";

  truth.complete = false;
  for (const double keep : {0.99, 0.7, 0.2}) {
    EXPECT_EQ(violations(check_shots(thinned(shots, keep, random), truth)), "") << "keeping " << keep;
  }
  return whole.result.count(Verdict::pass);
}

TEST(PropertySweep, NoCaptureOfAnyVariantOnALossyWireFails) {
  std::vector<std::string> models{"reference"};
  std::ranges::transform(devices::all_variants(), std::back_inserter(models),
                         [](const auto& variant) { return model_name(variant); });
  for (std::uint64_t seed = 1; seed <= seeds(); ++seed) {
    for (const std::string& model : models) {
      SCOPED_TRACE(model + ", seed " + std::to_string(seed));
      Random random(derive(Seed{seed}, model));
      const Psn first(0xFFFFFF - random.below(400));
      samples::Exchange exchange(
          model,
          {.pmtu = random.chance(0.5) ? 256U : 1024U,
           .rq_psn = first,
           .sq_psn = first,
           .mpr = static_cast<std::uint8_t>(model.ends_with("-windows") ? 4 : 2),
           .retry = {.timeout = static_cast<std::uint8_t>(model.find("slow") != std::string::npos ? 17 : 8)}},
          random.chance(0.3), Seed{random.next()});
      exchange.impairer = [&](const wire::Packet& /*packet*/, bool /*last_hop*/) {
        return samples::Exchange::Impairment{random.chance(0.015), random.chance(0.03), random.chance(0.05),
                                             Duration(random.below(random.chance(0.02) ? 60'000 : 2000))};
      };
      for (const Duration until : {5s, 10s, 15s}) {
        for (int i = 0; i < 12; ++i) {
          exchange.write(random.below(random.chance(0.3) ? 300 : 9000), random.chance(0.4));
        }
        exchange.run_until(until);
      }
      for (const Vantage vantage : {Vantage::requestor, Vantage::path, Vantage::responder}) {
        SCOPED_TRACE(name(vantage));
        EXPECT_GE(
            expect_no_violation(exchange.seen_at(vantage), {.vantage = vantage, .complete = true}, random),
            15U);
      }
    }
  }
}

TEST(PropertySweep, NoCaptureAtAnyPlaceOfALossyFabricFails) {
  std::vector<devices::Variant> variants{{"reference", "", [](endpoint::Settings& /*settings*/) {}}};
  std::ranges::copy_if(devices::all_variants(), std::back_inserter(variants),
                       [](const auto& variant) { return bool(variant.configure); });
  for (std::uint64_t seed = 1; seed <= seeds(); ++seed) {
    for (const devices::Variant& variant : variants) {
      SCOPED_TRACE(variant.name + ", seed " + std::to_string(seed));
      Random random(derive(Seed{seed}, variant.name));
      constexpr std::array forms{"'ecmp'}", "'structured'}\nqueues.ip_length = 'stale'",
                                 "'srv6'}\nsrv6.srh = 'segments'", "'srv6'}\nsrv6.decapsulate = true"};
      fabric::Scenario scenario =
          config::parse_scenario(R"(schema = "mrc-scenario/1"
workloads = [{pattern = "incast", from = "1-5", to = 0, bytes = 150_001, message_bytes = 20_001},
             {pattern = "ring_all_reduce", hosts = [0, 2, 4], bytes = 60_000}]
faults = [{action = "drop", where = ["spine0", "spine1"], probability = 0.01},
          {action = "delay", where = "spine1", probability = 0.05, delay_us = 25},
          {action = "fail", where = "plane1/spine0", from_us = 10, until_us = 80}]
endpoint.pmtu = 1024
topology = {planes = 2, leaves = 3, spines = 2, hosts_per_leaf = 2, forwarding = )" +
                                     std::string(forms.at(random.below(forms.size()))),
                                 "s", UINT64_MAX);
      variant.configure(scenario.endpoint);
      fabric::Scenario& s = scenario;
      s.connection.mpr = s.connection.mpr_dest = s.endpoint.max_mpr;
      s.connection.max_wimm = s.connection.max_wimm_dest = s.endpoint.max_wimm;
      s.connection.peer_trim_nack = s.endpoint.trim_nack;
      s.connection.dynamic_mpr = s.endpoint.dynamic_mpr;
      s.connection.peer_service_time = s.endpoint.service_time;
      // Every NACK of an incast counts against a QP's one counter.
      if (s.endpoint.qp_retry_counter) {
        s.connection.retry.exponential = RetryPolicy::forever;
      }
      s.workloads.resize(s.endpoint.max_wimm > 0 ? 2 : 1);

      // At a host, on one cable, at one switch, and on every cable at once.
      const std::array<fabric::Place, 5> places{
          {{.host = 0}, {.host = 2}, {.plane = 0, .leaf = 1, .spine = 1}, {.plane = 1, .spine = 0}, {}}};
      std::array<Shots, places.size()> captures;
      const auto see = [&](Instant time, const fabric::Place& cable, bool /*upward*/, Bytes frame) {
        for (std::size_t i = 0; i < places.size(); ++i) {
          if (places.at(i).covers(cable)) {
            captures.at(i).push_back({time, Buffer(frame.begin(), frame.end())});
          }
        }
      };
      ASSERT_TRUE(simulate(scenario, Seed{random.next()}, {.tap = fabric::Tap{{}, see}}).all_intact());
      for (std::size_t i = 0; i < places.size(); ++i) {
        SCOPED_TRACE(to_string(places.at(i)));
        const std::optional<std::uint32_t> host = places.at(i).host;
        const Request truth{
            .at = host ? std::optional(address_of(scenario.topology, fabric::HostId{*host})) : std::nullopt,
            .complete = host.has_value()};
        EXPECT_GE(expect_no_violation(captures.at(i), truth, random), host ? 15U : 0U);
      }
    }
  }
}

}  // namespace
}  // namespace mrc::check::testing
