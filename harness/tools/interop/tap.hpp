// The MRC frames of a pair, as each of the two devices would have captured them.
#pragma once

#include <utility>

#include "conformance/tester/record.hpp"
#include "harness/config/lab.hpp"

namespace mrc::interop {

enum class Side : std::uint8_t { requestor, responder };
constexpr auto names_of(Side /*tag*/) {
  return std::to_array<std::string_view>({"requestor", "responder"});
}
inline constexpr std::array both_sides{Side::requestor, Side::responder};
constexpr Side other(Side side) {
  return side == Side::requestor ? Side::responder : Side::requestor;
}

/// One for each side.
template <class T>
struct BySide : std::array<T, 2> {
  T& operator[](Side side) { return this->at(raw(side)); }
  const T& operator[](Side side) const { return this->at(raw(side)); }
};
using Members = BySide<config::Member>;

class Tap {
 public:
  /// `members` outlive the tap.
  explicit Tap(const Members& members) : members_(members) {}

  /// These take any bytes, and keep what is MRC between the two.
  void see(Side at, tester::Direction direction, Instant time, Plane plane, Bytes frame);
  /// From a mirror, which does not tell whether it arrived.
  void overhear(Instant time, Plane plane, Bytes frame);

  std::size_t frames() const { return traces_.front().size() + traces_.back().size(); }
  /// Writes that were sent for the first time.
  std::uint64_t new_writes() const { return new_writes_; }
  BySide<tester::Trace> take_traces() {
    new_writes_ = 0;
    for (const Side side : both_sides) {
      put_in_order(traces_[side]);
    }
    return std::exchange(traces_, {});
  }

 private:
  const Members& members_;
  BySide<tester::Trace> traces_;
  std::uint64_t new_writes_ = 0;
};

/// Null unless the record is a whole write that went this way.
const wire::Write* whole_write(const tester::Record& record, tester::Direction direction);

/// In a responder's trace: the first SACK whose bitmap, read in this order, has a packet that had not arrived
/// whole.
const tester::Record* false_bitmap(const tester::Trace& trace, Reading order);

}  // namespace mrc::interop
