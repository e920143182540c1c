// When a requestor sends a PSN, and how it sends one again (7.4.4).
#include <fmt/format.h>

#include "conformance/monitor/checks.hpp"

namespace mrc::monitor {
namespace {

/// A timer may have chosen the path before the NACK came, so only a habit counts.
constexpr std::uint32_t reuses_that_count = 4;

bool check_window(const ObservedPacket& seen, Index index, Flow& flow, RuleResults& results,
                  MayDefer may_defer) {
  // The requestor starts with the window that was agreed, which may be larger than any in a SACK.
  if (flow.largest_mpr == 0 || !results.applies("window", seen) ||
      (!flow.terms && (!flow.mpr_since || seen.time - *flow.mpr_since < results.config().settle))) {
    return true;
  }
  const Index range = Index{flow.largest_mpr} * wire::mpr_unit;
  const Index ahead = index - flow.acknowledged;
  if (ahead < range) {
    return true;  // Only the edge shows that there is one.
  }
  if (ahead > range && may_defer == MayDefer::yes && !flow.terms) {
    if (ahead > range + (flow.choices.has(Reading::one_more) ? 1 : 0)) {
      results.doubt(
          "window",
          "A PSN left before the SACK that let it. Either that is wrong, or the capture has them out "
          "of order");
    }
    return false;
  }
  // 7.5.4 leaves no other reading to a connection with dynamic MPR.
  const Index extra = flow.terms && flow.terms->dynamic_mpr ? 0 : 1;
  const bool fits = flow.choices.narrow(Reading::cack_plus_range, ahead == range, Reading::one_more,
                                        ahead <= range + extra, flow.statistics);
  results.expect("window", seen, fits, [&] {
    return Claim{"How far a PSN is beyond the latest cack_psn",
                 fmt::format("at most {}, by the responder's mpr", range), fmt::to_string(ahead)};
  });
  return true;
}

}  // namespace

std::string_view first_difference(const Request& a, const Request& b) {
  for (const auto& [field, differs] :
       {std::pair{"bth.opcode", a.opcode != b.opcode}, std::pair{"meth.msn", a.msn != b.msn},
        std::pair{"meth.rqmsn", has_immediate(a.opcode) && a.rqmsn != b.rqmsn},
        std::pair{"reth.va", a.va != b.va}, std::pair{"reth.r_key", a.r_key != b.r_key},
        std::pair{"reth.dmalen", a.dmalen != b.dmalen}, std::pair{"immdt.value", a.immediate != b.immediate},
        std::pair{"payload length", a.payload != b.payload}}) {
    if (differs) {
      return field;
    }
  }
  return {};
}

void check_repeat(const ObservedPacket& seen, const Copy& copy, const std::optional<Request>& request,
                  const Slot& slot, Flow& flow, RuleResults& results) {
  // With an earlier retransmission only, this may be the first transmission, overtaken.
  if (slot.original) {
    results.expect("rtx-set", seen, copy.rtx,
                   [] { return Claim{"bth.rtx of a PSN that was sent before", "1", "0"}; });
  }
  if (request && slot.request) {
    const std::string_view field = first_difference(*slot.request, *request);
    results.expect("same-request", seen, field.empty(), [&] {
      return Claim{"A PSN that is sent again", "the same request", fmt::format("another {}", field)};
    });
  }
  // A tester may have left a QP with one active EV. Only the write before shows that there is another.
  const bool has_choice = !flow.terms || flow.last_path != slot.kept().back().path;
  if (flow.last_nacked == slot.index && flow.statistics.by_ev.size() > 2 && has_choice &&
      results.applies("other-entropy", seen)) {
    flow.last_nacked.reset();
    flow.paths_reused = copy.path == slot.kept().back().path ? flow.paths_reused + 1 : 0;
    if (flow.paths_reused > 0 && seen.rewrote_headers) {
      results.doubt("other-entropy",
                    "The capture system seems to have changed the headers that choose a path");
    } else if (flow.paths_reused == 0 || flow.paths_reused >= reuses_that_count) {
      results.expect("other-entropy", seen, flow.paths_reused == 0, [&] {
        return Claim{"Entropy of a packet that is sent again after a NACK", "another than before",
                     fmt::format("the same, {} times in a row", flow.paths_reused)};
      });
    }
  }
}

void check_pause(const ObservedPacket& seen, Flow& flow, RuleResults& results) {
  // Where the posted requests are known, the requestor's model can tell an idle QP from one that has to wait.
  const Slot* last = flow.terms ? nullptr : flow.history.find(flow.highest);
  if (last == nullptr || !last->request || !ends_message(last->request->opcode) ||
      !results.applies("ar-before-idle", seen)) {
    return;
  }
  // Without AR, a short pause may only be the wait for the window or the link.
  const Duration pause = seen.time - flow.last_write;
  if (pause > (last->asked_for_ack ? results.config().settle : results.config().reply) &&
      flow.index_of(seen.bth().psn) == flow.highest + 1) {
    results.expect("ar-before-idle", seen, last->asked_for_ack, [&] {
      return Claim{"bth.a of the PSN before this one, after which the QP was idle", "1",
                   fmt::format("0, and {} ms of silence", pause.count() / 1'000'000)};
    });
  }
}

bool check_sending(const ObservedPacket& seen, Flow& flow, RuleResults& results, MayDefer may_defer) {
  const Index index = flow.index_of(seen.bth().psn);
  const Slot* slot = flow.history.find(index);
  if (results.applies("rtx-clear", seen) && slot != nullptr && flow.is_past_frontier(index)) {
    if (!slot->original && may_defer == MayDefer::yes) {
      return false;
    }
    results.expect("rtx-clear", seen, slot->original,
                   [] { return Claim{"bth.rtx of a PSN that was not sent before", "0", "1"}; });
  }
  return check_window(seen, index, flow, results, may_defer);
}

}  // namespace mrc::monitor
