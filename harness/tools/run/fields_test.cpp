// Every field of every header: a wrong value must bring a finding, unless the text leaves the field free.
#include <gmock/gmock.h>

#include <sstream>

#include "harness/tools/run/testing.hpp"

namespace mrc::runner::testing {
namespace {

using devices::Transit;
using wire::Opcode;

struct Layout {
  std::string_view packet;
  Opcode opcode;
  /// Bytes from the BTH, or from the IPv6 header if it starts with "ip.".
  std::ptrdiff_t start;
  /// "name:bits", in wire order.
  std::string fields;
};

std::vector<Layout> layouts() {
  const std::string ip =
      "ip.version:4 ip.dscp:6 ip.ecn:2 ip.label:20 ip.length:16 ip.next:8 ip.hops:8 ip.src:128 ip.dst:128 "
      "udp.sport:16 udp.dport:16 udp.length:16 udp.checksum:16";
  const std::string bth =
      "opcode:8 se:1 mig:1 pad:2 tver:4 p_key:16 var_res:8 dqp:24 a:1 res:1 rtx:1 ts:1 inv_res:4 psn:24 ";
  const std::string stamp = "timestamp:16 tsr:1 res:11 ftype:4 ";
  const std::string ids = "entropy:32 spdcid:16 dpdcid:16 res:8 ";
  constexpr std::ptrdiff_t to_ip = -48;
  return {
      {"write", Opcode::write_only_imm, to_ip, ip},
      {"sack", Opcode::sack, to_ip, ip},
      {"write", Opcode::write_only_imm, 0,
       bth + "rqmsn:16 msn:16 " + stamp + "va:64 r_key:32 dmalen:32 immediate:32"},
      {"ack", Opcode::ack, 0, bth + "syndrome:8 msn:24"},
      {"sack", Opcode::sack, 0,
       bth + "res:9 m:2 res:3 pr:1 res:1 ack_psn_offset:16 " + ids +
           "cack_psn:24 cc_type:4 cc_fl:4 mpr:8 sack_offset:16 bitmap:64 timestamp:16 res:1 ooo_count:15 "
           "restore:1 penalty:7 rcvd_bytes:24"},
      {"nack", Opcode::nack, 0,
       bth + "res:16 reason:8 vendor_info:8 " + ids + "nack_psn:24 cc_type:4 cc_fl:4 res:8 timestamp:16"},
      {"probe", Opcode::probe, 0,
       bth + "res:24 vendor_info:8 probe_id:16 res:16 spdcid:16 dpdcid:16 " + stamp},
      {"request", Opcode::endpoint_request, 0,
       bth + "res:14 op:2 res:8 vendor_info:8 port_status_mask:32 res:32 " + stamp},
      {"response", Opcode::endpoint_response, 0, bth + "res:12 op:2 res:210 timestamp:16 res:48"},
  };
}

struct Field {
  std::string name;  ///< "packet.field".
  Opcode opcode;
  std::ptrdiff_t bit;  ///< From the start of the BTH.
  std::ptrdiff_t bits;
};

std::vector<Field> all_fields() {
  std::vector<Field> fields;
  for (const Layout& layout : layouts()) {
    std::istringstream words(layout.fields);
    std::ptrdiff_t bit = 8 * layout.start;
    for (std::string word; words >> word; bit += fields.back().bits) {
      const std::size_t colon = word.find(':');
      fields.push_back({std::string(layout.packet) + "." + word.substr(0, colon), layout.opcode, bit,
                        std::stol(word.substr(colon + 1))});
    }
  }
  return fields;
}

/// By a pattern of names, which may end in the bit that is flipped: why another value breaks nothing.
const std::vector<std::pair<std::string, std::string_view>> exemptions{
    {".*[.]res", "The tables say only \"Reserved\", and give no value"},
    {"(write|ack)[.](var|inv)_res", "Table 6-4: reserved, with no value given"},
    {".*[.]vendor_info", "Tables 7-17, 7-19 and 7-21: vendor specific"},
    {".*[.]cc_fl", "Tables 7-15 and 7-17: not used"},
    {".*[.]ip[.]hops|sack[.]ip[.]ecn", "7.5.5 leaves it to RoCE, which leaves it to the host"},
    {"write[.]ip[.]ecn last", "8.2: ECT(0) becomes CE, which the path may have set"},
    {"write[.]ip[.]label first", "9.1: only bits 15:0 are entropy"},
    {"sack[.](ip[.]label|udp[.]sport)", "7.5.2.1: a reply's own entropy is implementation-defined"},
    {"(write|ack)[.]mig|.*[.]p_key first", "6.2.2.1 keeps RC's MigReq and limited membership"},
    {"(write|probe|request)[.](timestamp|tsr)",
     "Tables 6-7, 7-19 and 7-21: the clock and its resolution are the sender's"},
    {"(ack|sack|nack|probe)[.](a|ts)|(ack|probe)[.]rtx|ack[.]se",
     "Table 7-11 and RC give these a meaning only in writes"},
    {"sack[.](restore|penalty)", "7.5.1: the penalty is implementation dependent"},
    {"probe[.]opcode first", "7.4.6: it is then no MRC packet, and a device need send no probes"},
    {"probe[.](psn|probe_id)", "7.4.6: the PSN is reserved, and the id the requestor's"},
    {"request[.]psn|response[.]psn first", "7.3: bits 15:0 are the requestor's, and the rest unused"},
    {"(request|response)[.](se|mig|pad|p_key|var_res|a|rtx|ts|inv_res)",
     "Table 7-11 leaves endpoint packets out, and 7.5.6 gives no values"},
};

std::string name_of(const Field& field, std::ptrdiff_t bit) {
  return field.name + (bit == field.bit ? " first" : " last");
}

auto matches(const std::string& pattern) {
  return ::testing::MatchesRegex("(" + pattern + ")( first| last)?");
}

bool is_exempt(const std::string& name) {
  return std::ranges::any_of(exemptions,
                             [&](const auto& entry) { return ::testing::Value(name, matches(entry.first)); });
}

/// Calls `edit(first byte of the BTH)` on each such frame, and gives it a fresh iCRC.
std::function<void(Transit&)> editing(Opcode opcode, const std::function<void(std::uint8_t*)>& edit) {
  return [=](Transit& t) {
    if (t.packet.bth.opcode == opcode && t.packet.as<wire::Trimmed>() == nullptr) {
      t.rewrite = [&edit](Buffer& frame) {
        const wire::Offsets at = wire::parse_envelope(frame)->offsets;
        edit(&frame[at.bth]);
        const std::size_t end = frame.size() - wire::icrc_size;
        wire::store_icrc(MutableBytes(frame).subspan(end),
                         wire::compute_icrc(Bytes(frame).subspan(at.ip, end - at.ip)));
      };
    }
  };
}

/// The cheapest cases come first. A device that fails preflight is told apart too, though by an ERROR.
bool is_noticed(const devices::Alteration& alteration) {
  const Lab lab{
      .alteration = alteration, .wire = Wire::perfect, .effort = {.share = 0.1}, .decisive = Verdict::fail};
  return std::ranges::any_of(std::array{"explore.re*-fields", "*"}, [&](const char* filter) {
    const Result result = to_result(lab.run(filter));
    return result.exit_code != ExitCode::passed || result.count(Verdict::warn) > 0;
  });
}

TEST(FieldSweep, EachFieldThatADeviceSendsIsJudgedOrExempt) {
  for (const Field& field : all_fields()) {
    for (const std::ptrdiff_t bit : std::set{field.bit, field.bit + field.bits - 1}) {
      const auto flip = [bit](std::uint8_t* bth) {
        bth[bit >> 3] ^= static_cast<std::uint8_t>(0x80U >> (bit & 7));
      };
      if (!is_exempt(name_of(field, bit))) {
        EXPECT_TRUE(is_noticed({.egress = {editing(field.opcode, flip)}})) << name_of(field, bit);
      }
    }
  }
}

TEST(FieldSweep, EachExemptionNamesAField) {
  std::vector<std::string> names;
  for (const Field& field : all_fields()) {
    names.insert(names.end(), {name_of(field, field.bit), name_of(field, field.bit + field.bits - 1)});
  }
  for (const auto& [pattern, reason] : exemptions) {
    EXPECT_THAT(names, ::testing::Contains(matches(pattern))) << reason;
  }
}

/// The device drops a packet of this kind if `is_odd` holds of it.
template <class Body>
devices::Alteration minds(const std::function<bool(const wire::Packet&, const Body&)>& is_odd) {
  return devices::on_ingress<Body>([is_odd](Transit& t, Body& body) { t.drop = is_odd(t.packet, body); });
}

template <class Body>
void expect_bth_ignored(std::string_view kind) {
  using Test = bool (*)(const wire::Bth&);
  const std::map<std::string_view, Test> tests{
      {"se", [](const wire::Bth& b) { return b.se; }},
      {"m", [](const wire::Bth& b) { return b.m; }},
      {"pad", [](const wire::Bth& b) { return b.pad != 0; }},
      {"var_res", [](const wire::Bth& b) { return b.var_res != 0; }},
      {"inv_res", [](const wire::Bth& b) { return b.inv_res != 0; }}};
  for (const auto& entry : tests) {
    EXPECT_TRUE(is_noticed(minds<Body>([&entry](const wire::Packet& p, const Body& /*body*/) {
      return entry.second(p.bth);
    }))) << kind
         << "." << entry.first;
  }
}

// Reserved bits are left out: the text says of none that a receiver must ignore it.
TEST(FieldSweep, ADeviceThatMindsAFieldWhichItMustIgnoreIsNoticed) {
  using namespace wire;
  expect_bth_ignored<Sack>("sack");
  expect_bth_ignored<Neth>("nack");
  expect_bth_ignored<Peth>("probe");
  const std::map<std::string_view, devices::Alteration> devices{
      {"write.m", minds<Write>([](auto& p, auto& /*w*/) { return p.bth.m; })},
      {"write.rqmsn", minds<Write>([](auto& p, auto& w) {
         return p.bth.opcode == Opcode::write_only && w.meth.rqmsn != Msn();
       })},
      {"write.tsr", minds<Write>([](auto& /*p*/, auto& w) { return w.tseth && w.tseth->tsr; })},
      {"write.ecn", minds<Write>([](auto& p, auto& /*w*/) { return p.ip.ecn == Ecn::not_ect; })},
      {"write.sport", minds<Write>([](auto& p, auto& /*w*/) { return p.udp.sport < first_dynamic_port; })},
      {"write.label", minds<Write>([](auto& p, auto& /*w*/) { return p.ip.flow_label > 0xFFFF; })},
      {"sack.mpr", devices::on_ingress<Sack>([](Transit& t, Sack& s) {
         if (t.sound && !t.qp.connection.dynamic_mpr && s.mpr > t.qp.connection.mpr) {
           t.device.call(tester::FailQp{t.qp.qpn});
         }
       })},
      {"nack.vendor_info", minds<Neth>([](auto& /*p*/, auto& n) { return n.vendor_info != 0; })},
      {"probe.psn", minds<Peth>([](auto& p, auto& /*probe*/) { return p.bth.psn != Psn(); })},
      {"probe.vendor_info", minds<Peth>([](auto& /*p*/, auto& probe) { return probe.vendor_info != 0; })},
      {"request.vendor_info", minds<Erth>([](auto& /*p*/, auto& e) { return e.vendor_info != 0; })},
  };
  for (const auto& [name, alteration] : devices) {
    EXPECT_TRUE(is_noticed(alteration)) << name;
  }
}

TEST(FieldSweep, ADeviceThatSkipsACheckOfAHeaderIsNoticed) {
  using namespace wire;
  const auto skipping = [](Opcode opcode, const std::function<void(Transit&)>& mend) {
    return devices::Alteration{
        .ingress = {[=](Transit& t) { t.packet.bth.opcode == opcode ? mend(t) : void(); }}};
  };
  for (const Opcode opcode : {Opcode::write_only, Opcode::ack, Opcode::sack, Opcode::nack, Opcode::probe,
                              Opcode::endpoint_request}) {
    EXPECT_TRUE(is_noticed(skipping(opcode, [](Transit& t) { t.repair_icrc = true; })))
        << "iCRC " << +raw(opcode);
    EXPECT_TRUE(is_noticed(skipping(opcode, [](Transit& t) { t.packet.bth.tver = 0; })))
        << "tver " << +raw(opcode);
  }
  // The P_Key of a control packet is open point A12.
  for (const Opcode opcode : {Opcode::write_only, Opcode::ack}) {
    EXPECT_TRUE(is_noticed(skipping(opcode, [](Transit& t) { t.packet.bth.p_key = 0xFFFF; })))
        << "P_Key " << +raw(opcode);
  }
}

}  // namespace
}  // namespace mrc::runner::testing
