// The MRC transport headers, field by field. Numbers in comments are sections and tables of the
// specification. Field names are public: they appear in JSON and in reports.
#pragma once

#include "reference/wire/bits.hpp"
#include "reference/wire/types.hpp"

namespace mrc::wire {

/// Table 6-2. A BTH can hold any other value too.
enum class Opcode : std::uint8_t {
  write_first = 0xC6,
  write_middle = 0xC7,
  write_last = 0xC8,
  write_last_imm = 0xC9,
  write_only = 0xCA,
  write_only_imm = 0xCB,
  ack = 0xD1,
  endpoint_request = 0xD8,
  endpoint_response = 0xD9,
  sack = 0xDC,
  nack = 0xDD,
  probe = 0xDE,
};

/// In MRC's block of 32 opcodes, whether defined or not.
constexpr bool is_mrc(Opcode op) {
  return raw(op) >= 0xC0 && raw(op) <= 0xDF;
}
constexpr bool is_write(Opcode op) {
  return op >= Opcode::write_first && op <= Opcode::write_only_imm;
}
/// What a QP's requestor sends, and what its responder sends back.
constexpr bool is_request(Opcode op) {
  return is_write(op) || op == Opcode::probe;
}
constexpr bool is_reply(Opcode op) {
  return op == Opcode::ack || op == Opcode::sack || op == Opcode::nack;
}
constexpr bool has_immediate(Opcode op) {
  return op == Opcode::write_last_imm || op == Opcode::write_only_imm;
}
constexpr bool starts_message(Opcode op) {
  return op == Opcode::write_first || op == Opcode::write_only || op == Opcode::write_only_imm;
}
constexpr bool ends_message(Opcode op) {
  return op >= Opcode::write_last && op <= Opcode::write_only_imm;
}

/// How many packets a message of `length` bytes takes. An empty one takes one.
constexpr std::uint32_t packet_count(std::uint32_t length, std::uint32_t pmtu) {
  return length == 0 ? 1 : (length - 1) / pmtu + 1;
}

/// Whether a payload and a dmalen can go with a write's opcode, for any PMTU.
constexpr bool lengths_fit(Opcode op, std::size_t payload, std::uint64_t dmalen) {
  if (!ends_message(op)) {
    return is_valid_pmtu(static_cast<std::uint32_t>(payload)) && dmalen > payload;
  }
  return starts_message(op) ? dmalen == payload : dmalen > payload && (dmalen - payload) % 256 == 0;
}

/// The opcode of packet `index` in a message of `count` packets.
constexpr Opcode write_opcode(std::size_t index, std::size_t count, bool immediate) {
  if (index + 1 < count) {
    return index == 0 ? Opcode::write_first : Opcode::write_middle;
  }
  if (index == 0) {
    return immediate ? Opcode::write_only_imm : Opcode::write_only;
  }
  return immediate ? Opcode::write_last_imm : Opcode::write_last;
}

/// AETH syndromes. An ACK's credit field is always 0x1F (6.4); MRC never sends `sequence_error`.
enum class Syndrome : std::uint8_t {
  ack = 0x1F,
  sequence_error = 0x60,
  invalid_request = 0x61,
  remote_access = 0x62,
  remote_operational = 0x63,
};

/// An ACK, whatever its credit field holds.
constexpr bool is_positive(Syndrome syndrome) {
  return (raw(syndrome) & 0x60U) == 0;
}

/// RC's "receiver not ready", whatever its timer field holds. MRC never sends it (6.3.3).
constexpr bool is_rnr_nak(Syndrome syndrome) {
  return (raw(syndrome) & 0x60U) == 0x20U;
}

/// Table 7-17. All but `unexpected_event` are retriable (Table 7-3).
enum class NackReason : std::uint8_t {
  trimmed = 0x01,
  trimmed_lasthop = 0x02,
  no_bitmap = 0x06,
  no_packet_buffer = 0x07,
  no_resource = 0x0A,
  psn_out_of_window = 0x0B,
  unexpected_event = 0x19,
};

constexpr bool is_trim(NackReason reason) {
  return reason == NackReason::trimmed || reason == NackReason::trimmed_lasthop;
}
constexpr bool is_retriable(NackReason reason) {
  return is_trim(reason) || reason == NackReason::no_bitmap || reason == NackReason::no_packet_buffer ||
         reason == NackReason::no_resource || reason == NackReason::psn_out_of_window;
}

/// The SETH's m field (Table 7-15).
enum class PathMark : std::uint8_t { none, skip_once, always_skip, reserved };

/// Table 7-21.
enum class EndpointOp : std::uint8_t { port_status, ev_probe };

/// Where endpoint requests and responses go (7.3).
inline constexpr Qpn endpoint_qpn{2};
/// The `ftype` that says "tx_timestamp is carried", and the unit of a timestamp with tsr 0 (Table 6-7).
inline constexpr std::uint8_t ftype_timestamp = 1;
inline constexpr Duration timestamp_unit{128};
/// An `mpr` counts this many packets (7.5.2).
inline constexpr std::int32_t mpr_unit = 128;
/// A SACK's bitmap covers this many PSNs (7.5.2.2).
inline constexpr std::int32_t bitmap_bits = 64;

/// Base transport header (Tables 6-4 and 7-11).
struct Bth {
  static constexpr std::size_t size = 12;
  Opcode opcode{};
  bool se = false;
  bool m = false;
  std::uint8_t pad = 0;
  std::uint8_t tver = 0;
  std::uint16_t p_key = 0xFFFF;
  std::uint8_t var_res = 0;
  Qpn dqp{};
  bool a = false;  ///< AR: an acknowledgement is requested.
  bool r = false;
  bool rtx = false;
  bool ts = false;
  std::uint8_t inv_res = 0;
  Psn psn;

