// The agent: the tester's hands on the device's host. Each call is a struct that names its result.
// docs/agent-protocol.md describes the same calls as JSON lines.
#pragma once

#include <string>
#include <variant>

#include "reference/wire/verbs.hpp"

namespace mrc::bench {

/// The rig or the tester broke. No verdict on the device can follow from it.
class RigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class DeviceKind : std::uint8_t { hardware, software };
constexpr auto names_of(DeviceKind /*tag*/) {
  return std::to_array<std::string_view>({"hardware", "software"});
}

/// The optional capabilities of Table 10-1.
enum class Capability : std::uint8_t { trim_nack, dynamic_mpr, service_time };
constexpr auto names_of(Capability /*tag*/) {
  return std::to_array<std::string_view>({"trim_nack", "dynamic_mpr", "service_time"});
}

struct DeviceInfo {
  std::string name;
  std::string firmware;
  DeviceKind kind = DeviceKind::hardware;
  std::vector<Capability> capabilities;
  std::uint8_t max_mpr = 1;
  std::uint8_t mpr_resolution = 1;  ///< Windows come in multiples of this.
  std::uint16_t max_wimm = 0;
  std::uint16_t max_wimm_dest = 0;

  bool has(Capability capability) const {
    return std::find(capabilities.begin(), capabilities.end(), capability) != capabilities.end();
  }
};

/// Part of a buffer on the device's host.
struct Extent {
  std::uint64_t address = 0;
  std::uint32_t length = 0;
};

struct Done {};
struct Address {
  std::uint64_t address = 0;
};
struct Keys {
  MemoryKey l_key{};
  MemoryKey r_key{};
};
struct Data {
  Buffer data;
};
struct QpNumber {
  Qpn qpn{};
};
struct QpStatus {
  QpState state = QpState::reset;
};
struct Polled {
  std::vector<Completion> completions;
  /// The watched memory just after the completions were taken. Present if there are any.
  std::optional<Buffer> snapshot;
};

struct QueryDevice {
  using Result = DeviceInfo;
};
/// Destroys every QP, registration and buffer that this agent has made.
struct Reset {
  using Result = Done;
};
struct AllocateBuffer {
  using Result = Address;
  std::uint32_t length = 0;
  std::uint8_t fill = 0;
};
struct RegisterMemory {
  using Result = Keys;
  Extent extent;
  bool remote_write = false;
};
struct WriteMemory {
  using Result = Done;
  std::uint64_t address = 0;
  Buffer data;
};
struct ReadMemory {
  using Result = Data;
  Extent extent;
};
/// Leaves the QP in INIT.
struct CreateQp {
  using Result = QpNumber;
};
/// Takes the QP through RTR to RTS.
struct ConnectQp {
  using Result = Done;
  Qpn qpn{};
  Connection connection;
};
struct QueryQp {
  using Result = QpStatus;
  Qpn qpn{};
};
struct DestroyQp {
  using Result = Done;
  Qpn qpn{};
};
struct PostSend {
  using Result = Done;
  Qpn qpn{};
  SendRequest request;
};
struct PostReceive {
  using Result = Done;
  Qpn qpn{};
  std::uint64_t id = 0;
};
/// Takes the completions that are ready, without waiting.
struct Poll {
  using Result = Polled;
  Qpn qpn{};
  std::optional<Extent> watch;
};

using Call = std::variant<QueryDevice, Reset, AllocateBuffer, RegisterMemory, WriteMemory, ReadMemory,
                          CreateQp, ConnectQp, QueryQp, DestroyQp, PostSend, PostReceive, Poll>;
using Reply = std::variant<Done, DeviceInfo, Address, Keys, Data, QpNumber, QpStatus, Polled>;

class Agent {
 public:
  virtual ~Agent() = default;

  /// Returns the call's Result. Throws Refused if the device declines, and RigError if the agent breaks.
  virtual Reply execute(const Call& call) = 0;

  template <class Request>
  typename Request::Result call(Request request) {
    return std::get<typename Request::Result>(execute(std::move(request)));
  }
};

}  // namespace mrc::bench
