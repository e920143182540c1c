// What each byte of a host's buffers may hold, and which keys reach it.
#pragma once

#include <deque>
#include <map>

#include "conformance/monitor/history.hpp"
#include "conformance/monitor/host/checks.hpp"

namespace mrc::monitor {

class MemoryModel {
 public:
  struct Region {
    calls::RegisterMemory call;
    calls::Keys keys;

    bool covers(std::uint64_t address, std::uint64_t length) const {
      const std::uint64_t offset = address - call.extent.address;
      return offset <= call.extent.length && length <= call.extent.length - offset;
    }
  };
  /// Tells connections apart.
  enum class Owner : std::uint32_t {};

  /// `checks` outlive the model. Data may reach memory up to `lag` after its ACK.
  MemoryModel(HostChecks& checks, Duration lag) : checks_(checks), lag_(lag) {}

  void allocate(std::uint64_t address, const calls::AllocateBuffer& call);
  void add_region(const Region& region);
  /// Returns the r_key that it had.
  MemoryKey remove_region(MemoryKey l_key);
  const Region* find_local(MemoryKey l_key) const;
  const Region* find_remote(MemoryKey r_key) const;
  bool was_removed(MemoryKey r_key) const { return removed_.contains(r_key); }
  void clear();

  void handle_host_write(std::uint64_t address, Bytes data);
  /// What the host itself put there. Empty outside its buffers.
  Bytes host_bytes(std::uint64_t address, std::size_t length);

  /// A write may be placed from now on, and must be once it is acknowledged.
  void add_write(Owner owner, Index index, const ObservedPacket& write);
  /// Whatever of a write lies in `region` may be placed, and need not be.
  void allow(const wire::Write& write, const Region& region);
  /// A write must not be placed. If its bytes turn up, `reason` is blamed.
  void forbid(const ObservedPacket& write, const Void& reason);
  /// A transport ACK has covered the owner's writes through `index`.
  void handle_ack(Owner owner, Index index, Instant now);
  /// Its writes may or may not be placed, within the lag.
  void abandon(Owner owner, Instant now);
  /// Whether a write that was acknowledged has yet to be seen in memory.
  bool owes(Owner owner) const;

  void handle_read(std::uint64_t address, Bytes found, Instant now);
  /// `found` was copied when a WriteIMM with this index had completed (6.3.2).
  void handle_snapshot(Owner owner, Index index, std::uint64_t address, Bytes found, Instant now);

 private:
  struct Area {
    std::uint32_t length;
    std::uint8_t fill;
    Buffer bytes;  ///< Empty until it is needed.
  };
  /// A payload that may be in memory.
  struct Pending {
    Buffer bytes;
    std::optional<Owner> owner;  ///< Empty if it need not be placed.
    Index index = no_index;
    FrameNumber frame{};
    /// When it was acknowledged or abandoned.
    std::optional<Instant> since;
  };
  struct Forbidden {
    std::uint64_t address;
    Buffer bytes;
    Void reason;
  };
  using Pendings = std::multimap<std::uint64_t, Pending>;

  MutableBytes expected(std::uint64_t address, std::size_t length);
  /// Those that may overlap the range.
  std::pair<Pendings::iterator, Pendings::iterator> near(std::uint64_t address, std::size_t length);
  /// Which of two overlapping writes stays is open, so neither is required.
  bool release_overlapped(std::uint64_t address, std::size_t length);
  void release(Pending& pending);
  void check_bytes(std::uint64_t address, Bytes found);
  void blame(std::uint64_t address, std::uint8_t wanted, Bytes rest);

  HostChecks& checks_;
  Duration lag_;
  std::map<std::uint64_t, Area> areas_;
  std::map<MemoryKey, Region> by_l_key_;
  std::map<MemoryKey, MemoryKey> l_keys_;  ///< By r_key.
  std::set<MemoryKey> removed_;
  Pendings pending_;
  /// Each owner's part of those.
  std::map<Owner, std::multimap<Index, Pending*>> owned_;
  std::size_t longest_ = 0;
  std::deque<Forbidden> forbidden_;  ///< The latest.
};

}  // namespace mrc::monitor
