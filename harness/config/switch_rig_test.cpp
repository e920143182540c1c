// A switch's profile and its rig.
#include "harness/config/switch_rig.hpp"

#include "harness/config/profile_file.hpp"
#include "harness/config/section.hpp"
#include "harness/config/testing.hpp"

namespace mrc::config {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::vector<std::string> bench_host{"eth1", "eth2", "eth3", "eth4"};

const std::string profile = R"(schema = "mrc-profile/1"
dscp = {no_trim = 1, trimmable = 2, trimmed = 3, control = 4}
readings = {A13 = "stale"}
[switch]
queue_bytes = 100_000
ecmp = ["flow_label"]
trimming = {bytes = 206}
ecn = {min_bytes = 10_000, max_bytes = 50_000}
hop_field = {offset = 10, width = 2}
srv6 = {f1616 = ["uA"]}
)";

const std::string bench_rig = R"(schema = "mrc-switch-rig/1"
hooks = {block = ["./hooks", "{port}"], release = ["true"]}
routes = {ecmp_ipv6 = "2001:db8:e::1"}
srv6 = {f3216 = "fcbb:bbbb::", f1616 = "fd00::", node = 1}
[[inputs]]
interface = "eth1"
ipv6 = "2001:db8:1::2"
gateway = "2001:db8:1::1"
[[outputs]]
interface = "eth2"
ipv6 = "2001:db8:2::2"
switch_mac = "02:00:00:00:00:01"
switch_port = "swp2"
[[outputs]]
interface = "eth3"
ipv6 = "2001:db8:3::2"
gateway = "2001:db8:3::1"
usid = 2
)";

struct SwitchConfig : FileTest {
  tester::SwitchClaims claims(const std::string& text = profile) const {
    return load_profile(file(text), {}).as_switch.value();
  }
  SwitchRig load(const std::string& text) const {
    const tester::SwitchClaims claimed = claims();
    return load_switch_rig(file(text), bench_host, claimed);
  }
};

struct Mistake {
  std::string from;
  std::string to;
  std::string message;
};