  static constexpr void layout(auto& h, auto field) {
    field("bth.opcode", Octets<0>{}, h.opcode);
    field("bth.se", Bits<1, 7, 1>{}, h.se);
    field("bth.m", Bits<1, 6, 1>{}, h.m);
    field("bth.pad", Bits<1, 5, 2>{}, h.pad);
    field("bth.tver", Bits<1, 3, 4>{}, h.tver);
    field("bth.p_key", Octets<2, 3>{}, h.p_key);
    field("bth.var_res", Octets<4>{}, h.var_res);
    field("bth.dqp", Octets<5, 7>{}, h.dqp);
    field("bth.a", Bits<8, 7, 1>{}, h.a);
    field("bth.r", Bits<8, 6, 1>{}, h.r);
    field("bth.rtx", Bits<8, 5, 1>{}, h.rtx);
    field("bth.ts", Bits<8, 4, 1>{}, h.ts);
    field("bth.inv_res", Bits<8, 3, 4>{}, h.inv_res);
    field("bth.psn", Octets<9, 11>{}, h.psn);
  }
};

/// Message extended transport header (Table 6-9).
struct Meth {
  static constexpr std::size_t size = 4;
  Msn rqmsn;
  Msn msn;

  static constexpr void layout(auto& h, auto field) {
    field("meth.rqmsn", Octets<0, 1>{}, h.rqmsn);
    field("meth.msn", Octets<2, 3>{}, h.msn);
  }
};

/// Requestor timestamp header (Table 6-7).
struct Tseth {
  static constexpr std::size_t size = 4;
  std::uint16_t tx_timestamp = 0;
  bool tsr = false;
  std::uint8_t ftype = ftype_timestamp;

  static constexpr void layout(auto& h, auto field) {
    field("tseth.tx_timestamp", Octets<0, 1>{}, h.tx_timestamp);
    field("tseth.tsr", Bits<2, 7, 1>{}, h.tsr);
    field("tseth.ftype", Bits<3, 3, 4>{}, h.ftype);
  }
};

/// RDMA extended transport header (Table 6-5).
struct Reth {
  static constexpr std::size_t size = 16;
  std::uint64_t va = 0;  ///< Of this packet's payload.
  MemoryKey r_key{};
  std::uint32_t dmalen = 0;  ///< Of the whole message.

