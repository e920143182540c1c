// The memory on the device's host that all of the explorer's QPs share.
#pragma once

#include "conformance/tester/bench.hpp"

namespace mrc::explorer {

class Arena {
 public:
  static constexpr std::uint32_t longest_message = 256 * 1024;

  explicit Arena(tester::Bench& bench);

  /// Random bytes, which last as long as the arena.
  Bytes payload(std::uint32_t length);
  /// A request that sends such bytes, and as yet has no target.
  SendRequest source(std::uint32_t length);

  /// The key of the whole target region.
  MemoryKey r_key() const { return r_key_; }
  /// The address of the next `length` bytes of it, with unused bytes before and after.
  std::uint64_t take(std::uint32_t length);
  /// Whether it is time for rewind(), which requires that no write is open.
  bool is_nearly_full() const;
  void rewind();
  /// Has the monitor look at these bytes and those around them, or at all that were taken.
  void show(std::uint64_t from, std::uint64_t to);
  void show_all();

  /// A further registration, unless there are as many as an agent need allow.
  std::optional<tester::Keys> add_key(const tester::RegisterMemory& call);
  /// Does nothing if the agent cannot.
  void remove_key(const tester::Keys& keys);

 private:
  tester::Bench& bench_;
  Buffer pool_;
  std::uint64_t target_;
  MemoryKey r_key_;
  std::uint32_t used_ = 0;
  /// Where the pool is on the host, once it is needed there.
  std::optional<std::pair<std::uint64_t, MemoryKey>> source_;
  int keys_ = 0;
};

}  // namespace mrc::explorer
