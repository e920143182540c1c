// Which PSNs a responder has received (7.5), and which 64 of them the next SACK reports (7.5.2.2).
#pragma once

#include <vector>

#include "reference/wire/readings.hpp"

namespace mrc::endpoint {

class ReceiveWindow {
 public:
  /// The classes of 6.3.1.
  enum class Position : std::uint8_t { fresh, duplicate, ahead, far_behind };

  struct Bitmap {
    std::int16_t offset;  ///< From cack_psn.
    std::uint64_t bits;
  };

  /// `range` is max_psn_range in packets, from 128 to 32640. `first_cack_bit` is what a bitmap says of
  /// rq_psn - 1, which nobody sent (open point A15).
  ReceiveWindow(Psn rq_psn, std::int32_t range, bool first_cack_bit = false);

  Position locate(Psn psn) const;
  /// `psn` is fresh. Advances cack_psn over everything that is now contiguous.
  void add(Psn psn);
  /// The latest arrival, `psn`, triggered no SACK, so a later bitmap has to cover it.
  void defer_report(Psn psn);
  /// The next SACK's bitmap. Successive calls rotate upward.
  Bitmap take_bitmap(Reading order);

  Psn cack_psn() const { return cack_; }
  std::uint16_t ooo_count() const { return ooo_count_; }

 private:
  std::size_t slot(Psn psn) const { return raw(psn) & (arrived_.size() - 1); }

  std::int32_t range_;
  /// A ring whose size divides 2^24. Only PSNs beyond cack_psn are set.
  std::vector<bool> arrived_;
  Psn cack_;
  Psn max_received_;
  Psn lowest_unsacked_;
  std::uint16_t ooo_count_ = 0;
  bool cack_arrived_;
};

}  // namespace mrc::endpoint
