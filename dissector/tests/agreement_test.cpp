// SPDX-License-Identifier: GPL-2.0-or-later
// The plugin, the Lua file and `mrc decode` share no code. Here each is held to the others.
#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "dissector/tests/samples.hpp"

namespace mrc::dissector {
namespace {

using nlohmann::json;

const std::string shared_data = MRC_SOURCE_DIR "/../shared/data";

/// The keys that Wireshark's own dissectors show: its field for IPv4 and its field for IPv6.
const std::map<std::string, std::pair<std::string, std::string>> ip_keys{
    {"ip.version", {"ip.version", "ipv6.version"}},
    {"ip.src", {"ip.src", "ipv6.src"}},
    {"ip.dst", {"ip.dst", "ipv6.dst"}},
    {"ip.dscp", {"ip.dsfield.dscp", "ipv6.tclass.dscp"}},
    {"ip.ecn", {"ip.dsfield.ecn", "ipv6.tclass.ecn"}},
    {"ip.ttl", {"ip.ttl", "ipv6.hlim"}},
    {"ip.id", {"ip.id", "ip.id"}},
    {"ip.df", {"ip.flags.df", "ip.flags.df"}},
    {"ip.flow_label", {"ipv6.flow", "ipv6.flow"}}};
const std::map<std::string, std::string> outer_keys{
    {"outer.src", "ipv6.src"},        {"outer.dst", "ipv6.dst"},        {"outer.dscp", "ipv6.tclass.dscp"},
    {"outer.ecn", "ipv6.tclass.ecn"}, {"outer.hop_limit", "ipv6.hlim"}, {"outer.flow_label", "ipv6.flow"}};
/// Of these the innermost counts: a mirror's tunnel comes before it.
const std::map<std::string, std::string> stock_keys{{"frame", "frame.number"},
                                                    {"interface", "frame.interface_id"},
                                                    {"eth.dst", "eth.dst"},
                                                    {"eth.src", "eth.src"},
                                                    {"vlan.id", "vlan.id"},
                                                    {"vlan.dei", "vlan.dei"},
                                                    {"vlan.priority", "vlan.priority"},
                                                    {"srh.length", "ipv6.routing.len_oct"},
                                                    {"srh.segments_left", "ipv6.routing.segleft"},
                                                    {"srh.flags", "ipv6.routing.srh.flags"},
                                                    {"srh.tag", "ipv6.routing.srh.tag"},
                                                    {"udp.sport", "udp.srcport"},
                                                    {"udp.dport", "udp.dstport"},
                                                    {"udp.length", "udp.length"},
                                                    {"udp.checksum", "udp.checksum"}};

std::string from_end(const std::string& values, std::size_t back = 0) {
  const std::vector<std::string> list = split(values, ',');
  return back < list.size() ? list[list.size() - 1 - back] : "";
}

/// What tshark shows for a key of `mrc decode`. A key that it has no field for throws.
std::string shown(const Row& row, const std::string& key, bool is_ipv4) {
  if (const auto found = ip_keys.find(key); found != ip_keys.end()) {
    return from_end(row.at(is_ipv4 ? found->second.first : found->second.second));
  }
  if (outer_keys.contains(key)) {
    return from_end(row.at(outer_keys.at(key)), is_ipv4 ? 0 : 1);
  }
  if (stock_keys.contains(key)) {
    const std::string value = from_end(row.at(stock_keys.at(key)));
    return key == "srh.tag" ? "0x" + value : value;
  }
  if (key == "icrc") {
    const std::map<std::string, std::string> names{
        {"0", "invalid"}, {"1", "valid"}, {"2", "absent"}, {"3", "absent"}};
    return names.at(row.at("mrc.icrc.status"));
  }
  if (key == "srh.segments") {
    // `mrc decode` has only the first SRH.
    std::vector<std::string> segments = split(row.at("ipv6.routing.srh.addr"), ',');
    segments.resize(std::stoul(row.at("ipv6.routing.len_oct")) / 16);
    return json(segments).dump();
  }
  return row.at("mrc." + key);
}

bool same(const json& expected, const std::string& text) {
  if (expected.is_boolean()) {
    return text == (expected == true ? "1" : "");
  }
  if (expected.is_number()) {
    return !text.empty() && std::stoll(text, nullptr, 0) == expected;
  }
  return expected.is_array() ? expected.dump() == text : expected == text;
}

class Agreement : public TsharkTest, public ::testing::WithParamInterface<With> {
 protected:
  Agreement() {
    std::set<std::string> all{"frame.time_relative", "ipv6.routing.srh.addr"};
    for (const auto& [key, both] : ip_keys) {
      all.insert({both.first, both.second});
    }
    for (const auto& [key, name] : stock_keys) {
      all.insert(name);
    }
    for (const auto& [name, type] : field_types(GetParam())) {
      all.insert(name);
    }
    names_.assign(all.begin(), all.end());
  }

