// SPDX-License-Identifier: GPL-2.0-or-later
// Which datagrams are taken for MRC, and the fields that are worked out from others, in both dissectors.
#include "dissector/tests/frames.hpp"

namespace mrc::dissector {
namespace {

using namespace frames;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Derived : public TsharkTest, public ::testing::WithParamInterface<With> {
 protected:
  /// For each frame, the values of `names` with a '|' between.
  std::vector<std::string> show(const std::vector<Record>& frames, const std::vector<std::string>& names,
                                const std::string& options = "") const {
    std::vector<std::string> lines;
    for (const Row& row : fields(capture(frames), names, options, GetParam())) {
      std::string& line = lines.emplace_back();
      for (const std::string& name : names) {
        line += (&name == names.data() ? "" : "|") + row.at(name);
      }
    }
    return lines;
  }
};

TEST_P(Derived, TheBitmapBecomesRangesAndHolesAcrossTheWrap) {
  const std::vector<Record> sacks =
      records({sack(100, 105, 0b1101100), sack(0xFFFFFD, 1, 0b11101), sack(7, 7), probe_answer(9, 50)});
  const std::vector<std::string> names{"mrc.seth.ack_psn", "mrc.seth.range", "mrc.seth.hole",
                                       "mrc.seth.probe_id"};
  EXPECT_THAT(show(sacks, names),
              ElementsAre("105|102-103,105-106|101,104|", "1|16777213,16777215-1|16777214|", "7|||", "|||9"));
  EXPECT_THAT(show(records({sack(100, 102, 0x30ULL << 56U)}), names, "-o mrc.bitmap_msb_first:TRUE"),
              ElementsAre("102|102-103|101|"));
}

TEST_P(Derived, AFilterAloneReachesNestedFields) {
  const std::string file =
      capture(records({sack(100, 102, 0b101).reflecting(0x00412345).set(body, 1, 0x80), sack(100, 100, 1)}));
  for (const char* filter : {"mrc.seth.hole.last == 101", "mrc.seth.range.first == 102",
                             "mrc.entropy.hop == 4", "mrc.seth.reserved", "mrc.seth.ack_psn_offset == 2"}) {
    EXPECT_EQ(split(tshark("-o mrc.ev_hop_widths:12 -r " + for_shell(file) + " -Y " + for_shell(filter),
                           GetParam()),
                    '\n')
                  .size(),
              1)
        << filter;
  }
}

TEST_P(Derived, AnEvIsSplitIntoHopsFromItsTop) {
  const std::vector<Record> frames =
      records({write_only(1).on(0xABCDC123), sack(1, 1).reflecting(0x00412345)});
  const std::vector<std::string> names{"mrc.ev", "mrc.ev.hop", "mrc.entropy.hop"};
  EXPECT_THAT(show(frames, names, "-o mrc.ev_hop_widths:12,4,8"),
              ElementsAre("0xabcdc123|2748,13,193|", "0x0000c000|0,0,192|4,1,35"));
  EXPECT_THAT(show(frames, names), ElementsAre("0xabcdc123||", "0x0000c000||"));
}

TEST_P(Derived, UsidsComeFromTheDestinationAndTheSegmentsThatAreLeft) {
  const Packet routed = write_only(1).with(&Packet::usid, 0x1001).with(&Packet::srhs, 1);
  std::vector<Record> frames = records({routed, routed});
  constexpr std::size_t segments_left = 14 + 40 + 3;
  frames[1].bytes[segments_left] = 1;
  const std::vector<std::string> names{"mrc.usid.block", "mrc.usid.path"};
  EXPECT_THAT(show(frames, names),
              ElementsAre("0xfcbbbbbb|1001 > d001", "0xfcbbbbbb,0xfcbbbbbb|1001 > d001 > d001"));
  EXPECT_THAT(show({frames[0]}, names, "-o mrc.usid_format:f1616"),
              ElementsAre("0x0000fcbb|bbbb > 1001 > d001"));
}

TEST_P(Derived, ATrimKeepsItsOriginalLengthAndIsToldFromASnapLength) {
  const Packet write = write_only(1, 1024);
  std::vector<Record> frames = records({write, write.trimmed(), write, write.with(&Packet::bad_icrc, true),
                                        nack(1).with(&Packet::udp_length, 1068)});
  frames[2].wire_length = frames[2].bytes.size();
  frames[2].bytes.resize(frames[1].bytes.size());
  EXPECT_THAT(show(frames, {"mrc.trimmed", "mrc.cut", "mrc.original_length", "mrc.icrc.status",
                            "mrc.payload.length"}),
              ElementsAre("|||1|1024", "1||1068|3|", "|1||2|1024", "|||0|1024", "||1068|1|"));
}

TEST_P(Derived, BothPortsAreTakenAndOthersByPreferenceOrDecodeAs) {
  const Packet damaged = write_only(1).with(&Packet::bad_icrc, true);
  const std::vector<Record> frames =
      records({damaged, damaged.with(&Packet::port, 4791), damaged.with(&Packet::port, 40000),
               write_only(1).with(&Packet::port, 40000)});
  const std::vector<std::string> psn{"mrc.bth.psn"};
  // A good iCRC is proof enough on any port.
  EXPECT_THAT(show(frames, psn), ElementsAre("1", "1", "", "1"));
  EXPECT_THAT(show(frames, psn, "-d udp.port==40000,mrc"), ElementsAre("1", "1", "1", "1"));
  EXPECT_THAT(show(frames, psn, GetParam() == With::lua ? "-o mrc.ports:40000" : "-o mrc.udp.port:40000"),
              ElementsAre("", "", "1", "1"));
}

TEST_P(Derived, TheHeuristicTakesASourcePortThatBelongsToAnotherProtocol) {
  const std::vector<Record> frames = records({write_only(1).on(53), write_only(2).on(4789).trimmed()});
  EXPECT_THAT(show(frames, {"mrc.bth.psn"}), ElementsAre("", ""));
  EXPECT_THAT(show(frames, {"mrc.bth.psn"}, "-o udp.try_heuristic_first:TRUE"), ElementsAre("1", "2"));
}

TEST_P(Derived, OtherTrafficOnMrcsPortsIsLeftAlone) {
  const Packet undefined = request(0xc4, 9, 16).with(&Packet::port, 4791);
  std::vector<Record> frames = records({undefined, write_only(1).with(&Packet::port, 4791), undefined,
                                        undefined.between(3, 4), write_only(2).on(53)});
  frames.back().bytes.back() ^= 1U;
  const std::size_t checksum = frames.back().bytes.size() - write_only(2).bytes.size() - 6;
  put(frames.back().bytes, checksum, 2, 0x1234);
  for (const char* options : {"", "-2", "-o udp.try_heuristic_first:TRUE"}) {
    EXPECT_THAT(show(frames, {"mrc.bth.psn"}, options), ElementsAre("", "1", "9", "", "")) << options;
  }
}

TEST_F(TsharkTest, TheProfileTakesMrcFromAnySourcePortAndNothingElse) {
  // To GOOSE's heuristic, this RoCE ACK looks like its own.
  const Packet roce_ack = reply(0x11, 7, 4).set(1, 1, 0x40).with(&Packet::port, 4791);
  std::vector<Record> frames =
      records({write_only(1).on(53), write_only(2).on(4789).with(&Packet::port, 4791), roce_ack});
  Bytes& ack = frames.back().bytes;
  ack.at(ack.size() - 2) = 0xa1;
  ASSERT_EQ(sh("mkdir -p .config/wireshark/profiles && cp -r " +
               for_shell(MRC_SOURCE_DIR "/dissector/profile") + " .config/wireshark/profiles/MRC")
                .code,
            0);
  EXPECT_THAT(split(tshark("-C MRC -T fields -e frame.protocols -r " + for_shell(capture(frames))), '\n'),
              ::testing::IsSupersetOf({::testing::EndsWith("udp:mrc"), ::testing::EndsWith("udp:mrc"),
                                       ::testing::EndsWith("udp:infiniband")}));
}

TEST_P(Derived, HopWidthsThatDoNotFitAreReported) {
  const std::string command = command_for(GetParam()) + " -r " + for_shell(capture(records({write_only(1)})));
  EXPECT_THAT(sh(command + " -o mrc.ev_hop_widths:20,20").err, HasSubstr("20,20"));
}

INSTANTIATE_TEST_SUITE_P(, Derived, ::testing::Values(With::plugin, With::lua), name_of);

}  // namespace
}  // namespace mrc::dissector
