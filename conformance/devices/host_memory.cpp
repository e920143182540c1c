#include "conformance/devices/host_memory.hpp"

#include <fmt/format.h>

namespace mrc::devices {

std::uint64_t HostMemory::allocate(std::uint32_t length, std::uint8_t fill) {
  if (length == 0 || length > limit - allocated_) {
    throw Refused(fmt::format("a buffer of {} bytes is outside 1..{}, the memory that is left", length,
                              limit - allocated_));
  }
  Buffer buffer(length, fill);
  const std::uint64_t address = addresses_ == Addresses::real
                                    ? reinterpret_cast<std::uintptr_t>(buffer.data())
                                    : 0x7F00'0000'0000 + (buffers_.size() << 32U);
  buffers_.emplace(address, std::move(buffer));
  allocated_ += length;
  return address;
}

void HostMemory::clear() {
  buffers_.clear();
  allocated_ = 0;
}

MutableBytes HostMemory::at(tester::Extent extent) {
  if (auto found = buffers_.upper_bound(extent.address); found != buffers_.begin()) {
    auto& [start, buffer] = *--found;
    const std::uint64_t offset = extent.address - start;
    if (offset <= buffer.size() && extent.length <= buffer.size() - offset) {
      return MutableBytes(buffer).subspan(offset, extent.length);
    }
  }
  throw Refused(fmt::format("no buffer holds {} bytes at {:#x}", extent.length, extent.address));
}

Buffer HostMemory::read(tester::Extent extent) {
  const Bytes bytes = at(extent);
  return {bytes.begin(), bytes.end()};
}

void HostMemory::write(std::uint64_t address, Bytes data) {
  std::copy(data.begin(), data.end(), at({address, static_cast<std::uint32_t>(data.size())}).begin());
}

}  // namespace mrc::devices
