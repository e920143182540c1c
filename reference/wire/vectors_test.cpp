// Frames that this codec did not produce.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "reference/wire/encode.hpp"
#include "reference/wire/fields.hpp"
#include "reference/wire/parse.hpp"
#include "reference/wire/testing.hpp"

namespace mrc::wire {
namespace {

using mrc::testing::hex;
using nlohmann::json;

void expect_vector(const Buffer& frame, const json& expected) {
  const Result<Parsed> parsed = parse(frame, {});
  ASSERT_TRUE(parsed) << to_string(parsed.error());
  json actual;
  for (const Field& field : fields(parsed->packet)) {
    std::visit([&](const auto& value) { actual[std::string(field.name)] = value; }, field.value);
  }
  for (const auto& [key, value] : expected.items()) {
    EXPECT_EQ(actual[key], value) << key;
  }
  EXPECT_EQ(parsed->icrc(), IcrcStatus::valid);
  EXPECT_TRUE(parsed->ip_checksum_valid());
  EXPECT_EQ(encode(parsed->packet), frame);
}

// The next three are laid out byte by byte from the specification's tables. Their iCRCs are zlib's crc32
// of the masked bytes.

TEST(Vectors, WriteWithEveryOptionalHeaderOverVlanAndIpv4) {
  expect_vector(hex("020000000002 020000000001 8100 6064 0800"
                    "45 6a 004c 0102 4000 40 11 b531 c0000201 c0000202"
                    "c001 136b 0038 0000"
                    "cb 10 ffff 00 000102 b0 fffffe"
                    "0003 0009"
                    "abcd 8001"
                    "00007f0000001000 11223344 00000003"
                    "deadbeef"
                    "616263 00 bf4b6e9b"),
                R"({"vlan.priority": 3, "vlan.id": 100, "ip.dscp": 26, "ip.ecn": 2, "ip.id": 258,
                    "udp.dport": 4971, "bth.opcode": 203, "bth.pad": 1, "bth.dqp": 258, "bth.a": 1,
                    "bth.rtx": 1, "bth.ts": 1, "bth.psn": 16777214, "meth.rqmsn": 3, "meth.msn": 9,
                    "tseth.tx_timestamp": 43981, "tseth.tsr": 1, "tseth.ftype": 1,
                    "reth.va": "0x00007f0000001000", "reth.r_key": 287454020, "reth.dmalen": 3,
                    "immdt.value": 3735928559, "payload.length": 3})"_json);
}

TEST(Vectors, SackOverIpv6) {
  expect_vector(hex("020000000001 020000000002 86dd"
                    "6c012345 003c 11 40 20010db8000000000000000000000002 20010db8000000000000000000000001"
                    "c002 136b 003c 0000"
                    "dc 00 ffff 00 000201 20 000010"
                    "00 20 fffd 2345c002 0201 0102 00 000010 00 08 0001 0000000000000006"
                    "abcd 0002 c0 000009 38ecf174"),
                R"({"ip.dscp": 48, "ip.flow_label": 74565, "bth.rtx": 1, "seth.m": 1, "seth.pr": 0,
                    "seth.ack_psn_offset": -3, "seth.entropy": 591773698, "seth.spdcid": 513,
                    "seth.dpdcid": 258, "seth.cack_psn": 16, "seth.mpr": 8, "seth.sack_offset": 1,
                    "seth.sack_bitmap": "0x0000000000000006", "cc_state.tx_timestamp": 43981,
                    "cc_state.ooo_count": 2, "cc_state.r_c": 1, "cc_state.rcv_cwnd_pen": 64,
                    "cc_state.rcvd_bytes": 9})"_json);
}

TEST(Vectors, TrimNackWhoseUdpLengthIsTheRequests) {
  expect_vector(hex("020000000001 020000000002 86dd"
                    "6c000000 002c 11 40 20010db8000000000000000000000002 20010db8000000000000000000000001"
                    "c003 136b 1030 0000"
                    "dd 00 ffff 00 000201 00 000011"
                    "0000 02 7e 0000c003 0201 0102 00 000011 20 00 1234 340f20a5"),
                R"({"udp.length": 4144, "neth.nack_reason": 2, "neth.vendor_info": 126,
                    "neth.entropy": 49155, "neth.nack_psn": 17, "neth.cc_type": 2,
                    "neth.tx_timestamp": 4660})"_json);
}

TEST(Vectors, FromOtherEncoders) {
  const auto path = std::filesystem::path(MRC_SOURCE_DIR) / "../shared/data/vectors.json";
  if (!std::filesystem::exists(path)) {
    GTEST_SKIP() << path << " is absent";
  }
  const json vectors = json::parse(std::ifstream(path));
  ASSERT_FALSE(vectors.empty());
  for (const json& vector : vectors) {
    SCOPED_TRACE(vector["name"].get<std::string>());
    ASSERT_EQ(vector["icrc"], "valid");
    expect_vector(hex(vector["hex"].get<std::string>()), vector["expected"]);
  }
}

}  // namespace
}  // namespace mrc::wire