  std::vector<Row> read(const std::string& file, const std::string& options = "") const {
    return fields(file, names_, "-Y mrc " + options, GetParam());
  }

  /// Returns how many values it compared.
  static std::size_t expect_shown(const json& frame, const Row& row) {
    for (const auto& [key, value] : frame.items()) {
      if (key == "time_s") {
        EXPECT_NEAR(std::stod(row.at("frame.time_relative")), value.get<double>(), 1e-9);
      } else if (key == "problem") {
        EXPECT_EQ(row.at("mrc.icrc.status"), "2") << value;
      } else {
        const std::string text = shown(row, key, frame.at("ip.version") == 4);
        // A pcap file has no interfaces.
        EXPECT_TRUE(same(value, text) || (key == "interface" && text.empty()))
            << "frame " << row.at("frame.number") << ", " << key << ": " << value << " but tshark has '"
            << text << "'";
      }
    }
    return frame.size();
  }

  /// No header's field is shown that `mrc decode` lacks.
  static void expect_no_more(const json& frame, const Row& row, const std::set<std::string>& header_keys) {
    for (const std::string& key : header_keys) {
      EXPECT_TRUE(frame.contains(key) || row.at("mrc." + key).empty())
          << "frame " << frame["frame"] << " has no " << key;
    }
  }

  std::size_t compare(const std::string& file, bool with_dscps) {
    SCOPED_TRACE(file + (with_dscps ? ", with the DSCPs" : ""));
    const Output decoded = sh(fmt::format("{} decode --json {} {}", for_shell(MRC_BINARY_DIR "/mrc"),
                                          with_dscps ? "--dut reference" : "", for_shell(file)));
    const std::vector<std::string> lines = split(decoded.out, '\n');
    const std::vector<Row> rows = read(file, with_dscps ? sample_dscps : "");
    EXPECT_EQ(rows.size(), lines.size()) << decoded.err;
    std::size_t values = 0;
    for (std::size_t i = 0; i < std::min(rows.size(), lines.size()); ++i) {
      const json frame = json::parse(lines[i]);
      for (const auto& [key, value] : frame.items()) {
        if (rows[i].contains("mrc." + key) && key.find('.') != std::string::npos) {
          header_keys_.insert(key);
        }
      }
      // Of a control packet of the wrong size, `mrc decode` gives no field, and Wireshark those that there
      // are.
      if (frame.value("problem", "").find("should be") != std::string::npos) {
        EXPECT_FALSE(rows[i].at("mrc.bth.psn").empty());
        continue;
      }
      values += expect_shown(frame, rows[i]);
      expect_no_more(frame, rows[i], header_keys_);
    }
    return values;
  }

