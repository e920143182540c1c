// That each rule can fail is shown by the mutants (harness/tools/run/selftest_test.cpp). These are the edges.
#include <gtest/gtest.h>

#include "conformance/monitor/monitor.hpp"

#include "reference/wire/encode.hpp"
#include "reference/wire/trim.hpp"

namespace mrc::monitor {
namespace {

constexpr wire::Codepoints codepoints;

Ledger judge(const Buffer& frame) {
  Monitor monitor({.codepoints = codepoints, .active = true});
  ObservedPacket seen{.origin = {FrameNumber{7}}, .parsed = *wire::parse(frame, codepoints)};
  seen.trimmed = seen.parsed.is_trimmed();
  monitor.handle(seen);
  Ledger ledger;
  for (const RuleResult& rule_result : monitor.finish()) {
    enter(rule_result, ledger);
  }
  return ledger;
}

Ledger judge(const wire::Packet& packet) {
  return judge(encode(packet));
}

wire::Packet ack(wire::Syndrome syndrome) {
  wire::Packet packet;
  packet.ip.dscp = codepoints.control;
  packet.bth.opcode = wire::Opcode::ack;
  packet.body = wire::Aeth{syndrome};
  return packet;
}

wire::Packet write(Dscp dscp, bool rtx) {
  wire::Packet packet;
  packet.ip.dscp = dscp;
  packet.bth.rtx = rtx;
  set_write(packet, wire::Opcode::write_only, {});
  return packet;
}

TEST(Rules, AViolationNamesItsFrame) {
  const Ledger ledger = judge(ack(wire::Syndrome{0}));
  ASSERT_EQ(ledger.findings().size(), 1U);
  EXPECT_EQ(ledger.findings()[0].requirement->id, "MRC-6.4-1");
  EXPECT_EQ(ledger.findings()[0].claim.frame, FrameNumber{7});
}

TEST(Rules, ARuleThatMetNothingPassesNothing) {
  EXPECT_EQ(judge(ack(wire::Syndrome::remote_access)).verdict("MRC-6.4-1"), Verdict::not_tested);
}

TEST(Rules, ARuleForPartOfARequirementNeverPassesIt) {
  EXPECT_EQ(judge(ack(wire::Syndrome::ack)).verdict("MRC-6.3.5-5"), Verdict::not_tested);
  EXPECT_EQ(judge(ack(wire::Syndrome::sequence_error)).verdict("MRC-6.3.5-5"), Verdict::fail);
}

TEST(Rules, OnlyARetransmissionMayUseTheRetransmissionCodepoint) {
  EXPECT_EQ(judge(write(codepoints.trimmable_retx, true)).verdict("MRC-7.5.5.1-2"), Verdict::pass);
  EXPECT_EQ(judge(write(codepoints.trimmable_retx, false)).verdict("MRC-7.5.5.1-2"), Verdict::fail);
}

TEST(Rules, TheSenderIsNotBlamedForATrim) {
  Buffer frame = encode(write(codepoints.trimmable, false));
  wire::trim(frame, 80, codepoints.trimmed);
  const Ledger ledger = judge(frame);
  EXPECT_TRUE(ledger.findings().empty());
  EXPECT_EQ(ledger.verdict("MRC-6.2.2.1-1"), Verdict::not_tested);
}

}  // namespace
}  // namespace mrc::monitor
