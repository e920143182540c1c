#include <fmt/format.h>
#include "harness/config/profile_file.hpp"
#include "harness/config/rig.hpp"
#include "harness/config/testing.hpp"

namespace mrc::config {
namespace {

using namespace std::chrono_literals;
using ::testing::StartsWith;

const std::vector<std::string> models{"reference"};
const std::vector<std::string> host{"eth1", "eth2", "eth3", "eth4"};

const std::string head = "schema = \"mrc-profile/1\"\n";
const std::string dscp = "[dscp]\nno_trim = 1\ntrimmed = 2\ncontrol = 3\n";
const std::string rig = R"(schema = "mrc-rig/1"
[agent]
command = ["ssh", "dut"]
[network]
tester_address = "192.0.2.1"
device_address = "192.0.2.2"
[[planes]]
interface = "eth1"
)";

struct Config : FileTest {
  std::string profile_error(const std::string& content) const {
    return error([&] { load_profile(file(content), models); });
  }

  std::string rig_error(const std::string& from, const std::string& to) const {
    return error([&] { load_rig(file(edited(rig, from, to)), host); });
  }
};

TEST_F(Config, AProfileIsReadWhole) {
  const tester::Profile profile = load_profile(file(head + R"(name = "X"
udp_port = 4791
pmtu = 2048
control_p_key = 0x1234
[dscp]
no_trim = 1
trimmable = 4
trimmed = 2
control = 3
[capabilities]
trim_nack = false
[readings]
A7 = "msb-first"
[timing]
reply_ms = 250
[[known_deviations]]
requirement = "MRC-6.4-1"
reason = "ticket 7"
)"),
                                               models);
  EXPECT_EQ(profile.name, "X");
  EXPECT_FALSE(profile.model);
  EXPECT_EQ(profile.udp_port, 4791);
  EXPECT_EQ(profile.pmtu, 2048U);
  EXPECT_EQ(profile.control_p_key, 0x1234);
  EXPECT_EQ(profile.codepoints.trimmable_retx, Dscp{4});
  EXPECT_EQ(profile.codepoints.trimmed_lasthop, Dscp{2});
  EXPECT_FALSE(profile.capabilities.at(tester::Capability::trim_nack));
  EXPECT_EQ(profile.readings.of(OpenPoint::bitmap_order), std::vector{Reading::msb_first});
  EXPECT_EQ(profile.timing.reply, 250ms);
  EXPECT_EQ(profile.known_deviations.at("MRC-6.4-1"), "ticket 7");
}

TEST_F(Config, EncapsulationsAreKnownNamesAndIncludePlainIp) {
  EXPECT_EQ(load_profile(file(head + "encapsulations = ['srv6', 'ip']\n" + dscp), models).encapsulations,
            (std::vector{tester::Encapsulation::ip, tester::Encapsulation::srv6}));
  EXPECT_EQ(profile_error(head + "encapsulations = ['ip', 'srv7']\n" + dscp),
            "2: encapsulations has \"srv7\"; did you mean 'srv6'?");
  EXPECT_EQ(profile_error(head + "encapsulations = ['srv6']\n" + dscp),
            "2: encapsulations lacks \"ip\", over which the rig is checked; add it");
}

TEST_F(Config, WindowsAreSortedAndFitAByte) {
  EXPECT_EQ(load_profile(file(head + "mprs = [8, 4, 8]\n" + dscp), models).mprs,
            (std::vector<std::uint8_t>{4, 8}));
  for (const char* wrong : {"[512]", "[0, 4]", "[]", "4", "['4']"}) {
    EXPECT_EQ(profile_error(fmt::format("{}mprs = {}\n{}", head, wrong, dscp)),
              "2: mprs should be a list of one or more whole numbers from 1 to 255");
  }
}

TEST_F(Config, AByteOrderMarkAndCrlfChangeNothing) {
  const std::string content =
      "\xEF\xBB\xBFschema = \"mrc-profile/1\"\r\n[dscp]\r\nno_trim = 1\r\ntrimmed = 2\r\ncontrol = 3";
  EXPECT_EQ(load_profile(file(content), models).codepoints.control, Dscp{3});
}

TEST_F(Config, AWrongProfileGivesItsLineAndAMend) {
  EXPECT_EQ(profile_error(head + "udp_prot = 1\n" + dscp),
            "2: udp_prot is an unknown key; did you mean 'udp_port'?");
  EXPECT_EQ(profile_error(head + dscp + "trimable = 1"),
            "6: dscp.trimable is an unknown key; did you mean 'trimmable'?");
  EXPECT_EQ(profile_error(head + dscp + "trimmable = 64"),
            "6: dscp.trimmable is 64; it should be from 0 to 63");
  EXPECT_THAT(profile_error(head + dscp + "trimmable = \"4\""),
              StartsWith("6: dscp.trimmable should be a whole number"));
  EXPECT_THAT(profile_error(head + dscp + "trimmable = 2"),
              StartsWith("4: dscp.trimmed is 2, which another role has"));
  EXPECT_THAT(profile_error(head), StartsWith("1: dscp.no_trim is missing; add no_trim ="));
  EXPECT_THAT(profile_error(head + "pmtu = 1500\n" + dscp),
              StartsWith("2: pmtu is 1500; it should be 256, 512"));
  EXPECT_THAT(profile_error(head + "name = X\n"), StartsWith("2: this is not valid TOML"));
  EXPECT_EQ(profile_error(head + dscp + "[readings]\nA7 = \"msb_first\""),
            "7: readings.A7 has no reading \"msb_first\"; did you mean 'msb-first'?");
  EXPECT_THAT(profile_error(head + dscp + "[[known_deviations]]\nrequirement = \"MRC-6.4-1\""),
              StartsWith("6: known_deviations.reason is missing"));
}

TEST_F(Config, AFileOfAnotherKindOrVersionIsNamedAsSuch) {
  EXPECT_THAT(profile_error(""), StartsWith("1: schema is missing"));
  EXPECT_THAT(profile_error(rig), ::testing::EndsWith("profiles go with --dut, and rigs with --rig"));
  EXPECT_THAT(profile_error("schema = \"mrc-profile/2\""),
              ::testing::EndsWith("a newer mrc may read this file"));
  EXPECT_THAT(profile_error(std::string("\xFF\xFEs\0", 4)), StartsWith("1: the file is UTF-16"));
}

TEST_F(Config, AKeyOfTooManyPartsIsRefusedButDotsInTextAreNot) {
  std::string dotted = "a";
  for (int part = 0; part < 40'000; ++part) {
    dotted += ".a";
  }
  for (const std::string& line : {dotted + " = 1", "[" + dotted + "]", "[[" + dotted + "]]",
                                  "x = {" + dotted + " = 1}", R"('#'."\"".)" + dotted + " = 1"}) {
    EXPECT_THAT(profile_error(head + line), StartsWith("2: a dotted key has more than 16 parts"));
  }
  for (const std::string quote : {"'", "\"", "'''", R"(""")"}) {
    const std::string text = fmt::format("{0}# {1}\nname = {2}{1}{2}\n{3}", head, dotted, quote, dscp);
    EXPECT_EQ(load_profile(file(text), models).name, dotted);
  }
}

TEST_F(Config, ARigIsABareCableOnlyIfItSaysSo) {
  EXPECT_FALSE(load_rig(file(rig), host).bare_cable);
  EXPECT_TRUE(load_rig(file(edited(rig, "[network]", "[network]\nbare_cable = true")), host).bare_cable);
}

TEST_F(Config, AnIpv4RigMayHaveSrv6AroundIt) {
  const std::string outer = "[network]\ndevice_sid = 'fcbb:bbbb:2::'\nouter_source = '2001:db8::1'";
  EXPECT_EQ(load_rig(file(edited(rig, "[network]", outer)), host).addressing.outer_source,
            IpAddress::parse("2001:db8::1"));
  EXPECT_THAT(rig_error("[network]", "[network]\ndevice_sid = '192.0.2.7'"),
              ::testing::EndsWith("should be an IPv6 address"));
}

TEST_F(Config, ARigIsReadWhole) {
  const Rig loaded = load_rig(
      file(rig +
           "gateway = \"192.0.2.9\"\n[[planes]]\ninterface = \"eth2\"\nnext_hop_mac = \"02:00:00:00:00:07\""),
      host);
  EXPECT_EQ(loaded.agent_command, (std::vector<std::string>{"ssh", "dut"}));
  EXPECT_EQ(to_string(loaded.addressing.device), "192.0.2.2");
  ASSERT_EQ(loaded.planes.size(), 2U);
  EXPECT_EQ(to_string(*loaded.planes[0].gateway), "192.0.2.9");
  EXPECT_EQ(loaded.planes[1].next_hop_mac->octets[5], 7);
}

TEST_F(Config, AWrongRigGivesItsLineAndAMend) {
  EXPECT_EQ(rig_error("eth1", "eht1"),
            "8: planes.interface \"eht1\" is not on this host; did you mean 'eth1'?");
  EXPECT_THAT(rig_error("interface = \"eth1\"", ""), StartsWith("7: planes.interface is missing"));
  EXPECT_THAT(rig_error("[[planes]]", "[planes]"), StartsWith("7: planes should be a list of tables"));
  EXPECT_THAT(rig_error("192.0.2.1", "192.0.2.1/24"),
              StartsWith("5: network.tester_address \"192.0.2.1/24\" is not an IP"));
  EXPECT_THAT(rig_error("192.0.2.2", "2001:db8::2"),
              StartsWith("6: network.device_address is of another IP version"));
  EXPECT_THAT(rig_error(R"(["ssh", "dut"])", "\"ssh dut\""), StartsWith("3: agent.command should be a list"));
  EXPECT_THAT(rig_error(R"(["ssh", "dut"])", "[]"), StartsWith("3: agent.command should be a list"));
}

TEST_F(Config, TheShippedExamplesLoad) {
  EXPECT_EQ(load_profile(MRC_SOURCE_DIR "/vendors/profiles/example.toml", models).model, "reference");
  EXPECT_EQ(load_rig(MRC_SOURCE_DIR "/vendors/rigs/back-to-back.toml", host).planes.size(), 1U);
  EXPECT_EQ(load_rig(MRC_SOURCE_DIR "/vendors/rigs/planes.toml", host).planes.size(), 4U);
  EXPECT_TRUE(load_rig(MRC_SOURCE_DIR "/vendors/rigs/through-a-switch.toml", host).planes[0].gateway);
}

}  // namespace
}  // namespace mrc::config
