// The six roles of a DSCP (Table 7-7). The specification fixes no values: each network chooses its own.
#pragma once

#include "reference/wire/packet.hpp"

namespace mrc::wire {

/// The defaults are only the reference's choice. An optional role that a network lacks repeats the
/// value of the role above it.
struct Codepoints {
  Dscp no_trim{24};
  Dscp trimmable{26};
  Dscp trimmable_retx{27};
  Dscp trimmed{49};
  Dscp trimmed_lasthop{50};
  Dscp control{48};

  constexpr bool is_data(Dscp dscp) const {
    return dscp == no_trim || dscp == trimmable || dscp == trimmable_retx;
  }
  constexpr bool is_trimmed(Dscp dscp) const { return dscp == trimmed || dscp == trimmed_lasthop; }

  /// The DSCP that says that a switch trimmed this packet. Under SRv6 it is in the outer header, or in
  /// the inner one after decapsulation (open point A14).
  constexpr std::optional<Dscp> trim_mark(const Envelope& envelope) const {
    if (envelope.outer && is_trimmed(envelope.outer->ip.dscp)) {
      return envelope.outer->ip.dscp;
    }
    return is_trimmed(envelope.ip.dscp) ? std::optional(envelope.ip.dscp) : std::nullopt;
  }
};

}  // namespace mrc::wire
