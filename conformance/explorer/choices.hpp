// All that a step can do, and all that it is free to choose (docs/explorer.md).
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "conformance/tester/step.hpp"

namespace mrc::tester {

/// Each is its letter in the text form. A step adds a message, decides the fate of the next packet that
/// waits, or stands alone. So any part of a sequence is a sequence too, which is what lets a failure be
/// shrunk.
enum class Step::Action : char {
  write = 'w',      ///< A Write of `amount` bytes.
  write_imm = 'i',  ///< Likewise, a WriteIMM.
  deliver = 's',
  mark = 'c',  ///< It arrives with a CE mark.
  lose = 'l',
  trim = 't',
  overtake = 'o',   ///< It lets `amount` others go first.
  duplicate = 'd',  ///< The packet that arrived `amount` before the latest arrives again.
  probe = 'p',      ///< The device's state is looked at.
  drain = 'a',      ///< All that waits arrives.
  fill = 'n',       ///< Many packets pass a hole.
  bad = 'b',        ///< A packet that must have no effect.
  fault = 'f',      ///< One that must end the QP.
  operation = 'e',  ///< An endpoint operation.
  control = 'm',    ///< A call on the host.
  open = 'q',
  select = 'k',  ///< Later steps are for the QP with this place among those that are open.
  close = 'x',
  silence = 'z',  ///< On a QP of its own, a packet gets no reply.
  volume = 'v',   ///< A counter goes round.
  forward = 'g',  ///< A packet goes through a switch. It is in no sequence.
};

}  // namespace mrc::tester

namespace mrc::explorer {

using tester::Sequence;
using tester::Step;
using Action = Step::Action;

inline constexpr std::string_view all_actions = "wiscltodpanbfemqkxzv";
inline constexpr std::string_view with_amount = "wiodk";

constexpr bool is_among(Action action, std::string_view letters) {
  return letters.find(static_cast<char>(action)) != std::string_view::npos;
}

/// The device's.
enum class Role : std::uint8_t { responder, requestor };

/// The word at `place` among words that are apart by spaces, or nothing.
constexpr std::string_view word_at(std::string_view words, std::size_t place) {
  for (; place > 0 && !words.empty(); --place) {
    words.remove_prefix(std::min(words.find(' '), words.size() - 1) + 1);
  }
  return words.substr(0, words.find(' '));
}

struct Dimension {
  std::string_view name;
  std::string_view actions;
  std::optional<Role> role;  ///< Empty for both.
  /// The plain one comes first.
  std::string_view values;
  /// It says what the step does, so no value is plainer than another.
  bool selects = false;

