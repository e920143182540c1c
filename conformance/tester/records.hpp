// A list of frames from a trace. A device may send fewer than a case expects, so asking for one that is not
// there ends the case as INCONCLUSIVE.
#pragma once

#include <algorithm>
#include <vector>

#include "conformance/tester/judge.hpp"
#include "conformance/tester/record.hpp"

namespace mrc::tester {

class Records {
 public:
  Records() = default;
  Records(std::initializer_list<const Record*> records) : records_(records) {}

  auto begin() const { return records_.begin(); }
  auto end() const { return records_.end(); }
  auto rbegin() const { return records_.rbegin(); }
  auto rend() const { return records_.rend(); }
  std::size_t size() const { return records_.size(); }
  bool empty() const { return records_.empty(); }

  const Record* operator[](std::size_t index) const {
    if (index >= size()) {
      throw Stop::silence("The device sent fewer packets than the case needs");
    }
    return records_[index];
  }
  const Record* front() const { return (*this)[0]; }
  const Record* back() const { return (*this)[size() - 1]; }

  /// `count` of them from `start` on.
  Records part(std::size_t start, std::size_t count) const {
    Records some;
    for (std::size_t index = start; index < start + count; ++index) {
      some.push_back((*this)[index]);
    }
    return some;
  }
  Records from(std::size_t start) const { return part(start, size() - std::min(start, size())); }
  /// Those for which `holds(record)`.
  Records where(const auto& holds) const {
    Records some;
    std::ranges::copy_if(records_, std::back_inserter(some.records_), holds);
    return some;
  }

  void push_back(const Record* record) { records_.push_back(record); }
  void push_front(const Record* record) { records_.insert(records_.begin(), record); }

 private:
  std::vector<const Record*> records_;
};

}  // namespace mrc::tester