  static constexpr void layout(auto& h, auto field) {
    field("reth.va", Octets<0, 7>{}, h.va);
    field("reth.r_key", Octets<8, 11>{}, h.r_key);
    field("reth.dmalen", Octets<12, 15>{}, h.dmalen);
  }
};

struct ImmDt {
  static constexpr std::size_t size = 4;
  std::uint32_t value = 0;

  static constexpr void layout(auto& h, auto field) { field("immdt.value", Octets<0, 3>{}, h.value); }
};

/// The body of a transport ACK or NAK.
struct Aeth {
  static constexpr std::size_t size = 4;
  Syndrome syndrome = Syndrome::ack;
  std::uint32_t msn = 0;  ///< Messages completed, modulo 2^24.

  static constexpr void layout(auto& h, auto field) {
    field("aeth.syndrome", Octets<0>{}, h.syndrome);
    field("aeth.msn", Octets<1, 3>{}, h.msn);
  }
};

/// The body of a SACK: the SETH (Table 7-15), then CC_STATE (Table 7-13) from byte 28.
struct Sack {
  static constexpr std::size_t size = 36;
  PathMark m = PathMark::none;
  bool pr = false;
  std::int16_t ack_psn_offset = 0;
  std::uint32_t entropy = 0;
  std::uint16_t spdcid = 0;
  std::uint16_t dpdcid = 0;
  Psn cack_psn;
  std::uint8_t cc_type = 0;
  std::uint8_t cc_fl = 0;
  std::uint8_t mpr = 0;
  std::int16_t sack_offset = 0;
  std::uint64_t sack_bitmap = 0;
  std::uint16_t tx_timestamp = 0;
  std::uint16_t ooo_count = 0;
  bool r_c = false;
  std::uint8_t rcv_cwnd_pen = 0;
  std::uint32_t rcvd_bytes = 0;

  /// What `ack_psn_offset` means when `pr` is set (7.4.6).
  constexpr std::uint16_t probe_id() const { return static_cast<std::uint16_t>(ack_psn_offset); }

  static constexpr void layout(auto& h, auto field) {
    field("seth.m", Bits<1, 6, 2>{}, h.m);
    field("seth.pr", Bits<1, 1, 1>{}, h.pr);
    field("seth.ack_psn_offset", Octets<2, 3>{}, h.ack_psn_offset);
    field("seth.entropy", Octets<4, 7>{}, h.entropy);
    field("seth.spdcid", Octets<8, 9>{}, h.spdcid);
    field("seth.dpdcid", Octets<10, 11>{}, h.dpdcid);
    field("seth.cack_psn", Octets<13, 15>{}, h.cack_psn);
    field("seth.cc_type", Bits<16, 7, 4>{}, h.cc_type);
    field("seth.cc_fl", Bits<16, 3, 4>{}, h.cc_fl);
    field("seth.mpr", Octets<17>{}, h.mpr);
    field("seth.sack_offset", Octets<18, 19>{}, h.sack_offset);
    field("seth.sack_bitmap", Octets<20, 27>{}, h.sack_bitmap);
    field("cc_state.tx_timestamp", Octets<28, 29>{}, h.tx_timestamp);
    field("cc_state.ooo_count", Bits<30, 6, 15>{}, h.ooo_count);
    field("cc_state.r_c", Bits<32, 7, 1>{}, h.r_c);
    field("cc_state.rcv_cwnd_pen", Bits<32, 6, 7>{}, h.rcv_cwnd_pen);
    field("cc_state.rcvd_bytes", Octets<33, 35>{}, h.rcvd_bytes);
  }
};

/// The body of a reliability NACK (Table 7-17).
struct Neth {
  static constexpr std::size_t size = 20;
  static constexpr std::uint8_t cc_type_timestamp = 2;
  NackReason nack_reason = NackReason::trimmed;
  std::uint8_t vendor_info = 0;
  std::uint32_t entropy = 0;
  std::uint16_t spdcid = 0;
  std::uint16_t dpdcid = 0;
  Psn nack_psn;
  std::uint8_t cc_type = cc_type_timestamp;
  std::uint8_t cc_fl = 0;
  std::uint16_t tx_timestamp = 0;