TEST_F(SwitchConfig, AProfileIsReadWhole) {
  const tester::SwitchClaims read = claims();
  EXPECT_EQ(read.kind, tester::DeviceKind::hardware);
  EXPECT_EQ(read.queue_bytes, 100'000U);
  EXPECT_EQ(read.trimming->bytes, 206U);
  EXPECT_EQ(read.ecn->surely_below(), 8500U);
  EXPECT_EQ(read.ecn->surely_above(), 57'500U);
  EXPECT_EQ(read.hop_field->mask(), 0x00300000U);
  EXPECT_THAT(read.ecmp, ElementsAre(tester::HashInput::flow_label));
  EXPECT_EQ(read.format_with(tester::Srv6Feature::ua), wire::UsidFormat::f1616);
  EXPECT_EQ(read.format_with(tester::Srv6Feature::un), std::nullopt);
  EXPECT_THAT(read.pins, ElementsAre(Reading::length_stale));
}

TEST_F(SwitchConfig, AProfileThatWouldGiveWrongVerdictsIsRefused) {
  for (const Mistake& mistake : std::vector<Mistake>{
           {"queue_bytes = 100_000", "", "switch.queue_bytes is missing"},
           {"trimmable = 2, ", "", "dscp.trimmable must be given"},
           {"control = 4", "control = 2", "dscp.control is a data DSCP too"},
           {"bytes = 206", "bytes = 1000", "switch.trimming.bytes is too near the pmtu"},
           {"max_bytes = 50_000", "max_bytes = 5000", "switch.ecn.max_bytes"},
           {"max_bytes = 50_000", "max_bytes = 500_000", "switch.ecn.max_bytes"},
           {"offset = 10", "offset = 31", "switch.hop_field.offset"},
           {"uA", "ua", "did you mean 'uA'?"},
           {"A13", "A7", "A7"},
           {"readings", "p_key = 0xFFFF\nreadings", "p_key is for an endpoint"},
       }) {
    EXPECT_THAT(error([&] { claims(edited(profile, mistake.from, mistake.to)); }),
                HasSubstr(mistake.message));
  }
}

TEST_F(SwitchConfig, ARigIsReadWhole) {
  const SwitchRig read = load(bench_rig);
  EXPECT_THAT(read.hooks.at(Hook::block), ElementsAre((path.parent_path() / "hooks").string(), "{port}"));
  EXPECT_THAT(read.hooks.at(Hook::release), ElementsAre("true"));
  EXPECT_EQ(read.ports.at(1).switch_port, "swp2");
  EXPECT_TRUE(read.ports.at(1).switch_mac);
  EXPECT_EQ(read.layout.outputs.at(1).usid, wire::Usid{2});
  EXPECT_THAT(read.layout.outputs.at(1).hop_values, ElementsAre(1));
  EXPECT_EQ(to_string(read.layout.blocks.at(wire::UsidFormat::f1616).container({*read.layout.node})),
            "fd00:1::");
}

TEST_F(SwitchConfig, AMistakeInARigIsNamed) {
  for (const Mistake& mistake : std::vector<Mistake>{
           {"mrc-switch-rig/1", "mrc-rig/1", "mrc-switch-rig/1"},
           {"eth3", "eth2", "eth2"},
           {"eth3", "eth9", "eth9"},
           {"2001:db8:3::2", "2001:db8:2::2", "2001:db8:2::2 is in the rig already"},
           {"2001:db8:3::2", "192.0.2.1", "should be an IPv6 address"},
           {"usid = 2", "ipv4 = '192.0.2.1'", "should be on every port or on none"},
           {"usid = 2", "usid = 1", "0x1 is in the rig already"},
           {"usid = 2", "hop_values = [4]", "hop field holds 0 to 3"},
           {"usid = 2", "hop_values = [0]", "in the rig already"},
           {"usid = 2", "last_hop = true", "switch_port is missing"},
           {"switch_port", "last_hop = true\nswitch_port", "cannot be the first output's"},
           {"swp2", "swp2; reboot", "should be letters, digits"},
           {"swp2", "-f", "not start with a hyphen"},
           {R"(, release = ["true"])", "", "hooks.release is missing"},
           {"release =", "cleanup =", "hooks.release is missing"},
           {"release =", "setup = ['x', '{port}'], release =", "only block and release are given"},
           {"fd00::", "fcbb::", "could not tell the formats apart"},
           {"ecmp_ipv6 = \"2001:db8:e::1\"", "ecmp_ipv4 = '192.0.2.1'",
            "needs an ipv4 address on every port"},
       }) {
    EXPECT_THAT(error([&] { load(edited(bench_rig, mistake.from, mistake.to)); }),
                HasSubstr(mistake.message));
  }
}

TEST_F(SwitchConfig, TheVendorsExamplesLoadOnlyWhenTheyAreFilledIn) {
  for (const auto& [name, folder] :
       {std::pair{"sonic-tomahawk-5", "sonic"}, std::pair{"sonic-tomahawk-6", "sonic"},
        std::pair{"cumulus-spectrum", "cumulus"}}) {
    const std::filesystem::path vendors = MRC_SOURCE_DIR "/vendors";
    std::string text = read_file(vendors / "profiles" / (name + std::string(".toml")));
    EXPECT_THAT(text, HasSubstr("(not verified on hardware)"));
    EXPECT_THAT(error([&] { claims(text); }), HasSubstr("FILL IN"));
    if (text.find(R"({ bytes = "FILL IN")") != std::string::npos) {
      text = edited(text, R"({ bytes = "FILL IN")", "{ bytes = 256");
    }
    for (const char* value : {"1", "2", "46", "900_000", "100_000", "200_000"}) {
      text = edited(text, R"(= "FILL IN")", std::string("= ") + value);
    }
    EXPECT_EQ(
        load_switch_rig(vendors / "switches" / folder / "rig.toml", bench_host, claims(text)).hooks.size(),
        std::string_view(folder) == "sonic" ? 6U : 4U);
  }
}

}  // namespace
}  // namespace mrc::config
