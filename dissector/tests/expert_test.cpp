// SPDX-License-Identifier: GPL-2.0-or-later
// The plugin's expert items: each has a frame that raises it, beside a legal one that does not.
#include <algorithm>
#include <fstream>
#include <regex>
#include <set>

#include "dissector/tests/frames.hpp"

namespace mrc::dissector::frames {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

const std::string expert_prefix = "mrc.expert.";

struct Case {
  std::string name;
  Record record;
  /// The one item that is raised, if any.
  std::string item;
  std::string message;
};

Case legal(const std::string& name, const Packet& packet) {
  return {name, packet.record(), "", ""};
}

Case raises(const std::string& item, const std::string& message, const Packet& packet) {
  return {item + ": " + message, packet.record(), item, message};
}

/// Two writes behind one UDP header, as a receive offload leaves them.
Packet joined_writes() {
  const Bytes first = segment(0xc6, 1, 256, 512).datagram();
  Packet both = segment(0xc8, 2, 256, 512);
  both.bytes.insert(both.bytes.begin(), first.begin() + 8, first.end());
  return both.with(&Packet::bad_icrc, true);
}

std::vector<Case> write_cases() {
  return {
      legal("a padded write", write_only(1, 61)),
      legal("an empty write", write_only(1, 0)),
      legal("the largest write", write_only(1, 4096)),
      legal("a TSETH", with_tseth(write_only(1))),
      legal("se and m on data", write_only(1).set(1, 1, 0xc0)),
      legal("a first segment", segment(0xc6, 1, 1024, 1025)),
      legal("a last segment", segment(0xc8, 1, 1, 1025)),
      legal("one SRH", write_only(1).with(&Packet::usid, 0x1001).with(&Packet::srhs, 1)),
      raises("srh_count", "MRC-9.2-1", write_only(1).with(&Packet::usid, 0x1001).with(&Packet::srhs, 2)),
      raises("bad_icrc", "MRC-6.2.2.1-1", write_only(1).with(&Packet::bad_icrc, true)),
      raises("opcode", "MRC-6.2.2-1", write_only(1).set(0, 1, 0xc4)),
      raises("length", "MRC-6.2.2-1", write_only(1).resized(24)),
      raises("length", "MRC-6.2.2-1", write_only(1).resized(6)),
      raises("pad", "MRC-6.2.2-1", write_only(1, 61).set(1, 1, 0).resized(32 + 61)),
      raises("ts_flag", "MRC-6.2.2.1-2", write_only(1).set(8, 1, 0x10)),
      raises("ts_flag", "MRC-6.2.2.1-2", with_tseth(write_only(1)).set(8, 1, 0)),
      raises("segment_size", "MRC-6.2.2.2-1", segment(0xc7, 1, 768, 4096)),
      raises("segment_size", "MRC-6.2.2.2-1", segment(0xc8, 1, 0, 4096)),
      raises("segment_size", "MRC-6.2.2.2-1", write_only(1, 4100)),
      raises("dmalen", "MRC-6.2.2.2-3", segment(0xca, 1, 64, 65)),
      raises("dmalen", "MRC-6.2.2.2-3", segment(0xc6, 1, 256, 256)),
      raises("ftype", "MRC-6.2.2.3-1", with_tseth(write_only(1)).set(body + 7, 1, 0)),
      raises("reserved", "MRC-6.2.2.3-1", with_tseth(write_only(1)).set(body + 6, 1, 0x40)),
      raises("reserved", "MRC-6.2.2-1", write_only(1).set(8, 1, 0x40)),
      raises("tver", "MRC-6.3.1-1", write_only(1).set(1, 1, 1)),
      raises("udp_checksum", "MRC-7.5.5.2-2", write_only(1).with(&Packet::udp_checksum, 0x1234)),
      raises("udp_length", "MRC-6.2.2-1", write_only(1).with(&Packet::udp_length, 60)),
      raises("joined", "joined", joined_writes()),
      raises("trimmed", "trimmed", write_only(1).trimmed()),
      raises("trimmed", "trimmed", with_tseth(write_only(1)).trimmed(20)),
      raises("trimmed", "trimmed", probe(1).trimmed(12)),
  };
}

std::vector<Case> reply_cases() {
  return {
      legal("an ACK", ack(1)),
      raises("nak", "remote access", ack(1, 0x62)),
      raises("ack_credit", "MRC-6.4-1", ack(1, 0x00)),
      raises("rnr_nak", "MRC-6.3.3-2", ack(1, 0x21)),
      raises("sequence_nak", "MRC-6.3.5-5", ack(1, 0x60)),
      raises("reserved", "syndrome", ack(1, 0x64)),
      raises("length", "MRC-6.2.2-1", ack(1).resized(20)),
      legal("a SACK", sack(1, 3, 0b101)),
      legal("the ids in the other order", sack(1, 1).ids(responder_qp, requestor_qp)),
      legal("a bitmap that starts at its top bit", sack(1, 1).set(body + 20, 8, 1ULL << 63)),
      legal("a top-first bitmap that ends in ones", sack(1, 1, 0b11).set(cc_state + 2, 2, 2)),
      legal("always skip", sack(1, 1).set(body + 1, 1, 0x40)),
      legal("a probe's answer, whose PSN is not cack_psn", probe_answer(7, 1000)),
      raises("mark", "MRC-7.5.2.3-3", sack(1, 1).set(body + 1, 1, 0x60)),
      raises("cc_type", "MRC-7.5.5.5-2", sack(1, 1).set(body + 16, 1, 0x10)),
      raises("pdcid", "MRC-7.5.1.1-1", sack(1, 1).ids(1, responder_qp)),
      raises("control_psn", "MRC-7.5.5-1", sack(1, 1).set(9, 3, 2)),
      raises("control_bth", "MRC-7.5.5.3-1", sack(1, 1).set(1, 1, 0x40)),
      raises("control_bth", "MRC-7.5.5.3-1", sack(1, 1).set(4, 1, 0x80)),
      raises("cack_psn", "MRC-7.5-2", sack(1, 1, ~0ULL)),
      raises("ooo_count", "MRC-7.5.2.2-3", sack(1, 3, 0b100).set(cc_state + 2, 2, 0)),
      raises("reserved", "MRC-7.5.5.5-1", sack(1, 1).set(body + 12, 1, 1)),
      raises("length", "MRC-6.2.2-1", sack(1, 1).resized(cc_state)),
      raises("nack", "TRIMMED", nack(1).with(&Packet::udp_length, 4144)),
      raises("nack", "NO_BITMAP", nack(1, 6).with(&Packet::udp_length, 40)),
      raises("nack_reason", "MRC-7.5.5.6-2", nack(1, 3)),
  };
}

std::vector<Case> probe_cases() {
  return {
      legal("a probe", probe(1)),
      raises("pdcid", "MRC-7.5.5.7-1", probe(1).ids(requestor_qp, 1)),
      raises("control_bth", "MRC-7.5.5.3-1", probe(1).set(8, 1, 1)),
      raises("reserved", "ftype", probe(1).set(body + 15, 1, 2)),
      legal("an endpoint request", endpoint_request(1)),
      legal("a 36-byte EETH", endpoint_response(1).set(body + 28, 2, 0xffff)),
      legal("a 32-byte EETH", endpoint_response(1).resized(body + 32).set(body + 24, 2, 0xffff)),
      raises("length", "MRC-6.2.2-1", endpoint_response(1).resized(body + 28)),
      raises("endpoint_qpn", "MRC-7.3-1", endpoint_request(1).qp(3)),
      raises("endpoint_qpn", "MRC-7.3-1", endpoint_response(1).qp(1)),
      raises("op", "MRC-7.5.6.1-1", endpoint_request(1, 2)),
      raises("op", "MRC-7.5.6.2-1", endpoint_response(1, 3)),
  };
}

std::vector<Case> all_cases() {
  std::vector<Case> cases = write_cases();
  for (const auto& more : {reply_cases(), probe_cases()}) {
    cases.insert(cases.end(), more.begin(), more.end());
  }
  return cases;
}

class Expert : public TsharkTest {
 protected:
  struct Raised {
    std::set<std::string> items;
    std::string messages;
  };

