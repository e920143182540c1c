#include "conformance/rules/rules.hpp"

#include <fmt/format.h>

#include "reference/wire/icrc.hpp"
#include "reference/wire/text.hpp"

namespace mrc::rules {
namespace {

using wire::Opcode;
using wire::Packet;

/// A rule applied, and found `holds`. The words are built only for a violation.
Outcome verdict(bool holds, auto claim) {
  return {.applies = true, .violation = holds ? std::nullopt : std::optional<Claim>(claim())};
}

Outcome equal(std::string_view what, auto expected, auto observed) {
  return verdict(expected == observed, [&] {
    return Claim{std::string(what), fmt::to_string(raw(expected)), fmt::to_string(raw(observed))};
  });
}

/// The packet, unless it is unreadable or a switch has trimmed it.
const Packet* whole(const Sighting& s) {
  return s.parsed && !s.parsed->is_trimmed() ? &s.parsed->packet : nullptr;
}

template <class Body>
const Body* body(const Sighting& s) {
  return s.parsed ? s.parsed->packet.as<Body>() : nullptr;
}

Outcome unreadable(const Sighting& s) {
  return verdict(false, [&] {
    return Claim{"Headers of a packet with opcode " + to_string(s.opcode), "the stack of Table 6-2",
                 to_string(s.parsed.error())};
  });
}

Outcome header_stack(const Sighting& s) {
  if (!s.parsed) {
    return s.opcode == Opcode::sack ? Outcome{} : unreadable(s);  // A SACK's size has its own row.
  }
  if (body<wire::Opaque>(s) != nullptr) {
    return verdict(false, [&] { return Claim{"bth.opcode", "one of Table 6-2", to_string(s.opcode)}; });
  }
  if (const auto* write = body<wire::Write>(s)) {
    return equal("bth.pad, which brings the payload to a multiple of 4 bytes",
                 wire::pad_for(write->payload.size()), s.parsed->packet.bth.pad);
  }
  return {.applies = whole(s) != nullptr};
}

Outcome icrc(const Sighting& s) {
  if (whole(s) == nullptr) {
    return {};
  }
  return verdict(s.parsed->icrc() == wire::IcrcStatus::valid, [&] {
    const Bytes inner = s.parsed->inner;
    return Claim{"iCRC (least significant byte first on the wire)",
                 fmt::format("{:#010x}", wire::compute_icrc(inner.first(inner.size() - wire::icrc_size))),
                 fmt::format("{:#010x}", wire::load_icrc(inner.last(wire::icrc_size)))};
  });
}

Outcome timestamp_type(const Sighting& s) {
  const auto* write = body<wire::Write>(s);
  // A TSETH whose timestamp is 0 may be carrying none.
  if (write == nullptr || !write->tseth || write->tseth->tx_timestamp == 0) {
    return {};
  }
  return equal("tseth.ftype of a TSETH with a timestamp", wire::ftype_timestamp, write->tseth->ftype);
}

Outcome no_sequence_nak(const Sighting& s) {
  const auto* aeth = body<wire::Aeth>(s);
  if (aeth == nullptr) {
    return {};
  }
  return verdict(aeth->syndrome != wire::Syndrome::sequence_error, [&] {
    return Claim{"aeth.syndrome", "never 0x60", "0x60, " + to_string(aeth->syndrome)};
  });
}

Outcome ack_credit(const Sighting& s) {
  const auto* aeth = body<wire::Aeth>(s);
  if (aeth == nullptr || !is_positive(aeth->syndrome)) {
    return {};
  }
  const unsigned credit = raw(aeth->syndrome) & 0x1FU;
  return verdict(credit == 0x1F, [&] {
    return Claim{"Credit field of an ACK (aeth.syndrome bits 4:0)", "0x1f", fmt::format("{:#04x}", credit)};
  });
}

Outcome endpoint_qpn(const Sighting& s) {
  if (body<wire::Erth>(s) == nullptr && body<wire::Eeth>(s) == nullptr) {
    return {};
  }
  return equal("bth.dqp of an endpoint operation", wire::endpoint_qpn, whole(s)->bth.dqp);
}

Outcome path_mark(const Sighting& s) {
  const auto* sack = body<wire::Sack>(s);
  if (sack == nullptr) {
    return {};
  }
  return verdict(sack->m != wire::PathMark::reserved, [] { return Claim{"seth.m", "0, 1 or 2", "3"}; });
}

Outcome control_psn(const Sighting& s) {
  if (const auto* sack = body<wire::Sack>(s); sack != nullptr && !sack->pr) {
    return equal("bth.psn of a SACK, which repeats seth.cack_psn", sack->cack_psn, whole(s)->bth.psn);
  }
  return {};
}

Outcome control_class(const Sighting& s) {
  if (whole(s) == nullptr ||
      (s.opcode != Opcode::ack && s.opcode != Opcode::sack && s.opcode != Opcode::nack)) {
    return {};
  }
  return equal("DSCP of an ACK, SACK or NACK (the profile's dscp.control)", s.codepoints.control,
               whole(s)->ip.dscp);
}

Outcome data_class(const Sighting& s) {
  if (body<wire::Write>(s) == nullptr) {
    return {};
  }
  const wire::Codepoints& points = s.codepoints;
  const Dscp dscp = whole(s)->ip.dscp;
  const bool again = whole(s)->bth.rtx;
  return verdict(
      dscp == points.no_trim || dscp == points.trimmable || (again && dscp == points.trimmable_retx), [&] {
        return Claim{
            fmt::format("DSCP of a write with rtx = {:d}", again),
            fmt::format("the profile's no_trim ({}) or trimmable ({}){}", raw(points.no_trim),
                        raw(points.trimmable),
                        again ? fmt::format(" or trimmable_retx ({})", raw(points.trimmable_retx)) : ""),
            fmt::to_string(raw(dscp))};
      });
}

Outcome udp_checksum(const Sighting& s) {
  return s.parsed ? equal("UDP checksum", 0, s.parsed->packet.udp.checksum) : Outcome{};
}

Outcome control_bth(const Sighting& s) {
  if (whole(s) == nullptr ||
      (s.opcode != Opcode::sack && s.opcode != Opcode::nack && s.opcode != Opcode::probe)) {
    return {};
  }
  const wire::Bth& bth = whole(s)->bth;
  return verdict(!bth.se && !bth.m && bth.pad == 0 && bth.tver == 0 && bth.var_res == 0 && bth.inv_res == 0,
                 [&] {
                   return Claim{"Unused BTH fields of a " + to_string(s.opcode), "all 0",
                                fmt::format("se={:d} m={:d} pad={} tver={} byte 4={:#x} byte 8[3:0]={:#x}",
                                            bth.se, bth.m, bth.pad, bth.tver, bth.var_res, bth.inv_res)};
                 });
}

Outcome sack_format(const Sighting& s) {
  if (s.opcode == Opcode::sack && !s.parsed) {
    return unreadable(s);
  }
  const auto* sack = body<wire::Sack>(s);
  return sack != nullptr ? equal("seth.cc_type", 0, sack->cc_type) : Outcome{};
}

Outcome nack_format(const Sighting& s) {
  const auto* nack = body<wire::Neth>(s);
  if (nack == nullptr) {
    return {};
  }
  if (!is_retriable(nack->nack_reason) && nack->nack_reason != wire::NackReason::unexpected_event) {
    return verdict(false, [&] {
      return Claim{"neth.nack_reason", "one of Table 7-17", to_string(nack->nack_reason)};
    });
  }
  return equal("neth.cc_type", wire::Neth::cc_type_timestamp, nack->cc_type);
}

constexpr auto table = std::to_array<Rule>({
    {"MRC-6.2.2-1", Rule::Coverage::whole, header_stack},
    {"MRC-6.2.2.1-1", Rule::Coverage::whole, icrc},
    {"MRC-6.2.2.3-1", Rule::Coverage::whole, timestamp_type},
    {"MRC-6.3.5-5", Rule::Coverage::part, no_sequence_nak},
    {"MRC-6.4-1", Rule::Coverage::whole, ack_credit},
    {"MRC-7.3-1", Rule::Coverage::whole, endpoint_qpn},
    {"MRC-7.5.2.3-3", Rule::Coverage::part, path_mark},
    {"MRC-7.5.5-1", Rule::Coverage::part, control_psn},
    {"MRC-7.5.5.1-1", Rule::Coverage::whole, control_class},
    {"MRC-7.5.5.1-2", Rule::Coverage::whole, data_class},
    {"MRC-7.5.5.2-2", Rule::Coverage::whole, udp_checksum},
    {"MRC-7.5.5.3-1", Rule::Coverage::whole, control_bth},
    {"MRC-7.5.5.5-1", Rule::Coverage::whole, sack_format},
    {"MRC-7.5.5.6-2", Rule::Coverage::part, nack_format},
});

}  // namespace

std::span<const Rule> all_rules() {
  return table;
}

bool can_pass(RequirementId requirement) {
  return std::any_of(table.begin(), table.end(), [&](const Rule& rule) {
    return rule.requirement == requirement && rule.coverage == Rule::Coverage::whole;
  });
}

void apply(const Sighting& sighting, Ledger& ledger) {
  for (const Rule& rule : table) {
    Outcome outcome = rule.judge(sighting);
    if (outcome.violation) {
      outcome.violation->frame = sighting.frame;
      ledger.add_violation(rule.requirement, std::move(*outcome.violation));
    } else if (outcome.applies && rule.coverage == Rule::Coverage::whole) {
      ledger.add_pass(rule.requirement);
    }
  }
}

}  // namespace mrc::rules
