#include "reference/endpoint/receive_window.hpp"

#include <algorithm>
#include <bit>

#include "reference/wire/feedback.hpp"

namespace mrc::endpoint {

ReceiveWindow::ReceiveWindow(Psn rq_psn, std::int32_t range, bool first_cack_bit)
    : range_(range),
      arrived_(std::bit_ceil(static_cast<std::size_t>(range))),
      cack_(rq_psn - 1),
      max_received_(cack_),
      lowest_unsacked_(cack_),
      cack_arrived_(first_cack_bit) {}

ReceiveWindow::Position ReceiveWindow::locate(Psn psn) const {
  const std::int32_t from_expected = psn - (cack_ + 1);
  if (from_expected >= range_) {
    return Position::ahead;
  }
  if (from_expected == -static_cast<std::int32_t>(Psn::modulus / 2)) {
    return Position::far_behind;
  }
  return from_expected < 0 || arrived_[slot(psn)] ? Position::duplicate : Position::fresh;
}

void ReceiveWindow::add(Psn psn) {
  arrived_[slot(psn)] = true;
  ++ooo_count_;
  if (psn - max_received_ > 0) {
    max_received_ = psn;
  }
  while (arrived_[slot(cack_ + 1)]) {
    ++cack_;
    arrived_[slot(cack_)] = false;
    --ooo_count_;
    cack_arrived_ = true;
  }
  if (cack_ - lowest_unsacked_ > 0) {
    lowest_unsacked_ = cack_;
  }
}

void ReceiveWindow::defer_report(Psn psn) {
  if (psn - cack_ > 0 && psn - lowest_unsacked_ < 0) {
    lowest_unsacked_ = psn;
  }
}

ReceiveWindow::Bitmap ReceiveWindow::take_bitmap(Reading order) {
  std::int32_t offset = lowest_unsacked_ - cack_;
  const std::int32_t highest = max_received_ - cack_;
  if (offset + wire::bitmap_bits >= highest) {
    offset = std::max(highest - wire::bitmap_bits, 0);
  }
  lowest_unsacked_ = cack_ + offset + wire::bitmap_bits;

  std::uint64_t bits = 0;
  for (std::int32_t i = 0; i < wire::bitmap_bits && offset + i <= highest; ++i) {
    if (offset + i == 0 ? cack_arrived_ : arrived_[slot(cack_ + offset + i)]) {
      bits |= wire::bitmap_bit(i, order);
    }
  }
  return {static_cast<std::int16_t>(offset), bits};
}

}  // namespace mrc::endpoint
