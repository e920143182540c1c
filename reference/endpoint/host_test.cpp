// What a verbs interface needs of the endpoint beyond the protocol.
#include <gtest/gtest.h>

#include "reference/endpoint/testing.hpp"

namespace mrc::endpoint::testing {
namespace {

TEST(Keys, WorkOnlyInTheirDomainAndUntilRemoved) {
  Buffer bytes(8);
  MemoryTable table(Seed{1});
  const MemoryKey key = table.add(bytes, 0, Access::local, Domain{1});
  EXPECT_FALSE(table.find(key, 0, 8, Access::local, Domain{2}));
  EXPECT_TRUE(table.find(key, 0, 8, Access::local, Domain{1}));
  table.remove(key);
  EXPECT_FALSE(table.find(key, 0, 8, Access::local, Domain{1}));
}

TEST(Options, AQpClosedToWritesFailsAndSaysWhy) {
  Network net({});
  net.b.qp().set_options({.remote_write = false});
  net.a.qp().post_send(net.a.write(net.b, 1, 0, 8));
  ASSERT_TRUE(net.run());
  EXPECT_EQ(net.a.qp().poll_completions().at(0).status, Status::remote_access_error);
  EXPECT_EQ(net.b.endpoint.poll_faults().at(net.b.qpn), wire::Syndrome::remote_access);
  EXPECT_TRUE(net.a.endpoint.poll_faults().empty());
}

TEST(Options, TheRequestorsAttributesAndAFixedWindowCanWaitForRts) {
  Network net({.rq_psn = Psn(50)});
  QueuePair& qp = net.a.qp();
  qp.to_reset();
  qp.to_init();
  qp.to_rtr({net.b.endpoint.settings().address, net.b.qpn}, {net.b.endpoint.settings().macs[0]});
  qp.set_options({.fixed_window = 7000});
  EXPECT_THROW(qp.to_rts({.mpr = 0}), Refused);
  qp.to_rts({.sq_psn = Psn(50)});
  EXPECT_EQ(qp.window(), 7000U);

  SendRequest request = net.a.write(net.b, 1, 0, 3000);
  request.immediate = 1;
  net.b.qp().post_receive(2);
  qp.post_send(request);
  ASSERT_TRUE(net.run());
  EXPECT_EQ(net.b.qp().poll_completions().at(0).length, 3000U);
}

TEST(PortStatus, AControllersUpdateCarriesItsMaskAndIsAnswered) {
  Network net({});
  std::uint32_t mask = 0;
  net.fate = [&](Buffer&, const wire::Packet& packet) {
    if (const auto* erth = packet.as<wire::Erth>()) {
      mask = erth->port_status_mask;
    }
    return Network::deliver();
  };
  const Settings& peer = net.b.endpoint.settings();
  net.a.endpoint.post_ev_probe(net.now,
                               {.id = 9, .peer = peer.address, .next_hop = peer.macs[0], .port_status = 6});
  ASSERT_TRUE(net.run());
  EXPECT_EQ(mask, 6U);
  const EvProbeAnswer answer = net.a.endpoint.poll_ev_probe_answers().at(0);
  EXPECT_EQ(answer.id, 9);
  EXPECT_EQ(answer.rtt, Duration(2000));
  EXPECT_FALSE(answer.less_service_time);
}

TEST(BadPaths, AreListedUntilProven) {
  EvSet evs({Path{}, Path{}}, /*min_active=*/1, Seed{1});
  evs.handle_loss(Instant(), EvId{1}, Instant());
  EXPECT_EQ(evs.assumed_bad(), std::vector{EvId{1}});
  evs.handle_proof(EvId{1}, Instant());
  EXPECT_TRUE(evs.assumed_bad().empty());
}

}  // namespace
}  // namespace mrc::endpoint::testing
