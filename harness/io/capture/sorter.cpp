#include "harness/io/capture/sorter.hpp"

namespace mrc::capture {

bool Sorter::is_later(const Entry& a, const Entry& b) {
  return std::tie(a.steps, a.kept.record.time, a.kept.record.number) >
         std::tie(b.steps, b.kept.record.time, b.kept.record.number);
}

bool Sorter::is_ready() const {
  return !heap_.empty() && (bytes_ > most_bytes || heap_.front().steps < steps_ ||
                            heap_.front().kept.record.time + reach < latest_);
}

void Sorter::push(const MergedRecord& record) {
  const bool steps_back = record.time + reach < latest_;
  steps_ += steps_back ? 1U : 0U;
  latest_ = steps_back ? record.time : std::max(latest_, record.time);
  bytes_ += sizeof(Entry) + record.bytes.size();
  heap_.push_back({steps_, KeptRecord(record)});
  std::ranges::push_heap(heap_, is_later);
}

KeptRecord Sorter::pop() {
  std::ranges::pop_heap(heap_, is_later);
  KeptRecord kept = std::move(heap_.back().kept);
  heap_.pop_back();
  bytes_ -= sizeof(Entry) + kept.bytes.size();
  return kept;
}

}  // namespace mrc::capture
