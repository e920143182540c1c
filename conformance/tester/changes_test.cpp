#include "conformance/tester/changes.hpp"

#include <gmock/gmock.h>

#include "reference/wire/encode.hpp"
#include "reference/wire/ip_frame.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::tester {
namespace {

using namespace wire;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Key;

const Buffer payload(1000, 0x5A);

Packet write(std::string_view address = "2001:db8::1") {
  Packet packet;
  packet.ip = {.src = *IpAddress::parse(address), .dst = *IpAddress::parse(address), .dscp = Dscp{4}};
  set_write(packet, Opcode::write_only, {.payload = payload});
  return packet;
}

TEST(Changes, TheEthernetHeaderAndItsTagAreNoChange) {
  Packet routed = write();
  routed.ethernet = {.dst = {{2, 0, 0, 0, 0, 9}}, .vlan = VlanTag{.id = 7}};
  EXPECT_THAT(compare(encode(write()), encode(routed)), IsEmpty());
}

TEST(Changes, ATrimShowsInTheMarkAndTheSizeAndItsIpLengthUnlessThatIsStale) {
  const Buffer sent = encode(write("192.0.2.1"));
  const auto trim = [&](IpLength length) {
    Buffer frame = sent;
    IpFrame::of(frame)->trim(128, Dscp{9}, length);
    return compare(sent, frame);
  };
  EXPECT_THAT(trim(IpLength::stale), ElementsAre(Key(Field::dscp), Key(Field::size)));
  const Changes changes = trim(IpLength::corrected);
  EXPECT_THAT(changes, ElementsAre(Key(Field::dscp), Key(Field::ip_length), Key(Field::size)));
  EXPECT_EQ(changes.at(Field::ip_length).expected, "1064");
  EXPECT_EQ(changes.at(Field::ip_length).observed, "114");
}

TEST(Changes, EveryByteFromTheIpHeaderOnIsCompared) {
  for (const char* address : {"192.0.2.1", "2001:db8::1"}) {
    const Buffer sent = encode(write(address));
    for (std::size_t at = 14; at < sent.size(); ++at) {
      Buffer frame = sent;
      frame[at] ^= 4U;
      EXPECT_TRUE(!parse_envelope(frame) || !compare(sent, frame).empty()) << address << ", byte " << at;
    }
  }
}

TEST(Changes, UnderAnotherStackOnlyWhatFollowsIpIsCompared) {
  Packet wrapped = write();
  wrapped.outer = {.ip = wrapped.ip};
  wrapped.outer->ip.ttl = 3;
  wrapped.udp.sport = 1;
  EXPECT_THAT(compare(encode(write()), encode(wrapped)),
              ElementsAre(Key(Field::headers), Key(Field::udp_ports), Key(Field::transport)));
}

TEST(Changes, WhatAnIdleSwitchDoesTooIsDiscounted) {
  Changes changes{
      {Field::hop_limit, {"64", "63"}}, {Field::dscp, {"4", "9"}}, {Field::ecn, {"ECT(0)", "CE"}}};
  discount(changes, {{Field::hop_limit, {"64", "63"}}, {Field::dscp, {"4", "0"}}});
  EXPECT_THAT(changes, ElementsAre(Key(Field::dscp), Key(Field::ecn)));
  EXPECT_EQ(changes.at(Field::dscp).expected, "0");
}

}  // namespace
}  // namespace mrc::tester
