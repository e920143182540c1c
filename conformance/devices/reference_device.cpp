#include "conformance/devices/reference_device.hpp"

#include <fmt/core.h>

namespace mrc::devices {

using namespace bench;

ReferenceDevice::ReferenceDevice(std::string name, endpoint::Settings settings, Resolver resolver, Seed seed)
    : name_(std::move(name)), settings_(std::move(settings)), resolver_(std::move(resolver)), random_(seed) {
  run(Reset{});
}

Reply ReferenceDevice::execute(const Call& call) {
  return std::visit([this](const auto& request) -> Reply { return run(request); }, call);
}

DeviceInfo ReferenceDevice::run(const QueryDevice& /*call*/) const {
  std::vector<Capability> capabilities;
  for (const Capability capability :
       {Capability::trim_nack, Capability::dynamic_mpr, Capability::service_time}) {
    if (switch_for(capability, settings_)) {
      capabilities.push_back(capability);
    }
  }
  return {.name = name_,
          .firmware = MRC_VERSION,
          .kind = DeviceKind::software,
          .capabilities = capabilities,
          .max_mpr = settings_.max_mpr,
          .max_wimm = settings_.max_wimm,
          .max_wimm_dest = settings_.max_wimm};
}

Done ReferenceDevice::run(const Reset& /*call*/) {
  // A new seed gives new QPNs, so that a stray frame from before cannot reach a new QP.
  endpoint_.emplace(settings_, Seed{random_.next()});
  buffers_.clear();
  allocated_ = 0;
  return {};
}

Address ReferenceDevice::run(const AllocateBuffer& call) {
  if (call.length == 0 || call.length > memory_limit - allocated_) {
    throw Refused(fmt::format("a buffer of {} bytes is outside 1..{}, the memory that is left", call.length,
                              memory_limit - allocated_));
  }
  // Made-up addresses, so that a run does not depend on where the heap is. Buffers are far apart.
  const std::uint64_t address = 0x7F00'0000'0000 + (buffers_.size() << 32U);
  buffers_.emplace(address, Buffer(call.length, call.fill));
  allocated_ += call.length;
  return {address};
}

MutableBytes ReferenceDevice::bytes_at(std::uint64_t address, std::size_t length) {
  if (auto found = buffers_.upper_bound(address); found != buffers_.begin()) {
    auto& [start, buffer] = *--found;
    if (address - start <= buffer.size() && length <= buffer.size() - (address - start)) {
      return MutableBytes(buffer).subspan(address - start, length);
    }
  }
  throw Refused(fmt::format("no buffer holds {} bytes at {:#x}", length, address));
}

Keys ReferenceDevice::run(const RegisterMemory& call) {
  const MemoryKey key =
      endpoint_->memory().add(bytes_at(call.extent.address, call.extent.length), call.extent.address,
                              call.remote_write ? endpoint::Access::remote_write : endpoint::Access::local);
  return {key, key};
}

Done ReferenceDevice::run(const WriteMemory& call) {
  std::copy(call.data.begin(), call.data.end(), bytes_at(call.address, call.data.size()).begin());
  return {};
}

Data ReferenceDevice::run(const ReadMemory& call) {
  const Bytes bytes = bytes_at(call.extent.address, call.extent.length);
  return {Buffer(bytes.begin(), bytes.end())};
}

QpNumber ReferenceDevice::run(const CreateQp& /*call*/) {
  const Qpn qpn = endpoint_->create_qp();
  endpoint_->qp(qpn).to_init();
  return {qpn};
}

Done ReferenceDevice::run(const ConnectQp& call) {
  endpoint::QueuePair& qp = endpoint_->qp(call.qpn);
  qp.to_rtr(call.connection, resolver_(call.connection.peer_address));
  qp.to_rts();
  return {};
}

QpStatus ReferenceDevice::run(const QueryQp& call) {
  return {endpoint_->qp(call.qpn).state()};
}

Done ReferenceDevice::run(const DestroyQp& call) {
  endpoint_->destroy_qp(call.qpn);
  return {};
}

Done ReferenceDevice::run(const PostSend& call) {
  endpoint_->qp(call.qpn).post_send(call.request);
  return {};
}

Done ReferenceDevice::run(const PostReceive& call) {
  endpoint_->qp(call.qpn).post_receive(call.id);
  return {};
}

Polled ReferenceDevice::run(const Poll& call) {
  // Looked up first, so that a refusal loses no completion.
  const Bytes watched = call.watch ? bytes_at(call.watch->address, call.watch->length) : Bytes();
  Polled polled{endpoint_->qp(call.qpn).poll_completions()};
  if (call.watch && !polled.completions.empty()) {
    polled.snapshot.emplace(watched.begin(), watched.end());
  }
  return polled;
}

}  // namespace mrc::devices
