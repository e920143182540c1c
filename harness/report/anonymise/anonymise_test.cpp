#include "harness/report/anonymise/anonymise.hpp"

#include <gmock/gmock.h>

#include "harness/report/anonymise/anonymise_text.hpp"
#include "harness/report/stored/paths.hpp"
#include "reference/wire/encode.hpp"
#include "reference/wire/ip_frame.hpp"

namespace mrc::site {
namespace {

using namespace wire;
using Texts = std::vector<std::pair<std::string_view, std::string_view>>;

TEST(Anonymiser, AMessageKeepsOnlyTheSuitesWords) {
  Anonymiser anonymiser({}, {.hidden = {"GPU17.lab.example", "switch", "rack 4"}});
  for (const auto& [before, after] :
       Texts{{"from 2620:0:1::a to 10.1.2.2, and [2620:0:1:0::A]:22.",
              "from 3fff::1 to 198.18.0.2, and [3fff::1]:22."},
             {"peer:10.1.2.2:4971 or 10.1.2.2.", "peer:198.18.0.2:4971 or 198.18.0.2."},
             {"MRC-10.1.2.2-1, section 7.5.5.1 (7.5.5.6)", "MRC-10.1.2.2-1, section 7.5.5.1 (7.5.5.6)"},
             {"the next hop is b8:3f:d2:00:00:01", "the next hop is 02:a0:00:00:00:01"},
             {"gpu17, gpu17.lab.example. Rack 4, gpu170 and more", "host-1, host-1. host-3, (withheld)"},
             {"switch --filter switch.trim-mark", "host-2 --filter switch.trim-mark"},
             {"refused: /home/ann/x is not there", "refused: (withheld)"},
             {"6000000000101140262000000001000000000000000000aa", "(withheld)"},
             {"reth.r_key: expected 0x1a2b3c, observed 1715005",
              "reth.r_key: expected (hidden), observed (hidden)"},
             {"Write Only qp=77777 psn=15 va=0x7f00 len=1024 imm=0x5",
              "Write Only qp=77777 psn=15 va=(hidden) len=1024 imm=(hidden)"},
             {"fcbb:bbbb:100:201:: has entropy 0xdeadbeef", "fcbb:bbbb:100:201:: has entropy 0xdeadbeef"}}) {
    EXPECT_EQ(safe_message(before, anonymiser.stand_ins()), after);
  }
}

TEST(Anonymiser, AKeyThatIsNotKnownIsLeftOut) {
  Stored document{
      .json = {{"profile", "gpu9"}, {"error", "no answer"}, {"owner", "the"}, {"note", "gpu9 is late"}}};
  Anonymiser({document}, {}).apply(document);
  EXPECT_EQ(document.json,
            Json({{"profile", "Device A"}, {"error", "(withheld)"}, {"note", "Device A is late"}}));
}

TEST(Anonymiser, AFrameLosesItsSecretsAndKeepsWhatWasRightOrWrongWithIt) {
  const IpAddress site = *IpAddress::parse("2620:0:1::a");
  const Buffer payload(500, 0x77);
  capture::Annotated file;
  for (const char* inner : {"10.9.8.7", "2620:0:1::b"}) {
    Packet packet;
    packet.ethernet.src = {{0xB8, 0x3F, 0xD2, 0, 0, 1}};
    packet.ip = {.src = *IpAddress::parse(inner), .dst = *IpAddress::parse(inner)};
    set_write(packet, Opcode::write_only_imm,
              {.reth = {0x7777'7777'7777'7777, MemoryKey{0x7777'7777}, 500},
               .immdt = ImmDt{0x7777'7777},
               .payload = payload});
    file.frames.push_back({.bytes = encode(packet)});
    file.frames.emplace_back(file.frames.back()).bytes.back() ^= 1U;
    packet.outer = {{.src = site, .dst = site},
                    Srh{.segments = site.octets(), .tlvs = Bytes(payload).first(8)}};
    file.frames.push_back({.bytes = encode(packet)});
    IpFrame::of(file.frames.emplace_back(file.frames.back()).bytes)
        ->trim(200, Codepoints{}.trimmed, IpLength::corrected);
  }
  const capture::Annotated before = file;
  Buffer lldp = before.frames[0].bytes;
  lldp[12] = 0x88;
  file.frames.push_back({.bytes = lldp});
  for (capture::AnnotatedFrame& frame : file.frames) {
    frame.length = static_cast<std::uint32_t>(frame.bytes.size());
  }

  Anonymiser({}, {}).apply(file);
  for (std::size_t i = 0; i < before.frames.size(); ++i) {
    const auto was = parse(before.frames[i].bytes, {});
    const auto is = parse(file.frames[i].bytes, {});
    EXPECT_EQ(is->icrc(), was->icrc()) << i;
    EXPECT_TRUE(is->ip_checksum_valid()) << i;
  }
  for (const capture::AnnotatedFrame& frame : file.frames) {
    for (const Buffer& secret :
         {Buffer{0x26, 0x20, 0, 0}, Buffer{10, 9, 8, 7}, Buffer{0xB8, 0x3F, 0xD2}, Buffer{0x77, 0x77}}) {
      EXPECT_TRUE(std::ranges::search(frame.bytes, secret).empty());
    }
  }
}

TEST(Paths, AnAbsoluteOneBecomesItsLastPart) {
  for (const auto& [before, after] :
       Texts{{"/opt/mrc/bin/mrc run --dut=/home/ann/nic.toml --rig '/my rigs/a b.toml'",
              "mrc run --dut=nic.toml --rig 'a b.toml'"},
             {"cannot read /srv/x/: no", "cannot read x/: no"},
             {"http://a/b, plane0/leaf1, 3 / 4", "http://a/b, plane0/leaf1, 3 / 4"}}) {
    EXPECT_EQ(without_folders(before), after);
  }
}

}  // namespace
}  // namespace mrc::site
