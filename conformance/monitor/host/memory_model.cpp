#include "conformance/monitor/host/memory_model.hpp"

#include <fmt/format.h>

namespace mrc::monitor {

void MemoryModel::allocate(std::uint64_t address, const calls::AllocateBuffer& call) {
  areas_[address] = {call.length, call.fill};
}

void MemoryModel::add_region(const Region& region) {
  by_l_key_[region.keys.l_key] = region;
  l_keys_[region.keys.r_key] = region.keys.l_key;
  removed_.erase(region.keys.r_key);
}

MemoryKey MemoryModel::remove_region(MemoryKey l_key) {
  const auto gone = by_l_key_.extract(l_key);
  const MemoryKey r_key = gone ? gone.mapped().keys.r_key : l_key;
  l_keys_.erase(r_key);
  removed_.insert(r_key);
  return r_key;
}

const MemoryModel::Region* MemoryModel::find_local(MemoryKey l_key) const {
  const auto found = by_l_key_.find(l_key);
  return found != by_l_key_.end() ? &found->second : nullptr;
}

const MemoryModel::Region* MemoryModel::find_remote(MemoryKey r_key) const {
  const auto found = l_keys_.find(r_key);
  return found != l_keys_.end() ? find_local(found->second) : nullptr;
}

void MemoryModel::clear() {
  areas_.clear();
  by_l_key_.clear();
  l_keys_.clear();
  removed_.clear();
  pending_.clear();
  owned_.clear();
  forbidden_.clear();
}

MutableBytes MemoryModel::expected(std::uint64_t address, std::size_t length) {
  auto found = areas_.upper_bound(address);
  if (found == areas_.begin()) {
    return {};
  }
  auto& [start, area] = *--found;
  if (address - start > area.length || length > area.length - (address - start)) {
    return {};
  }
  area.bytes.resize(area.length, area.fill);
  return MutableBytes(area.bytes).subspan(address - start, length);
}

Bytes MemoryModel::host_bytes(std::uint64_t address, std::size_t length) {
  return expected(address, length);
}

auto MemoryModel::near(std::uint64_t address, std::size_t length)
    -> std::pair<Pendings::iterator, Pendings::iterator> {
  return {pending_.lower_bound(address - std::min<std::uint64_t>(address, longest_)),
          pending_.lower_bound(address + length)};
}

void MemoryModel::release(Pending& pending) {
  if (const std::optional<Owner> owner = std::exchange(pending.owner, std::nullopt)) {
    auto& own = owned_[*owner];
    const auto [first, last] = own.equal_range(pending.index);
    own.erase(std::find_if(first, last, [&](const auto& entry) { return entry.second == &pending; }));
  }
}

bool MemoryModel::release_overlapped(std::uint64_t address, std::size_t length) {
  bool any = false;
  for (auto [entry, end] = near(address, length); entry != end; ++entry) {
    if (entry->first + entry->second.bytes.size() > address) {
      any = true;
      release(entry->second);
    }
  }
  return any;
}

void MemoryModel::handle_host_write(std::uint64_t address, Bytes data) {
  if (const MutableBytes bytes = expected(address, data.size()); !bytes.empty()) {
    release_overlapped(address, data.size());
    std::copy(data.begin(), data.end(), bytes.begin());
  }
}

void MemoryModel::add_write(Owner owner, Index index, const ObservedPacket& write) {
  const std::uint64_t address = write.as<wire::Write>()->reth.va;
  const Bytes payload = write.as<wire::Write>()->payload;
  const auto is_it = [&](const auto& entry) { return std::ranges::equal(entry.second.bytes, payload); };
  if (const auto [first, last] = pending_.equal_range(address);
      payload.empty() || std::any_of(first, last, is_it)) {
    return;
  }
  const bool overlaps = release_overlapped(address, payload.size());
  if (!overlaps && std::ranges::equal(expected(address, payload.size()), payload)) {
    return;
  }
  longest_ = std::max(longest_, payload.size());
  Pending& added =
      pending_
          .emplace(address,
                   Pending{{payload.begin(), payload.end()}, std::nullopt, index, write.origin.frame})
          ->second;
  if (!overlaps) {
    added.owner = owner;
    owned_[owner].emplace(index, &added);
  }
}

void MemoryModel::allow(const wire::Write& write, const Region& region) {
  const calls::Extent& extent = region.call.extent;
  const std::uint64_t from = std::max(write.reth.va, extent.address);
  const std::uint64_t to = std::min(write.reth.va + write.payload.size(), extent.address + extent.length);
  if (from < to) {
    const Bytes part = write.payload.subspan(from - write.reth.va, to - from);
    release_overlapped(from, part.size());
    longest_ = std::max(longest_, part.size());
    pending_.emplace(from, Pending{{part.begin(), part.end()}});
  }
}

void MemoryModel::forbid(const ObservedPacket& write, const Void& reason) {
  constexpr std::size_t most_kept = 256;
  if (const auto* whole = write.as<wire::Write>()) {
    forbidden_.push_back({whole->reth.va, {whole->payload.begin(), whole->payload.end()}, reason});
  } else if (const auto* cut = write.as<wire::Trimmed>(); cut != nullptr && cut->reth) {
    const Bytes payload = cut->rest.subspan(
        has_immediate(write.bth().opcode) ? std::min(wire::ImmDt::size, cut->rest.size()) : 0);
    forbidden_.push_back({cut->reth->va, {payload.begin(), payload.end()}, reason});
  }
  if (forbidden_.size() > most_kept) {
    forbidden_.pop_front();
  }
}

void MemoryModel::handle_ack(Owner owner, Index index, Instant now) {
  auto& own = owned_[owner];
  for (auto entry = own.upper_bound(index); entry != own.begin() && !std::prev(entry)->second->since;) {
    (--entry)->second->since = now;
  }
}

void MemoryModel::abandon(Owner owner, Instant now) {
  for (const auto& [index, pending] : owned_[owner]) {
    pending->owner.reset();
    pending->since = now;
  }
  owned_.erase(owner);
}

bool MemoryModel::owes(Owner owner) const {
  const auto own = owned_.find(owner);
  return own != owned_.end() && !own->second.empty() && own->second.begin()->second->since;
}

/// `rest` is what was found from `address` on.
void MemoryModel::blame(std::uint64_t address, std::uint8_t wanted, Bytes rest) {
  constexpr std::size_t telling = 4;
  const std::uint8_t found = rest.front();
  const auto cause = std::find_if(forbidden_.rbegin(), forbidden_.rend(), [&](const Forbidden& write) {
    const std::uint64_t offset = address - write.address;
    if (offset >= write.bytes.size()) {
      return false;
    }
    const std::size_t length = std::min({telling, rest.size(), write.bytes.size() - offset});
    return std::ranges::equal(rest.first(length), Bytes(write.bytes).subspan(offset, length));
  });
  if (cause != forbidden_.rend()) {
    checks_.expect(cause->reason.requirement, false,
                   [&] { return cause->reason.claim("its payload is in memory"); });
    return;
  }
  const bool is_inside = std::ranges::any_of(by_l_key_, [&](const auto& entry) {
    return entry.second.call.remote_write && entry.second.covers(address, 1);
  });
  const auto [first, last] = near(address, 1);
  const Pending* nearest = first != last ? &std::prev(last)->second : nullptr;
  checks_.expect(is_inside ? RequirementId("MRC-6.3-1") : RequirementId("MRC-6.2.2.2-4"), false, [&] {
    return Claim{is_inside ? "A byte of memory" : "A byte of memory outside every region",
                 fmt::format("{:#04x}, or what a valid write has for it", wanted),
                 nearest != nullptr ? fmt::format("{:#04x}, at offset {} from the address of this write",
                                                  found, address - std::prev(last)->first)
                                    : fmt::format("{:#04x}, at {:#x}", found, address),
                 nearest != nullptr ? std::optional(nearest->frame) : std::nullopt, Evidence::conclusive};
  });
}

/// What is found is expected from then on, so that each wrong byte is reported once.
void MemoryModel::check_bytes(std::uint64_t address, Bytes found) {
  const MutableBytes wanted = expected(address, found.size());
  if (wanted.empty()) {
    return;
  }
  for (auto [entry, end] = near(address, found.size()); entry != end; ++entry) {
    const Buffer& bytes = entry->second.bytes;
    const std::uint64_t to = std::min(entry->first + bytes.size(), address + found.size());
    for (std::uint64_t at = std::max(entry->first, address); at < to; ++at) {
      wanted[at - address] =
          found[at - address] == bytes[at - entry->first] ? found[at - address] : wanted[at - address];
    }
  }
  if (!std::equal(wanted.begin(), wanted.end(), found.begin())) {
    const auto [want, got] = std::mismatch(wanted.begin(), wanted.end(), found.begin());
    blame(address + static_cast<std::uint64_t>(want - wanted.begin()), *want, Bytes(got, found.end()));
    std::copy(found.begin(), found.end(), wanted.begin());
    release_overlapped(address, found.size());
  }
}

void MemoryModel::handle_read(std::uint64_t address, Bytes found, Instant now) {
  check_bytes(address, found);
  for (auto [entry, end] = near(address, found.size()); entry != end;) {
    Pending& pending = entry->second;
    if (!pending.since || entry->first < address ||
        entry->first + pending.bytes.size() > address + found.size()) {
      ++entry;
      continue;
    }
    const bool is_there =
        std::equal(pending.bytes.begin(), pending.bytes.end(), &found[entry->first - address]);
    if (!is_there && now - *pending.since <= lag_) {
      ++entry;
      continue;
    }
    if (pending.owner) {
      checks_.expect("MRC-6.3-1", is_there, [&] {
        return Claim{"Memory, long after the ACK of this write", "its payload", "other bytes", pending.frame,
                     Evidence::conclusive};
      });
    }
    release(pending);
    entry = pending_.erase(entry);
  }
}

void MemoryModel::handle_snapshot(Owner owner, Index index, std::uint64_t address, Bytes found, Instant now) {
  check_bytes(address, found);
  for (auto [entry, end] = near(address, found.size()); entry != end; ++entry) {
    const Pending& pending = entry->second;
    if (pending.owner == owner && pending.index <= index && entry->first >= address &&
        entry->first + pending.bytes.size() <= address + found.size()) {
      checks_.expect("MRC-6.3.2-2",
                     std::equal(pending.bytes.begin(), pending.bytes.end(), &found[entry->first - address]),
                     [&] {
                       return Claim{"Memory when a WriteIMM completed",
                                    "the payload of this write, which is part of it or before it",
                                    "other bytes", pending.frame, Evidence::conclusive};
                     });
    }
  }
  handle_read(address, found, now);
}

}  // namespace mrc::monitor