  static constexpr void layout(auto& h, auto field) {
    field("neth.nack_reason", Octets<2>{}, h.nack_reason);
    field("neth.vendor_info", Octets<3>{}, h.vendor_info);
    field("neth.entropy", Octets<4, 7>{}, h.entropy);
    field("neth.spdcid", Octets<8, 9>{}, h.spdcid);
    field("neth.dpdcid", Octets<10, 11>{}, h.dpdcid);
    field("neth.nack_psn", Octets<13, 15>{}, h.nack_psn);
    field("neth.cc_type", Bits<16, 7, 4>{}, h.cc_type);
    field("neth.cc_fl", Bits<16, 3, 4>{}, h.cc_fl);
    field("neth.tx_timestamp", Octets<18, 19>{}, h.tx_timestamp);
  }
};

/// The body of a reliability probe (Table 7-19).
struct Peth {
  static constexpr std::size_t size = 16;
  std::uint8_t vendor_info = 0;
  std::uint16_t probe_id = 0;
  std::uint16_t spdcid = 0;
  std::uint16_t dpdcid = 0;
  std::uint16_t tx_timestamp = 0;
  bool tsr = false;
  std::uint8_t ftype = 0;

  static constexpr void layout(auto& h, auto field) {
    field("peth.vendor_info", Octets<3>{}, h.vendor_info);
    field("peth.probe_id", Octets<4, 5>{}, h.probe_id);
    field("peth.spdcid", Octets<8, 9>{}, h.spdcid);
    field("peth.dpdcid", Octets<10, 11>{}, h.dpdcid);
    field("peth.tx_timestamp", Octets<12, 13>{}, h.tx_timestamp);
    field("peth.tsr", Bits<14, 7, 1>{}, h.tsr);
    field("peth.ftype", Bits<15, 3, 4>{}, h.ftype);
  }
};

/// The body of an endpoint request (Table 7-21).
struct Erth {
  static constexpr std::size_t size = 16;
  EndpointOp op = EndpointOp::ev_probe;
  std::uint8_t vendor_info = 0;
  std::uint32_t port_status_mask = 0;
  std::uint16_t tx_timestamp = 0;
  bool tsr = false;
  std::uint8_t ftype = 0;

  static constexpr void layout(auto& h, auto field) {
    field("erth.op", Bits<1, 1, 2>{}, h.op);
    field("erth.vendor_info", Octets<3>{}, h.vendor_info);
    field("erth.port_status_mask", Octets<4, 7>{}, h.port_status_mask);
    field("erth.tx_timestamp", Octets<12, 13>{}, h.tx_timestamp);
    field("erth.tsr", Bits<14, 7, 1>{}, h.tsr);
    field("erth.ftype", Bits<15, 3, 4>{}, h.ftype);
  }
};

/// The body of an endpoint response (Table 7-23). The table adds up to 270 bits, so two sizes exist
/// (open point A6).
struct Eeth {
  static constexpr std::size_t size = 36;
  static constexpr std::size_t short_size = 32;
  bool is_short = false;
  EndpointOp op = EndpointOp::ev_probe;
  std::uint16_t tx_timestamp = 0;

  static constexpr void layout(auto& h, auto field) {
    field("eeth.op", Bits<1, 3, 2>{}, h.op);
    if (h.is_short) {
      field("eeth.tx_timestamp", Octets<24, 25>{}, h.tx_timestamp);
    } else {
      field("eeth.tx_timestamp", Octets<28, 29>{}, h.tx_timestamp);
    }
  }
};

}  // namespace mrc::wire
