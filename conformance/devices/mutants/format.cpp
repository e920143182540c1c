// Defects that show in a single packet.
#include "conformance/devices/mutants/mutants.hpp"
#include "reference/wire/icrc.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::devices {

using namespace wire;

namespace {

/// CRC-32C over the packet. The variant fields are not masked, since it is wrong either way.
void use_castagnoli(Buffer& frame) {
  const MutableBytes inner = MutableBytes(frame).subspan(parse_envelope(frame)->offsets.ip);
  std::uint32_t crc = ~0U;
  for (const std::uint8_t byte : inner.first(inner.size() - icrc_size)) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) {
      crc = crc >> 1U ^ ((crc & 1U) != 0 ? 0x82F63B78U : 0U);
    }
  }
  store_icrc(inner.last(icrc_size), ~crc);
}

}  // namespace

std::vector<Mutant> format_mutants() {
  return {
      {"ack-credit-zero", "MRC-6.4-1", "ACKs have syndrome 0x00.",
       on_egress<Aeth>([](Transit& /*t*/, Aeth& aeth) {
         aeth.syndrome = is_positive(aeth.syndrome) ? Syndrome{0} : aeth.syndrome;
       })},
      {"icrc-byte-order",
       "MRC-6.2.2.1-1",
       "The iCRC is sent most significant byte first.",
       {.egress = {[](Transit& t) {
          t.rewrite = [](Buffer& frame) { std::reverse(frame.end() - icrc_size, frame.end()); };
        }}}},
      {"icrc-castagnoli",
       "MRC-6.2.2.1-1",
       "The iCRC has the polynomial of CRC-32C.",
       {.egress = {[](Transit& t) { t.rewrite = use_castagnoli; }}}},
      {"ts-flag-lost",
       "MRC-6.2.2.1-2",
       "A retransmitted Middle has a TSETH, but not BTH.ts.",
       on_retransmission([](Transit& t, Write& /*write*/) {
         t.packet.bth.ts = t.packet.bth.opcode != Opcode::write_middle;
       }),
       {"MRC-6.2.2.2-1", "MRC-6.2.2.2-2", "MRC-6.2.2.2-3"}},
      {"probe-pdcids-swapped", "MRC-7.5.5.7-1",
       "A reliability probe has spdcid and dpdcid the wrong way round.",
       on_egress<Peth>([](Transit& /*t*/, Peth& probe) { std::swap(probe.spdcid, probe.dpdcid); })},
      {"erth-op-zero",
       "MRC-7.5.6.1-1",
       "An EV probe has the op of a port status update.",
       on_egress<Erth>([](Transit& /*t*/, Erth& erth) { erth.op = EndpointOp::port_status; }),
       {"MRC-7.4.8-2"}},
      {"no-padding", "MRC-6.2.2-1", "Payloads are not padded to four bytes.",
       on_egress<Write>([](Transit& t, Write& /*write*/) { t.packet.bth.pad = 0; })},
      {"middle-as-first",
       "MRC-6.2.2-1",
       "Middle packets have the opcode of a First.",
       on_egress<Write>([](Transit& t, Write& /*write*/) {
         if (t.packet.bth.opcode == Opcode::write_middle) {
           t.packet.bth.opcode = Opcode::write_first;
         }
       }),
       {"MRC-6.2.2.2-3"}},
      {"tseth-ftype-zero", "MRC-6.2.2.3-1", "A TSETH has a timestamp and ftype 0.",
       on_egress<Write>([](Transit& /*t*/, Write& write) {
         if (write.tseth) {
           write.tseth->ftype = 0;
         }
       })},
      {"udp-checksum-set", "MRC-7.5.5.2-2", "The UDP checksum is not zero.", {.egress = {[](Transit& t) {
                                                                                t.packet.udp.checksum =
                                                                                    0xFFFF;
                                                                              }}}},
      {"ack-in-data-class",
       "MRC-7.5.5.1-1",
       "Transport ACKs carry a data DSCP.",
       on_egress<Aeth>([](Transit& t, Aeth& /*aeth*/) { t.packet.ip.dscp = t.codepoints.no_trim; }),
       {"MRC-9.3.5-4"}},
      {"retransmission-in-control-class",
       "MRC-7.5.5.1-2",
       "Retransmissions carry the control DSCP.",
       on_egress<Write>([](Transit& t, Write& /*write*/) {
         if (t.packet.bth.rtx) {
           t.packet.ip.dscp = t.codepoints.control;
         }
       }),
       {"MRC-9.3.5-4"}},
      {"sack-sets-migreq", "MRC-7.5.5.3-1", "SACKs have BTH.m set, as RoCE packets often do.",
       on_egress<Sack>([](Transit& t, Sack& /*sack*/) { t.packet.bth.m = true; })},
      {"p-key-zero", "MRC-6.2.2.1-4", "Writes and ACKs have P_Key 0.", {.egress = {[](Transit& t) {
                                                                          t.packet.bth.p_key =
                                                                              t.packet.bth.opcode <
                                                                                      Opcode::endpoint_request
                                                                                  ? 0
                                                                                  : t.packet.bth.p_key;
                                                                        }}}},
      {"control-p-key-zero", "MRC-7.5.5.3-3", "SACKs have P_Key 0.",
       on_egress<Sack>([](Transit& t, Sack& /*sack*/) { t.packet.bth.p_key = 0; })},
      {"tver-seven", "MRC-6.2.2.1-4", "Writes and ACKs have tver 7.", {.egress = {[](Transit& t) {
                                                                         t.packet.bth.tver =
                                                                             t.packet.bth.opcode <
                                                                                     Opcode::endpoint_request
                                                                                 ? 7
                                                                                 : 0;
                                                                       }}}},
      {"se-and-m-swapped", "MRC-6.2.2.1-5", "BTH.se and BTH.m change places (open point A10).",
       on_egress<Write>([](Transit& t, Write& /*write*/) { std::swap(t.packet.bth.se, t.packet.bth.m); })},
      {"aeth-msn-garbage", "MRC-6.3.1-7", "The AETH's MSN is whatever a register held.",
       on_egress<Aeth>([](Transit& /*t*/, Aeth& aeth) { aeth.msn = 0xABCDEF; })},
      {"aeth-msn-counts-packets", "MRC-6.3.1-7", "The AETH's MSN counts packets.",
       on_egress<Aeth>([](Transit& t, Aeth& aeth) {
         aeth.msn = is_positive(aeth.syndrome) ? static_cast<std::uint32_t>(t.qp.expected) : aeth.msn;
       })},
      {"writes-not-ect", "MRC-8.2-5", "Writes are Not-ECT.",
       on_egress<Write>([](Transit& t, Write& /*write*/) {
         t.packet.ip.ecn = Ecn::not_ect;
         if (t.packet.outer) {
           t.packet.outer->ip.ecn = Ecn::not_ect;
         }
       })},
      {"outer-dscp-zero",
       "MRC-9.3.5-4",
       "Under SRv6 the outer header has DSCP 0.",
       {.egress = {[](Transit& t) {
          if (t.packet.outer) {
            t.packet.outer->ip.dscp = Dscp{0};
          }
        }}}},
      {"sack-cc-type", "MRC-7.5.5.5-2", "SACKs have cc_type 2.",
       on_egress<Sack>([](Transit& /*t*/, Sack& sack) { sack.cc_type = 2; })},
      {"sack-without-cc-state", "MRC-7.5.5.5-1", "SACKs end after the SETH.",
       on_egress<Sack>([](Transit& t, Sack& sack) {
         t.scratch.resize(Sack::size);
         write_header(t.scratch.data(), sack);
         t.packet.body = Opaque{Bytes(t.scratch).first(28)};
       })},
      {"sack-mark-reserved", "MRC-7.5.2.3-3", "A CE mark is reported as m = 3.",
       on_egress<Sack>([](Transit& /*t*/, Sack& sack) {
         sack.m = sack.m == PathMark::none ? sack.m : PathMark::reserved;
       })},
      {"sack-psn-is-trigger", "MRC-7.5.5-1", "A SACK's BTH.psn is the triggering PSN.",
       on_egress<Sack>([](Transit& t, Sack& sack) {
         if (!sack.pr) {
           t.packet.bth.psn = sack.cack_psn + sack.ack_psn_offset;
         }
       })},
      {"nack-cc-type-zero", "MRC-7.5.5.6-2", "NACKs have cc_type 0.",
       on_egress<Neth>([](Transit& /*t*/, Neth& nack) { nack.cc_type = 0; })},
      {"endpoint-response-to-qp1", "MRC-7.3-1", "Endpoint responses go to QPN 1.",
       on_egress<Eeth>([](Transit& t, Eeth& /*eeth*/) { t.packet.bth.dqp = Qpn{1}; })},
      {"ignored-bits-checked",
       "MRC-7.5.5.3-2",
       "Control packets with BTH byte 8[3:0] set are dropped.",
       {.ingress = {[](Transit& t) { t.drop = t.packet.bth.inv_res != 0; }}}},
  };
}

}  // namespace mrc::devices
