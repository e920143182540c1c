// SPDX-License-Identifier: GPL-2.0-or-later
// The plugin's statistics, as tshark -z prints them.
#include <regex>

#include "dissector/tests/frames.hpp"

namespace mrc::dissector::frames {
namespace {

/// The counts that are not 0, below the root. A child's name is "parent/child".
using Counts = std::map<std::string, int>;

class Statistics : public TsharkTest {
 protected:
  /// One pass and two must count the same.
  Counts count(const std::string& tree, const std::vector<Packet>& packets) const {
    const std::string arguments = "-q -z " + tree + " -r " + capture(records(packets));
    const std::string text = tshark(arguments);
    EXPECT_EQ(tshark("-2 " + arguments), text);

    const std::regex node("^( +)(\\S.*?)  +([0-9]+) ");
    Counts counts;
    std::string parent;
    for (const std::string& line : split(text, '\n')) {
      if (std::smatch match; std::regex_search(line, match, node)) {
        const bool child = match.length(1) > 1;
        parent = child ? parent : match.str(2);
        if (match.str(3) != "0") {
          counts[child ? parent + '/' + match.str(2) : parent] = std::stoi(match.str(3));
        }
      }
    }
    return counts;
  }
};

TEST_F(Statistics, CountsOpcodes) {
  EXPECT_EQ(
      count("mrc_opcodes,tree", {write_only(1), write_only(2), sack(2, 2), write_only(3).set(0, 1, 0xc4),
                                 write_only(4).set(0, 1, 0x0a).with(&Packet::port, 4791)}),
      (Counts{{"Write Only", 2}, {"SACK", 1}, {"Undefined (0xc4)", 1}}));
}

TEST_F(Statistics, CountsNackReasonsButNotThoseOfDamagedFrames) {
  EXPECT_EQ(count("mrc_nacks,tree", {nack(1), nack(2), nack(3, 0x19), nack(4, 3), ack(5, 0x61),
                                     nack(6, 6).with(&Packet::bad_icrc, true)}),
            (Counts{{"TRIMMED", 2}, {"UNEXP_EVENT", 1}, {"Reserved (0x03)", 1}}));
}

TEST_F(Statistics, ChargesEachMishapToTheEvOfTheRequest) {
  const Counts expected{{"0x0001c001", 2},
                        {"0x0001c001/Trimmed", 1},
                        {"0x0001c001/NACKs", 1},
                        {"0x0001c001/CE marked", 1},
                        {"0x0001c001/Marked SACKs", 1},
                        {"0x0002c002", 2},
                        {"0x0002c002/Retransmissions", 1},
                        {"0x0002c002/Bad iCRC", 1},
                        {"0x0003c003/NACKs", 1}};
  EXPECT_EQ(
      count("mrc_evs,tree",
            {
                write_only(1).on(0x0001c001).trimmed(),
                nack(1).reflecting(0xc0010001),  // The other reading of the entropy's halves.
                write_only(2).on(0x0001c001).with(&Packet::ce, true),
                sack(0, 2).reflecting(0x0001c001).set(body + 1, 1, 0x20), write_only(1).on(0x0002c002).rtx(),
                write_only(3).on(0x0002c002).with(&Packet::bad_icrc, true),
                nack(9).reflecting(0x0003c003),  // Its request is not in the capture.
            }),
      expected);
}

TEST_F(Statistics, CountsByUsidPathUnderSrv6AndTakesAFilter) {
  EXPECT_EQ(
      count("mrc_evs,tree,mrc.stream==0",
            {write_only(1).with(&Packet::usid, 0x1001), write_only(2).with(&Packet::usid, 0x1002).trimmed(),
             nack(2).with(&Packet::usid, 0x1003), write_only(1).qp(0x77).with(&Packet::usid, 0x1004)}),
      (Counts{{"1001 > d001", 1}, {"1002 > d001", 1}, {"1002 > d001/Trimmed", 1}, {"1002 > d001/NACKs", 1}}));
}

}  // namespace
}  // namespace mrc::dissector::frames
