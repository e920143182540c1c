#include "conformance/explorer/arena.hpp"

#include "conformance/tester/target_region.hpp"

namespace mrc::explorer {
namespace {

constexpr std::uint32_t pool_size = Arena::longest_message + 64 * 1024;
constexpr std::uint32_t target_size = 2U << 20U;
constexpr std::uint32_t gap = 16;
/// On each side of the region.
constexpr std::uint32_t guard = 8192;
constexpr int most_keys = 250;

}  // namespace

Arena::Arena(tester::Bench& bench)
    : bench_(bench),
      pool_(pool_size),
      target_(bench.agent().call(tester::AllocateBuffer{target_size + 2 * guard, tester::canary}).address +
              guard),
      r_key_(
          bench.agent().call(tester::RegisterMemory{{target_, target_size}, /*remote_write=*/true}).r_key) {
  for (std::size_t at = 0; at < pool_.size(); at += sizeof(std::uint64_t)) {
    wire::Octets<0, 7>::store(&pool_[at], tester::without_canaries(bench.random().next()));
  }
}

Bytes Arena::payload(std::uint32_t length) {
  return Bytes(pool_).subspan(bench_.random().below(pool_size - length), length);
}

SendRequest Arena::source(std::uint32_t length) {
  if (tester::Agent& agent = bench_.agent(); !source_) {
    const std::uint64_t address = agent.call(tester::AllocateBuffer{pool_size}).address;
    agent.call(tester::WriteMemory{address, pool_});
    source_ = {address, agent.call(tester::RegisterMemory{{address, pool_size}}).l_key};
  }
  return {.address = source_->first + bench_.random().below(pool_size - length),
          .length = length,
          .l_key = source_->second};
}

std::uint64_t Arena::take(std::uint32_t length) {
  used_ = (used_ + 2 * gap - 1) / gap * gap + length;
  if (used_ + gap > target_size) {
    throw std::logic_error("a step writes more than the arena holds");
  }
  return target_ + used_ - length;
}

bool Arena::is_nearly_full() const {
  return used_ > target_size - 3 * longest_message;
}

void Arena::rewind() {
  show_all();
  used_ = 0;
}

void Arena::show(std::uint64_t from, std::uint64_t to) {
  tester::read_memory(bench_.agent(), from - gap, to - from + std::size_t{2} * gap);
}

void Arena::show_all() {
  tester::read_memory(bench_.agent(), target_ - guard, used_ + std::size_t{2} * guard);
}

std::optional<tester::Keys> Arena::add_key(const tester::RegisterMemory& call) {
  if (keys_ == most_keys) {
    return std::nullopt;
  }
  ++keys_;
  return bench_.agent().call(call);
}

void Arena::remove_key(const tester::Keys& keys) {
  if (bench_.device().has(tester::Capability::deregister)) {
    bench_.agent().call(tester::DeregisterMemory{keys.l_key});
    --keys_;
  }
}

}  // namespace mrc::explorer
