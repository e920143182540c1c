// SPDX-License-Identifier: GPL-2.0-or-later
// The installer, the profile and the manual's filters. The home is a scratch folder.
#include <unistd.h>

#include <fstream>
#include <regex>
#include <set>

#include "dissector/tests/tshark.hpp"

namespace mrc::dissector {
namespace {

using ::testing::HasSubstr;

const std::string install = for_shell(MRC_SOURCE_DIR "/dissector/install");
const std::string sample = for_shell(MRC_SOURCE_DIR "/pcaps/forms/srv6.pcapng");

class Install : public TsharkTest {
 protected:
  void SetUp() override {
    if (as_user("true").code != 0 && std::getenv("CI") == nullptr) {
      GTEST_SKIP() << "this host does not allow user namespaces";
    }
  }

  /// Root would install for the whole host.
  Output as_user(const std::string& script) const {
    return sh((geteuid() == 0 ? "unshare --user --map-user=1000 --map-group=1000 bash -ec " : "bash -ec ") +
              for_shell(script));
  }
};

TEST_F(Install, ThePluginOrTheLuaFileTakesTheOthersPlaceAndBothCanBeRemoved) {
  const std::string streams = "; tshark -G fields | grep -cP '\\tmrc.(stream|bth.psn)\\t' || true";
  EXPECT_EQ(as_user(install + " " + for_shell(MRC_PLUGIN) + streams).out, "2\n");
  EXPECT_EQ(as_user(install + " --lua" + streams).out, "1\n");
  EXPECT_EQ(as_user(install + " " + for_shell(MRC_PLUGIN) + "; find .local -name mrc.lua" + streams).out,
            "2\n");
  EXPECT_EQ(as_user(install + " --remove" + streams).out, "0\n");
}

TEST_F(Install, AProfileThatTheUserHasChangedIsKept) {
  const Output run = as_user(install + " --lua; echo mine >.config/wireshark/profiles/MRC/colorfilters; " +
                             install + " --lua; cat .config/wireshark/profiles/MRC/colorfilters");
  EXPECT_EQ(run.out, "mine\n");
  EXPECT_THAT(run.err, HasSubstr("kept your own"));
}

TEST_F(Install, WithTheProfileLegalTrafficHasNoWarningAndEachKindItsColour) {
  ASSERT_EQ(as_user(install + " " + for_shell(MRC_PLUGIN)).code, 0);
  const std::string complaints = " -r " + sample + " -Y '_ws.expert.severity >= warning' | wc -l";
  EXPECT_EQ(as_user("tshark" + complaints).out, "59\n");
  const Output with_profile = as_user("tshark -C MRC" + complaints);
  EXPECT_EQ(with_profile.out, "0\n");
  EXPECT_EQ(with_profile.err, "");

  const std::string colours = "tshark -C MRC --color -T fields -e frame.coloring_rule.name -r ";
  const Output legal = as_user(colours + sample + " | LC_ALL=C sort -u");
  EXPECT_EQ(legal.out,
            "MRC ACK\nMRC NACK or NAK\nMRC SACK\nMRC SACK with holes\nMRC congestion\nMRC probe\nMRC "
            "retransmission\nMRC trim\nMRC write\n");
  EXPECT_EQ(legal.err, "");
  EXPECT_THAT(as_user(colours + for_shell(MRC_SOURCE_DIR "/pcaps/violations/icrc.pcapng")).out,
              HasSubstr("MRC violation"));
}

TEST_F(Install, TheProfileWorksWithTheLuaFileToo) {
  const Output run =
      as_user(install +
              " --lua 2>/dev/null; tshark -C MRC --color -T fields -e frame.coloring_rule.name -r " + sample);
  EXPECT_THAT(run.out, HasSubstr("MRC trim"));
  EXPECT_EQ(run.err, "");
}

using Manual = TsharkTest;

TEST_F(Manual, TheFilterReferenceHasEveryFieldAndNoOther) {
  std::stringstream text;
  text << std::ifstream(MRC_SOURCE_DIR "/docs/wireshark-fields.md").rdbuf();
  std::set<std::string> listed;
  // A row has a prefix in its first cell, and the names that follow it in its second.
  const std::regex row(R"(\| `(mrc[a-z_.]*)` \|([^|]*)\|.*)");
  const std::regex name("`([a-z_.]+)`");
  for (const std::string& line : split(text.str(), '\n')) {
    if (std::smatch cells; std::regex_match(line, cells, row)) {
      const std::string names = cells[2];
      listed.insert(cells[1]);
      for (std::sregex_iterator at(names.begin(), names.end(), name), end; at != end; ++at) {
        listed.insert(cells[1].str() + "." + (*at)[1].str());
      }
    }
  }
  std::set<std::string> registered{"mrc", "mrc.expert"};
  for (const auto& [field, type] : field_types(With::plugin)) {
    registered.insert(field);
  }
  EXPECT_EQ(listed, registered);
}

}  // namespace
}  // namespace mrc::dissector
