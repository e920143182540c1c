// What a SACK or NACK copies from the packet that triggered it (7.5.2.1, 7.5.2.3, 7.5.5.6).
#include <fmt/format.h>

#include "conformance/monitor/checks.hpp"

namespace mrc::monitor {
namespace {

/// A SACK or a NACK.
struct Echo {
  const ObservedPacket& seen;
  const wire::Sack* sack;
  Index index;
  std::uint32_t entropy;
  std::uint16_t timestamp;
};

bool port_fits(const Echo& echo, const Copy& copy) {
  return reflects_port(echo.entropy, copy.entropy) || echo.seen.rewrote_headers;
}

/// Under SRv6 either flow label will do (open point A8).
bool entropy_fits(const Echo& echo, const Copy& copy, Reading halves) {
  return echo.entropy == reflect(copy.entropy, halves) ||
         echo.entropy == wire::reflect({copy.outer_label, copy.entropy.udp_port}, halves);
}

bool has_its_entropy(const Echo& echo, const Copy& copy) {
  return entropy_fits(echo, copy, Reading::label_high) || entropy_fits(echo, copy, Reading::port_high);
}

bool fits_either_way(const Echo& echo, const Copy& copy) {
  return has_its_entropy(echo, copy) || echo.seen.rewrote_headers;
}

/// False if the entropy fits no reading that the connection still has open.
bool narrow_halves(const Echo& echo, const Copy& copy, Flow& flow) {
  return flow.choices.narrow(Reading::label_high, entropy_fits(echo, copy, Reading::label_high),
                             Reading::port_high, entropy_fits(echo, copy, Reading::port_high),
                             flow.statistics);
}

Duration time_added(const Echo& echo, const Copy& copy) {
  return static_cast<std::uint16_t>(echo.timestamp - copy.timestamp) * wire::timestamp_unit;
}

bool timestamp_fits(const Echo& echo, const Copy& copy, const MonitorConfig& config) {
  const Duration added = time_added(echo, copy);
  const bool may_add = config.service_time != false && copy.stamp != Copy::Stamp::opaque;
  return added == Duration::zero() ||
         (may_add && added <= echo.seen.time - copy.time + (config.active ? coarse_clock : skew));
}

bool owes_timestamp(const Echo& echo, const Copy& copy) {
  return copy.stamp == Copy::Stamp::plain || copy.stamp == Copy::Stamp::opaque ||
         (echo.sack == nullptr && copy.stamp == Copy::Stamp::none);
}

/// How well a copy explains the reply. The fewer of its fields would be wrong the better, so that one defect
/// is not blamed on several. The order of the rest is that of how little each could agree by chance. A flow
/// label of 0 tells nothing, since a path may clear any label.
auto rank(const Echo& echo, const Copy& copy, const MonitorConfig& config) {
  const bool same_kind = copy.rtx == echo.seen.bth().rtx;
  const bool same_entropy = has_its_entropy(echo, copy);
  const bool same_label = same_entropy && copy.entropy.flow_label != 0 && copy.outer_label != 0;
  const bool same_stamp = !owes_timestamp(echo, copy) || timestamp_fits(echo, copy, config);
  return std::tuple(port_fits(echo, copy),
                    std::ranges::count(std::array{same_kind, same_label, same_stamp}, true), same_label,
                    same_kind, same_entropy, -time_added(echo, copy), !copy.marked);
}

/// Whether `best` has another entropy than the reply, and a second copy differs from it only in its rtx. That
/// copy's flow label is 0, or it would have ranked first, so nothing tells which of the two is answered.
bool has_rival(const Echo& echo, const Copy& best, const Slot& slot, const MonitorConfig& config) {
  return !has_its_entropy(echo, best) && std::ranges::any_of(slot.kept(), [&](const Copy& other) {
    return has_its_entropy(echo, other) &&
           (!owes_timestamp(echo, other) || timestamp_fits(echo, other, config));
  });
}

/// A nearby PSN whose entropy the reply has, or null. One whose timestamp it has too comes first.
const Copy* find_other_source(const Echo& echo, const Flow& flow) {
  const Copy* found = nullptr;
  constexpr Index reach = 1024;
  for (Index index = echo.index - reach; index <= std::min(echo.index + reach, flow.highest); ++index) {
    const Slot* slot = index != echo.index ? flow.history.find(index) : nullptr;
    for (const Copy& copy : slot != nullptr ? slot->kept() : std::span<const Copy>()) {
      const bool fits = fits_either_way(echo, copy);
      found = fits && (found == nullptr || copy.timestamp == echo.timestamp) ? &copy : found;
    }
  }
  return found;
}

Claim entropy_claim(const Echo& echo, const Copy& copy, std::string what) {
  return {
      std::move(what),
      fmt::format("flow label {:#06x} and UDP port {:#06x}", copy.entropy.flow_label, copy.entropy.udp_port),
      fmt::format("{:#010x}", echo.entropy)};
}

/// False if the reply is about another packet than it names.
bool check_entropy(const Echo& echo, const Copy& copy, Flow& flow, RuleResults& results) {
  const ObservedPacket& seen = echo.seen;
  constexpr const char* what = "The entropy in a SACK or NACK, which is its request's";
  if (seen.rewrote_headers && !has_its_entropy(echo, copy)) {
    for (const RuleId rule :
         {RuleId("entropy-reflected"), RuleId("entropy-of-trigger"), RuleId("trigger-named")}) {
      if (results.applies(rule, seen)) {
        results.doubt(rule,
                      "A reply has another entropy than its request, but the capture system seems to have "
                      "changed the headers that carry it");
      }
    }
    return copy.timestamp == echo.timestamp;
  }
  if (port_fits(echo, copy)) {
    const bool fits = narrow_halves(echo, copy, flow);
    results.expect("entropy-reflected", seen, fits, [&] { return entropy_claim(echo, copy, what); });
    for (const RuleId rule : {RuleId("entropy-of-trigger"), RuleId("trigger-named")}) {
      if (echo.sack != nullptr && flow.statistics.by_ev.size() > 1 && results.applies(rule, seen)) {
        results.hold(rule);
      }
    }
    return true;
  }
  const Copy* source = echo.sack != nullptr ? find_other_source(echo, flow) : nullptr;
  if (source == nullptr) {
    results.expect("port-reflected", seen, false, [&] { return entropy_claim(echo, copy, what); });
    return true;
  }
  // The timestamp tells which of the two fields is the wrong one.
  if (source->timestamp == copy.timestamp) {
    for (const RuleId rule : {RuleId("entropy-of-trigger"), RuleId("trigger-named")}) {
      results.doubt(rule,
                    "A SACK names one packet and has another's entropy, and no timestamp tells which of the "
                    "two is wrong");
    }
    return false;
  }
  const bool misnamed = echo.timestamp == source->timestamp;
  results.expect(misnamed ? RuleId("trigger-named") : RuleId("entropy-of-trigger"), seen, false, [&] {
    return misnamed
               ? Claim{"seth.ack_psn_offset", "the packet whose entropy and timestamp the SACK has",
                       fmt::format("{:+}, another", echo.sack->ack_psn_offset)}
               : entropy_claim(echo, copy, "seth.entropy, which is another packet's and not the trigger's");
  });
  return !misnamed;
}

void check_copied(const Echo& echo, const Copy& copy, const Slot& slot, RuleResults& results) {
  const ObservedPacket& seen = echo.seen;
  const bool is_sack = echo.sack != nullptr;
  if ((copy.rtx || seen.bth().rtx) && (is_sack || is_trim(seen.as<wire::Neth>()->nack_reason))) {
    results.expect_equal(is_sack ? RuleId("sack-rtx") : RuleId("nack-rtx"), seen,
                         "bth.rtx of a SACK or NACK, which is its request's", bool{copy.rtx}, seen.bth().rtx);
  }
  if (owes_timestamp(echo, copy)) {
    const RuleId rule = is_sack ? RuleId("sack-timestamp") : RuleId("nack-timestamp");

    const Duration added = time_added(echo, copy);
    if (added > std::max(seen.time - copy.time, Duration::zero()) + coarse_clock &&
        !results.config().active && results.applies(rule, seen)) {
      results.doubt(rule, "More service time was added to a timestamp than the capture's clock shows");
    }
    results.expect(rule, seen, timestamp_fits(echo, copy, results.config()), [&] {
      return Claim{"tx_timestamp of a SACK or NACK",
                   fmt::format("its request's {}, plus any service time", copy.timestamp),
                   fmt::to_string(echo.timestamp)};
    });
  }
  // A SACK's rtx does not bind, so it cannot rule out an unmarked copy with the same entropy. Nor can a flow
  // label of 0, which the path may have made of another.
  const auto is_unmarked_twin = [&](const Copy& other) {
    const bool may_be_cleared = copy.entropy.flow_label == 0 || copy.outer_label == 0;
    return !other.marked &&
           (may_be_cleared ? other.entropy.udp_port == copy.entropy.udp_port : other.entropy == copy.entropy);
  };
  if (is_sack && copy.marked && !copy.marks_differ && std::ranges::none_of(slot.kept(), is_unmarked_twin)) {
    results.expect("mark-reflected", seen, echo.sack->m != wire::PathMark::none,
                   [] { return Claim{"seth.m for a packet that was marked CE", "1 or 2", "0"}; });
  }
  // A NIC may itself mark what is ECN-capable.
  if (is_sack && std::ranges::none_of(slot.kept(), [](const Copy& each) { return each.may_be_marked; })) {
    results.expect("mark-founded", seen, echo.sack->m != wire::PathMark::skip_once, [] {
      return Claim{"seth.m for a packet that is Not-ECT, and so was not marked", "0 or 2", "1"};
    });
  }
}

void check_nack_length(const ObservedPacket& nack, const Slot& slot, RuleResults& results) {
  const std::uint16_t length = udp_length(nack.packet());
  // Had the switch shortened the trim's length, the NACK would repeat that.
  if (length != slot.trimmed_udp_length && (slot.shortened_length || nack.rewrote_headers)) {
    constexpr std::string_view reason =
        "A trim and its NACK differ in their UDP length, and the capture system seems to have corrected such "
        "lengths";
    if (slot.shortened_length) {
      results.excuse("trim-keeps-length", reason);
    }
    if (results.applies("nack-length", nack)) {
      results.doubt("nack-length", reason);
    }
    return;
  }
  results.expect_equal("nack-length", nack, "UDP length of a trim NACK, which is the trimmed packet's",
                       slot.trimmed_udp_length, length);
}

/// Notes, for each rule that the reply could exercise, that it met one.
void note_meeting(const Echo& echo, RuleResults& results) {
  const ObservedPacket& seen = echo.seen;
  results.applies("entropy-reflected", seen);
  if (echo.sack == nullptr) {
    results.applies("nack-timestamp", seen);
    return;
  }
  results.meet(seen, RuleId("sack-timestamp"), RuleId("trigger-named"), RuleId("sack-rtx"),
               RuleId("mark-reflected"), RuleId("entropy-of-trigger"));
}

}  // namespace

bool check_reflection(const ObservedPacket& seen, Flow& flow, RuleResults& results, MayDefer may_defer) {
  const auto* sack = seen.as<wire::Sack>();
  const auto* nack = seen.as<wire::Neth>();
  if (nack == nullptr && (sack == nullptr || sack->pr)) {
    return true;
  }
  const Echo echo =
      sack != nullptr ? Echo{seen, sack, flow.index_of(sack->cack_psn) + sack->ack_psn_offset, sack->entropy,
                             sack->tx_timestamp}
                      : Echo{seen, nullptr, flow.index_of(nack->nack_psn), nack->entropy, nack->tx_timestamp};
  const Slot* slot = flow.history.find(echo.index);
  const Copy* copy = nullptr;
  if (slot != nullptr) {
    copy = &*std::ranges::max_element(slot->kept(), {},
                                      [&](const Copy& each) { return rank(echo, each, results.config()); });
    if (nack != nullptr && is_trim(nack->nack_reason) && slot->trimmed_udp_length != 0) {
      check_nack_length(seen, *slot, results);
    }
  }
  const bool same_kind = copy != nullptr && copy->rtx == seen.bth().rtx;
  const bool explained = same_kind && port_fits(echo, *copy) && timestamp_fits(echo, *copy, results.config());
  if (explained && sack != nullptr && slot->count == 1 && seen.time >= copy->time) {
    flow.statistics.note_round_trip(seen.time - copy->time);
    narrow_halves(echo, *copy, flow);
  }

  note_meeting(echo, results);
  if (!results.config().complete || !results.covered() || (results.config().active && !seen.sender_judged) ||
      !flow.is_past_frontier(echo.index) ||
      (slot == nullptr ? !flow.history.never_seen(echo.index) : slot->count > 2)) {
    return true;
  }
  const bool in_full = explained && fits_either_way(echo, *copy) &&
                       (sack == nullptr || !copy->marked || sack->m != wire::PathMark::none);
  if (!in_full && may_defer == MayDefer::yes) {
    return false;
  }
  // A responder cannot answer a packet that it never had.
  if (copy == nullptr || (!same_kind && !port_fits(echo, *copy))) {
    if (flow.terms) {
      results.expect(sack != nullptr ? RuleId("trigger-named") : RuleId("nack-format"), seen, false, [&] {
        return Claim{"The packet that a SACK or NACK answers", "one that was sent",
                     "no packet had its PSN with its rtx or entropy"};
      });
    } else if (!results.has_gap()) {
      results.note_gap(fmt::format("frame {} answers a packet that is not in it", raw(seen.origin.frame)),
                       &seen);
    }
  } else if (!has_rival(echo, *copy, *slot, results.config()) && check_entropy(echo, *copy, flow, results)) {
    check_copied(echo, *copy, *slot, results);
  }
  return true;
}

}  // namespace mrc::monitor
