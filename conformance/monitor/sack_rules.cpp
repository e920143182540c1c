// What SACKs and NACKs show without their requests: each must agree with itself and with the others.
#include <fmt/format.h>

#include <bit>

#include "conformance/monitor/bitmap.hpp"
#include "conformance/monitor/checks.hpp"

namespace mrc::monitor {
namespace {

using wire::Sack;

/// Whether the PSN after `cack_psn` is set in the bitmap of `sack`.
bool has_next(const Sack& sack, Psn cack_psn, Reading order) {
  const std::int32_t place = cack_psn + 1 - (sack.cack_psn + sack.sack_offset);
  return place >= 0 && (shifted(in_psn_order(sack.sack_bitmap, order), place) & 1U) != 0;
}

/// What has arrived stays arrived.
bool forgets(const Sack& earlier, const Sack& later, Reading order) {
  const std::int32_t move = later.cack_psn + later.sack_offset - (earlier.cack_psn + earlier.sack_offset);
  Sack missing = later;
  missing.sack_bitmap = in_psn_order(
      shifted(beyond_cack(earlier, order), move) & ~in_psn_order(later.sack_bitmap, order), order);
  return beyond_cack(missing, order) != 0;
}

std::string describe_bitmap(const Sack& sack) {
  return fmt::format("{:#018x} from cack_psn {:+}", sack.sack_bitmap, sack.sack_offset);
}

/// `other` is a recent SACK with another cack_psn, or null. The higher one was made later.
void check_bitmap(const ObservedPacket& seen, const Sack& sack, const Sack* other, Replies& replies,
                  RuleResults& results) {
  const bool is_later = other != nullptr && sack.cack_psn - other->cack_psn > 0;
  std::array<bool, 2> sound{};
  std::array<bool, 2> counted{};
  for (std::size_t i = 0; i < bitmap_orders.size(); ++i) {
    const Reading order = bitmap_orders[i];
    sound[i] =
        !has_next(sack, sack.cack_psn, order) &&
        (other == nullptr || !(is_later ? forgets(*other, sack, order) : forgets(sack, *other, order)));
    counted[i] = sound[i] && std::popcount(beyond_cack(sack, order)) <= sack.ooo_count;
  }
  if (replies.choices.narrow(bitmap_orders[0], counted[0], bitmap_orders[1], counted[1],
                             replies.statistics)) {
    results.expect("bitmap-agrees", seen, true, [] { return Claim{}; });
    return;
  }
  const bool is_sound = (sound[0] && replies.choices.has(bitmap_orders[0])) ||
                        (sound[1] && replies.choices.has(bitmap_orders[1]));
  // A bitmap that is right in the other order is a wrong bitmap, not a wrong count.
  const bool only_count = is_sound && !counted[0] && !counted[1];
  results.expect("bitmap-agrees", seen, only_count, [&] {
    return Claim{"seth.sack_bitmap",
                 "0 for the PSN after cack_psn, and 1 for all that an earlier SACK had, in one bit order",
                 describe_bitmap(sack)};
  });
  // Where all arrivals are known, the reception rules can tell which of the two is wrong.
  const bool left_to_others = seen.vantage == Vantage::responder && results.config().complete;
  results.expect("ooo-agrees", seen, !only_count || left_to_others, [&] {
    return Claim{"cc_state.ooo_count, unless it is the bitmap that is wrong",
                 "at least the PSNs beyond cack_psn in the bitmap " + describe_bitmap(sack),
                 fmt::to_string(sack.ooo_count)};
  });
}

void check_growth(const ObservedPacket& seen, const Sack& earlier, const Sack& later, RuleResults& results) {
  const std::int32_t advance = later.cack_psn - earlier.cack_psn;
  results.expect("bytes-rise", seen,
                 wire::RcvdUnits(later.rcvd_bytes) - wire::RcvdUnits(earlier.rcvd_bytes) >= 0, [&] {
                   return Claim{"cc_state.rcvd_bytes as cack_psn rises", "no fall",
                                fmt::format("from {} to {}", earlier.rcvd_bytes, later.rcvd_bytes)};
                 });
  results.expect("ooo-agrees", seen, advance + later.ooo_count >= earlier.ooo_count, [&] {
    return Claim{"cc_state.ooo_count as cack_psn rises", fmt::format("a fall of at most {}", advance),
                 fmt::format("from {} to {}", earlier.ooo_count, later.ooo_count)};
  });
}

/// A connection has dynamic MPR or has not. Open point A4 allows one fixed value without it.
void check_mpr(const ObservedPacket& seen, const Sack& sack, const Sack* last, Replies& replies,
               RuleResults& results) {
  const MonitorConfig& config = results.config();
  const Terms* terms = replies.is_told ? &*replies.flow->terms : nullptr;
  const std::optional<bool> is_dynamic = terms != nullptr ? terms->dynamic_mpr : config.dynamic_mpr;
  if (sack.mpr == 0 || is_dynamic == false) {
    replies.statistics.readings.set(raw(sack.mpr == 0 ? Reading::mpr_zero : Reading::mpr_static));
  }
  if (is_dynamic == false) {
    const bool fits = (sack.mpr == 0 || config.readings.has(Reading::mpr_static)) &&
                      (last == nullptr || last->mpr == sack.mpr) &&
                      (terms == nullptr || sack.mpr == 0 || sack.mpr == terms->mpr);
    results.expect("mpr-zero", seen, fits, [&] {
      return Claim{"seth.mpr of a device without dynamic MPR",
                   "0, or under open point A4 always the value that was agreed", fmt::to_string(sack.mpr)};
    });
  } else if (terms != nullptr) {
    results.expect("mpr-present", seen, sack.mpr != 0,
                   [] { return Claim{"seth.mpr with dynamic MPR on", "not 0", "0"}; });
  } else if (last != nullptr && (last->mpr != 0 || sack.mpr != 0) && !config.active) {
    results.expect("mpr-present", seen, last->mpr != 0 && sack.mpr != 0, [&] {
      return Claim{"seth.mpr", "0 in every SACK of a connection, or in none",
                   fmt::format("{}, then {}", last->mpr, sack.mpr)};
    });
  }
}

}  // namespace

void check_pdcids(const ObservedPacket& seen, Replies& replies, RuleResults& results) {
  const auto check = [&](const auto& feedback) {
    const std::uint16_t requestor = wire::pdcid(seen.bth().dqp);
    const bool fits =
        replies.choices.narrow(Reading::requestor_first, feedback.spdcid == requestor,
                               Reading::responder_first, feedback.dpdcid == requestor, replies.statistics);
    if (fits && replies.is_told) {
      results.expect_equal("pdcids", seen, "The one of spdcid and dpdcid that names the responder's QP",
                           wire::pdcid(*replies.flow->statistics.ends.responder_qpn),
                           feedback.spdcid == requestor ? feedback.dpdcid : feedback.spdcid);
      return;
    }
    // The other id is right if it led to the requests.
    if (!fits || replies.flow != nullptr) {
      results.expect("pdcids", seen, fits, [&] {
        return Claim{"spdcid and dpdcid",
                     fmt::format("{:#06x}, the low bits of bth.dqp, always in the same one (open point A2)",
                                 requestor),
                     fmt::format("{:#06x} and {:#06x}", feedback.spdcid, feedback.dpdcid)};
      });
    }
  };
  if (const auto* sack = seen.as<Sack>()) {
    check(*sack);
  } else if (const auto* nack = seen.as<wire::Neth>()) {
    check(*nack);
    if (nack->nack_reason == wire::NackReason::psn_out_of_window) {
      replies.statistics.readings.set(raw(Reading::window_nack));
    }
  }
}

void check_sack(const ObservedPacket& seen, const Sack& sack, Replies& replies, RuleResults& results) {
  const auto previous = std::exchange(replies.last_sack, std::pair(seen.time, sack));
  // After a pause the QP may have been connected anew.
  const bool recent =
      previous && (results.config().active || std::chrono::abs(seen.time - previous->first) < skew) &&
      std::abs(sack.cack_psn - previous->second.cack_psn) <= std::int32_t{History::most_slots};
  const Sack* last = recent ? &previous->second : nullptr;
  const Sack* other = last != nullptr && last->cack_psn != sack.cack_psn ? last : nullptr;
  check_bitmap(seen, sack, other, replies, results);
  check_mpr(seen, sack, last, replies, results);
  if (other != nullptr) {
    sack.cack_psn - other->cack_psn > 0 ? check_growth(seen, *other, sack, results)
                                        : check_growth(seen, sack, *other, results);
  }
}

}  // namespace mrc::monitor
