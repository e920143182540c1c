#include "conformance/tester/target_region.hpp"

#include <fmt/format.h>

namespace mrc::tester {
namespace {

/// Canaries between two messages, and on each side of the region.
constexpr std::uint32_t gap = 64;
constexpr std::uint32_t guard = 8192;

}  // namespace

Buffer read_memory(Agent& agent, std::uint64_t address, std::size_t length) {
  Buffer data = agent.call(ReadMemory{{address, static_cast<std::uint32_t>(length)}}).data;
  if (data.size() != length) {
    throw RigError(fmt::format("the agent returned {} bytes from read_memory, not {}", data.size(), length));
  }
  return data;
}

TargetRegion::TargetRegion(Agent& agent, std::uint32_t messages, std::uint32_t length) : agent_(agent) {
  const std::uint32_t size = messages * (length + gap);
  extent_ = {agent.call(AllocateBuffer{size + 2 * guard, canary}).address + guard, size};
  r_key_ = agent.call(RegisterMemory{extent_, /*remote_write=*/true}).r_key;
}

bool TargetRegion::has_room_for(std::uint32_t length) const {
  return used_ + gap + length <= extent_.length;
}

std::uint64_t TargetRegion::take(std::uint32_t length) {
  if (!has_room_for(length)) {
    throw std::logic_error("the case writes more than its region holds");
  }
  used_ += gap + length;
  return extent_.address + used_ - length;
}

bool TargetRegion::holds(const wire::Packet& write) {
  const wire::Write& body = *write.as<wire::Write>();
  return std::ranges::equal(read_memory(agent_, body.reth.va, body.payload.size()), body.payload);
}

bool TargetRegion::is_untouched(const wire::Packet& write) {
  const wire::Write& body = *write.as<wire::Write>();
  return read_memory(agent_, body.reth.va, body.payload.size()) == Buffer(body.payload.size(), canary);
}

bool TargetRegion::shows(Bytes snapshot, const Message& message) const {
  const std::size_t offset = message.address - extent_.address;
  return offset + message.data.size() <= snapshot.size() &&
         std::ranges::equal(snapshot.subspan(offset, message.data.size()), message.data);
}

std::optional<TargetRegion::Mismatch> TargetRegion::compare(const Message& message) {
  Buffer expected(message.data.size() + std::size_t{2} * gap, canary);
  std::ranges::copy(message.data, expected.begin() + gap);
  const Buffer found = read_memory(agent_, message.address - gap, expected.size());
  const auto [want, got] = std::ranges::mismatch(expected, found);
  return want == expected.end() ? std::nullopt
                                : std::optional(Mismatch{want - expected.begin() - gap, *want, *got});
}

}  // namespace mrc::tester