  constexpr std::size_t size() const { return static_cast<std::size_t>(std::ranges::count(values, ' ')) + 1; }
};

inline constexpr auto dimensions = [] {
  using enum Role;
  constexpr std::optional<Role> both;
  constexpr bool selects = true;
  return std::to_array<Dimension>({
      {"role", "wiscltodpanbfv", both, "responder requestor"},
      // A QP.
      {"pmtu", "q", both, "256 512 1024 2048 4096"},
      {"window", "q", both, "least double wide most"},
      {"peer_window", "q", both, "least double wide most"},
      {"immediates", "q", both, "most one two none"},
      {"first_psn", "q", both, "any zero wrap half same"},
      {"peer_qpn", "q", both, "any low top alike mirror"},
      {"retry", "q", both, "endless timer few many"},
      {"trim_nack", "q", both, "on off"},
      {"dynamic_mpr", "q", both, "off on"},
      {"service_time", "q", both, "off on"},
      {"evs", "q", both, "default ports structured srv6 srv6_srh own one two generated"},
      {"cc", "q", both, "default steady"},
      {"start", "q", both, "plain calm"},
      {"habit", "q", both, "none bits mpr"},
      {"end", "x", both, "drained busy"},
      // A message.
      {"length", "wif", both, "given none one three short full over two_full three_over large"},
      {"immediate", "i", both, "any zero ones"},
      {"solicited", "i", both, "no yes"},
      {"region", "wi", responder, "shared exact odd null"},
      {"rqmsn", "w", responder, "zero any"},
      {"remote", "wi", requestor, "any carry top zero"},
      {"r_key", "wi", requestor, "any zero ones"},
      // A packet from the tester.
      {"plane", "sctdpe", both, "first other"},
      {"outer", "sctdp", both, "usual removed"},
      {"bits", "sctdp", both, "plain set"},
      {"port", "sctdpeg", responder, "any lowest highest low"},
      {"label", "sctdpeg", responder, "any zero ones"},
      {"stamp", "sctdpe", responder, "none any zero ones private"},
      {"class", "scdpe", responder, "usual no_trim trimmable control"},
      {"ecn", "sdpg", responder, "ect0 not_ect ect1 ce"},
      {"ar", "sctd", responder, "usual set clear"},
      {"rtx", "sctd", responder, "usual flipped"},
      {"member", "sctd", responder, "full limited"},
      {"keep", "t", responder, "usual headers reth all"},
      {"mark", "t", responder, "trimmed last_hop"},
      {"ip_length", "t", responder, "corrected stale"},
      {"age", "d", responder, "given settled oldest"},
      {"copy", "d", responder, "whole trimmed"},
      {"id", "pe", responder, "any zero top ones"},
      {"reply", "scd", requestor, "both ack_first sack ack none"},
      {"bitmap", "scd", requestor, "highest cack trigger"},
      {"mpr", "sn", requestor, "same least agreed zero"},
      {"penalty", "sc", requestor, "none some most restore"},
      {"reason", "t", requestor, "trimmed last_hop no_bitmap no_buffer no_resource window", selects},
      {"repeat", "d", requestor, "packet sack ack nack", selects},
      {"wait", "scltd", both, "no yes"},
      // Whole scenes.
      {"depth", "n", both, "some bitmap window immediates requests", selects},
      {"probes", "n", requestor, "answered late"},
      {"drop", "b", responder,
       "icrc tver p_key qpn beyond far_beyond far_behind ancient probe_icrc probe_tver", selects},
      {"forge", "b", requestor,
       "ack_icrc ack_tver ack_p_key nak_icrc nak_p_key sack_icrc sack_tver nack_icrc nack_tver ghost "
       "far_ghost ghost_nak",
       selects},
      {"fault", "f", responder,
       "key no_right gone_key other_domain qp_access below above short_only long_only over_pmtu short_first "
       "short_middle "
       "empty_last long_last opcode no_receive too_many",
       selects},
      {"fatal", "f", requestor, "invalid access operational unexpected retries overtaken", selects},
      {"order", "f", both, "plain late"},
      {"op", "e", responder, "ev_probe port_status response icrc tver", selects},
      {"call", "m", both,
       "deny allow churn unconnected to_error bad_l_key not_a_write ev_state ev_probe idle port", selects},
      {"silence", "z", both, "timeouts after_nacks inbound parked no_ack", selects},
      {"limit", "z", both, "finite endless"},
      {"timeout", "z", both, "short usual long"},
      {"linear", "z", both, "seven two none"},
      {"counter", "v", both, "messages bytes", selects},
      // A packet through a switch.
      {"form", "g", both, "ipv6 ipv4 srv6 srv6_srh decapsulated", selects},
      {"output", "g", both, "first last", selects},
      {"kind", "g", both, "trimmable resent no_trim immediate probe sack nack ack request response", selects},
      {"payload", "g", both, "full none one three under_trim at_trim over_trim half", selects},
  });
}();
static_assert(dimensions.size() <= Step::most_dimensions);

/// Names a dimension. One that is not in the table does not compile.
struct DimensionId {
  consteval DimensionId(const char* name) {
    while (dimensions.at(index).name != name) {
      ++index;
    }
  }

  std::uint8_t index = 0;
};

/// A value of a dimension.
struct Choice {
  /// From a literal such as "pmtu=1024". One that is not in the table does not compile.
  consteval Choice(const char* text) : Choice(find(text).value()) {}
  constexpr Choice(std::size_t of, std::size_t place)
      : dimension(static_cast<std::uint8_t>(of)), value(static_cast<std::uint8_t>(place)) {}

  static constexpr std::optional<Choice> find(std::string_view text) {
    const std::size_t sign = text.find('=');
    for (std::size_t of = 0; of < dimensions.size() && sign != std::string_view::npos; ++of) {
      for (std::size_t place = 0;
           dimensions[of].name == text.substr(0, sign) && place < dimensions[of].size(); ++place) {
        if (word_at(dimensions[of].values, place) == text.substr(sign + 1)) {
          return Choice(of, place);
        }
      }
    }
    return std::nullopt;
  }
  bool operator==(const Choice&) const = default;

  std::uint8_t dimension;
  std::uint8_t value;
};

constexpr bool has(const Step& step, Choice choice) {
  return step.choices[choice.dimension] == choice.value;
}

constexpr Step with(Step step, Choice choice) {
  step.choices[choice.dimension] = choice.value;
  return step;
}

/// The one of `values` that stands for the step's choice.
template <class Value>
constexpr Value pick(const Step& step, DimensionId dimension, std::initializer_list<Value> values) {
  return values.begin()[std::min<std::size_t>(step.choices[dimension.index], values.size() - 1)];
}

}  // namespace mrc::explorer