 private:
  std::vector<std::string> names_;
  std::set<std::string> header_keys_;
};

TEST_P(Agreement, EveryFieldOfEverySampleIsAsMrcDecodeHasIt) {
  // Without the DSCPs, a trim is told from the frames around it, so the forms are read one by one.
  std::size_t values = compare(joined(samples("violations")), /*with_dscps=*/false);
  for (const std::string& file : samples("forms")) {
    values += compare(file, /*with_dscps=*/false);
  }
  EXPECT_GT(values, 200'000);
  EXPECT_EQ(compare(joined(samples()), /*with_dscps=*/true), values);
}

TEST_P(Agreement, LabCapturesAreAsMrcDecodeHasThem) {
  if (!std::filesystem::exists(shared_data)) {
    GTEST_SKIP() << "there is no " << shared_data;
  }
  std::size_t values = 0;
  for (const auto& file : std::filesystem::directory_iterator(shared_data + "/lab")) {
    values += compare(file.path(), /*with_dscps=*/false);
  }
  EXPECT_GT(values, 5'000);
}

TEST_P(Agreement, AnotherTeamsFramesHaveTheValuesThatItGives) {
  if (!std::filesystem::exists(shared_data)) {
    GTEST_SKIP() << "there is no " << shared_data;
  }
  std::vector<Record> records;
  std::vector<json> expected;
  for (const json& vector : json::parse(std::ifstream(shared_data + "/vectors.json"))) {
    records.push_back({from_hex(vector["hex"])});
    if (vector["expected"]["bth.opcode"] >= 0xC0) {
      expected.push_back(vector["expected"]);
      expected.back().update({{"frame", records.size()}, {"icrc", vector["icrc"]}, {"trimmed", false}});
    }
  }
  const std::vector<Row> rows = read(capture(records));
  ASSERT_EQ(rows.size(), 36);
  ASSERT_EQ(expected.size(), 36);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    expect_shown(expected[i], rows[i]);
  }
}

TEST_P(Agreement, OtherTrafficDecodesAsItDoesWithoutUs) {
  const Record rc_ack{from_hex(
      "020000000002 020000000001 0800  4500 0030 0000 4000 4011 0000 c0000201 c0000202  c000 12b7 001c 0000"
      "1100 ffff 00000007 00000001  1f000001  00000000")};
  std::vector<std::string> files{MRC_SOURCE_DIR "/pcaps/forms/plain-roce.pcapng",
                                 capture({rc_ack}, "rc.pcap")};
  if (std::filesystem::exists(shared_data)) {
    std::vector<Record> records;
    for (const json& vector : json::parse(std::ifstream(shared_data + "/vectors.json"))) {
      if (vector["expected"]["bth.opcode"] < 0xC0) {
        records.push_back({from_hex(vector["hex"])});
      }
    }
    files.push_back(capture(records));
    for (const auto& file : std::filesystem::directory_iterator(shared_data + "/captures")) {
      files.push_back(file.path());
    }
  }
  const std::string arguments = "-n -V -P -r " + for_shell(joined(files));
  const std::string before = tshark(arguments, With::neither);
  EXPECT_THAT(before, ::testing::HasSubstr("Base Transport Header"));
  // Wireshark lists a Lua dissector among a frame's protocols even if it only hands the frame on.
  const std::string listed = GetParam() == With::lua ? " | sed s/:udp:mrc:infiniband/:udp:infiniband/" : "";
  EXPECT_EQ(tshark(arguments + listed, GetParam()), before);
}

using Parity = TsharkTest;

TEST_F(Parity, TheLuaFileHasThePluginsFieldsButForTheAnalysis) {
  std::map<std::string, std::string> expected = field_types(With::plugin);
  const std::map<std::string, std::string> lua = field_types(With::lua);
  std::erase_if(expected, [&](const auto& field) {
    const std::string& name = field.first;
    return name == "mrc.stream" || name.starts_with("mrc.analysis") ||
           (name.starts_with("mrc.expert.") && !lua.contains(name));
  });
  EXPECT_GT(expected.size(), 100);
  EXPECT_EQ(lua, expected);
}

TEST_F(Parity, BothDeriveTheSameFromEverySampleInOnePassAndInTwo) {
  std::vector<std::string> names{"frame.number"};
  for (const auto& [name, type] : field_types(With::lua)) {
    if (type != "FT_NONE") {
      names.push_back(name);
    }
  }
  const std::string file = joined(samples());
  for (const std::string options : {"-o mrc.ev_hop_widths:10,8,4 -o mrc.trimmed_dscps:49,50",
                                    "-o mrc.usid_format:f1616 -o mrc.bitmap_msb_first:TRUE"}) {
    const std::vector<Row> expected = fields(file, names, options);
    ASSERT_GT(expected.size(), 5'000);
    for (const auto& [with, passes] : {std::pair(With::plugin, " -2"), {With::lua, ""}, {With::lua, " -2"}}) {
      const std::vector<Row> rows = fields(file, names, options + passes, with);
      ASSERT_EQ(rows.size(), expected.size());
      for (std::size_t i = 0; i < rows.size(); ++i) {
        for (const auto& [name, value] : rows[i]) {
          ASSERT_EQ(value, expected[i].at(name))
              << name << " of frame " << i + 1 << " with " << options << passes;
        }
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Agreement, ::testing::Values(With::plugin, With::lua), name_of);

}  // namespace
}  // namespace mrc::dissector