  /// Without the prefix.
  std::set<std::string> registered_items() const {
    std::set<std::string> items;
    for (const auto& [name, type] : field_types(With::plugin)) {
      if (name.starts_with(expert_prefix)) {
        items.insert(name.substr(expert_prefix.size()));
      }
    }
    return items;
  }

  std::vector<Raised> raised(const std::vector<Record>& frames, const std::string& options = "") const {
    const std::set<std::string> items = registered_items();
    std::vector<std::string> names{"_ws.expert.message"};
    for (const std::string& item : items) {
      names.push_back(expert_prefix + item);
    }
    std::vector<Raised> result;
    for (const Row& row : fields(capture(frames), names, options)) {
      Raised& frame = result.emplace_back(Raised{.messages = row.at("_ws.expert.message")});
      std::ranges::copy_if(items, std::inserter(frame.items, frame.items.end()),
                           [&](const std::string& item) { return !row.at(expert_prefix + item).empty(); });
    }
    EXPECT_EQ(result.size(), frames.size());
    result.resize(frames.size());
    return result;
  }
};

using Items = std::set<std::string>;

TEST_F(Expert, EachFaultRaisesItsOwnItemAndNoOther) {
  const std::vector<Case> cases = all_cases();
  std::vector<Record> frames;
  std::ranges::transform(cases, std::back_inserter(frames), &Case::record);
  const std::vector<Raised> found = raised(frames);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    SCOPED_TRACE("frame " + std::to_string(i + 1) + ", " + cases[i].name);
    EXPECT_EQ(found[i].items, cases[i].item.empty() ? Items{} : Items{cases[i].item});
    EXPECT_THAT(found[i].messages, HasSubstr(cases[i].message));
  }
}

