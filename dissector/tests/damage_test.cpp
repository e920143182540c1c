// SPDX-License-Identifier: GPL-2.0-or-later
// Every distinct frame of pcaps/, cut at every length and corrupted.
#include <pcap/pcap.h>

#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "dissector/tests/samples.hpp"

namespace mrc::dissector {
namespace {

struct Sample {
  Bytes bytes;
  std::size_t wire_length;
  bool trimmed;
  bool bad_icrc;
};

class Damage : public TsharkTest, public ::testing::WithParamInterface<With> {
 protected:
  /// By libpcap's link type.
  std::map<int, std::vector<Sample>> originals() const {
    const std::map<std::string, int> link_types{
        {"1", DLT_EN10MB}, {"7", DLT_RAW}, {"25", DLT_LINUX_SLL}, {"210", DLT_LINUX_SLL2}};
    const std::string file = joined(samples());
    const std::vector<Row> rows =
        fields(file, {"frame.encap_type", "frame.len", "mrc.trimmed", "mrc.icrc.status"}, sample_dscps);
    const std::vector<std::string> raw = split(tshark("-T ek -x -j frame -r " + for_shell(file)), '\n');

    std::set<std::string> seen;
    std::map<int, std::vector<Sample>> by_link;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::string hex = nlohmann::json::parse(raw.at(2 * i + 1))["layers"]["frame_raw"];
      Row row = rows[i];
      if (seen.insert(hex).second) {
        by_link[link_types.at(row["frame.encap_type"])].push_back(
            {from_hex(hex), std::stoul(row["frame.len"]), row["mrc.trimmed"] == "1",
             row["mrc.icrc.status"] == "0"});
      }
    }
    EXPECT_EQ(by_link.size(), link_types.size());
    return by_link;
  }

  /// Wireshark also reports a dissector's bug on standard error, which every run checks.
  std::vector<Row> survive(const std::vector<Record>& records, int link_type,
                           const std::string& options) const {
    std::vector<Row> rows = fields(capture(records, "damaged.pcap", link_type),
                                   {"mrc.bth.opcode", "mrc.trimmed", "mrc.icrc.status", "_ws.malformed",
                                    "_ws.expert.message", "_ws.col.Info"},
                                   "-o mrc.ev_hop_widths:10,8,4 " + options, GetParam());
    EXPECT_EQ(rows.size(), records.size());
    const auto bug = std::ranges::find_if(rows, [](Row& row) {
      const std::string text = row["_ws.expert.message"] + row["_ws.col.Info"];
      return text.find("Lua") != std::string::npos || text.find("issector bug") != std::string::npos;
    });
    EXPECT_EQ(bug, rows.end()) << "frame " << bug - rows.begin() + 1 << ": "
                               << ::testing::PrintToString(*bug);
    EXPECT_GT(std::ranges::count_if(rows, [](Row& row) { return !row["mrc.bth.opcode"].empty(); }),
              records.size() / 4);
    return rows;
  }
};

TEST_P(Damage, NoSnapLengthMakesATrimABadIcrcOrAMalformedPacket) {
  for (const auto& [link_type, frames] : originals()) {
    std::vector<Record> records;
    std::vector<const Sample*> sources;
    for (const Sample& frame : frames) {
      for (auto end = frame.bytes.begin() + 1; end != frame.bytes.end(); ++end) {
        records.push_back({Bytes(frame.bytes.begin(), end), frame.wire_length});
        sources.push_back(&frame);
      }
    }
    std::vector<Row> rows = survive(records, link_type, sample_dscps);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      Row& row = rows[i];
      if (!row["mrc.bth.opcode"].empty()) {
        const std::string context = "frame " + std::to_string(i + 1) + ": " + row["_ws.col.Info"];
        ASSERT_EQ(row["mrc.trimmed"] == "1", sources.at(i)->trimmed) << context;
        ASSERT_TRUE(row["mrc.icrc.status"] != "0" || sources.at(i)->bad_icrc) << context;
        ASSERT_THAT(row["_ws.malformed"], ::testing::Not(::testing::HasSubstr("MRC"))) << context;
      }
    }
  }
}

TEST_P(Damage, FramesThatEndEarlyOnTheWireRaiseNoBug) {
  for (const auto& [link_type, frames] : originals()) {
    std::vector<Record> records;
    for (const Sample& frame : frames) {
      for (auto end = frame.bytes.begin() + 1; end != frame.bytes.end(); ++end) {
        records.push_back({Bytes(frame.bytes.begin(), end)});
      }
    }
    survive(records, link_type, "");
  }
}

TEST_P(Damage, RandomCorruptionsRaiseNoBug) {
  constexpr std::size_t headers = 200;
  std::mt19937 random(1);
  for (const auto& [link_type, frames] : originals()) {
    std::vector<Record> records;
    for (int round = 0; round < 20; ++round) {
      for (const Sample& frame : frames) {
        Bytes bytes = frame.bytes;
        for (auto changes = 1 + random() % 6; changes > 0; --changes) {
          std::uint8_t& byte = bytes[random() % std::min(bytes.size(), headers)];
          const std::array<std::uint64_t, 4> choices{random(), 0, 0xFF, byte ^ (1U << random() % 8)};
          byte = static_cast<std::uint8_t>(choices.at(random() % choices.size()));
        }
        records.push_back({bytes, frame.wire_length});
      }
    }
    // With the check on, a corrupted frame would get no further than its iCRC.
    survive(records, link_type, "-o mrc.check_icrc:FALSE -2");
    survive(records, link_type, "-o udp.try_heuristic_first:TRUE");
  }
}

INSTANTIATE_TEST_SUITE_P(, Damage, ::testing::Values(With::plugin, With::lua), name_of);

}  // namespace
}  // namespace mrc::dissector