TEST_F(Expert, EveryItemHasACase) {
  Items covered{"trim_headers", "trim_length"};  // These come with the trim's note, in the next test.
  for (const Case& one : all_cases()) {
    covered.insert(one.item);
  }
  covered.erase("");
  EXPECT_EQ(covered, registered_items());
}

TEST_F(Expert, ASwitchIsBlamedForAWrongTrim) {
  const auto found = raised(records({with_tseth(write_only(1)).trimmed(16), write_only(2).trimmed(8),
                                     write_only(3).trimmed(32).with(&Packet::udp_length, 40),
                                     write_only(4).with(&Packet::dscp, 49)}),
                            "-o mrc.trimmed_dscps:49");
  EXPECT_EQ(found[0].items, (Items{"trimmed", "trim_headers"}));
  EXPECT_EQ(found[1].items, (Items{"trimmed", "trim_headers"}));
  EXPECT_EQ(found[2].items, (Items{"trimmed", "trim_length"}));
  EXPECT_EQ(found[3].items, Items{"trimmed"}) << "a packet below the trim size is only marked";
}

TEST_F(Expert, ABadIcrcHidesEveryOtherFaultUnlessCheckingIsOff) {
  const auto frames = records({ack(1, 0x00).with(&Packet::bad_icrc, true), joined_writes()});
  EXPECT_EQ(raised(frames)[0].items, Items{"bad_icrc"});
  const auto unchecked = raised(frames, "-o mrc.check_icrc:FALSE");
  EXPECT_EQ(unchecked[0].items, Items{"ack_credit"});
  EXPECT_EQ(unchecked[1].items, Items{"joined"});
}

TEST_F(Expert, ASnapLengthRaisesNothing) {
  std::vector<Record> frames;
  for (const Packet& packet : {with_tseth(write_only(1)), sack(1, 3, 0b101), endpoint_response(1)}) {
    const Bytes whole = packet.record().bytes;
    for (std::size_t size = 62; size < whole.size(); ++size) {
      frames.push_back({.bytes = Bytes(whole.data(), whole.data() + size), .wire_length = whole.size()});
    }
  }
  EXPECT_THAT(raised(frames), Each(::testing::Field(&Raised::items, IsEmpty())));
}

TEST_F(Expert, APacketQuotedByIcmpIsDecodedButNotJudged) {
  const Packet wrong = ack(77, 0x00);
  const Bytes error = concatenated(from_hex("01 04 0000 00000000"), wrong.ip());
  const Record frame{.bytes =
                         concatenated(from_hex("020000000002 020000000001 86dd"), wrong.ipv6(58, error))};
  const auto rows = fields(capture({frame}), {"mrc.bth.psn", "mrc.stream", "mrc.expert.ack_credit"});
  EXPECT_EQ(rows,
            (std::vector<Row>{{{"mrc.bth.psn", "77"}, {"mrc.stream", ""}, {"mrc.expert.ack_credit", ""}}}));
}

TEST_F(Expert, ErrorsNameBindingRequirementsAndWarningsNameSomeRequirement) {
  std::map<std::string, std::string> levels;
  std::ifstream catalogue(MRC_SOURCE_DIR "/conformance/catalogue/requirements.tsv");
  for (std::string line; std::getline(catalogue, line);) {
    const std::vector<std::string> columns = split(line, '\t');
    levels[columns.at(0)] = columns.at(1);
  }
  std::vector<Record> frames;
  std::ranges::transform(all_cases(), std::back_inserter(frames), &Case::record);

  // Without a tree, as here, the items must still be raised.
  const std::regex id("MRC-[0-9.]+-[0-9]+");
  std::string section;
  int errors = 0;
  for (const std::string& line : split(tshark("-q -z expert,warn -r " + capture(frames)), '\n')) {
    std::smatch match;
    if (line.starts_with("Errors") || line.starts_with("Warns")) {
      section = line;
    } else if (line.find(" MRC  ") != std::string::npos) {
      ASSERT_TRUE(std::regex_search(line, match, id)) << line;
      ASSERT_THAT(levels, Contains(::testing::Key(match.str()))) << line;
      if (section.starts_with("Errors")) {
        EXPECT_THAT(levels[match.str()], ::testing::AnyOf("MUST", "FORMAT")) << line;
        ++errors;
      }
    }
  }
  EXPECT_GT(errors, 20);
}

TEST_F(Expert, NoLegalSampleRaisesMoreThanANote) {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(MRC_SOURCE_DIR "/pcaps/forms")) {
    files.push_back(entry.path());
  }
  ASSERT_THAT(files, Not(IsEmpty()));
  const std::string all = joined(files);
  EXPECT_THAT(tshark("-q -z expert,note -r " + all), HasSubstr(" MRC  "));
  EXPECT_THAT(tshark("-q -z expert,warn -r " + all), Not(HasSubstr(" MRC  ")));
}

}  // namespace
}  // namespace mrc::dissector::frames
