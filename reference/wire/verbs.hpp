// The vocabulary of the software interface (section 10): what is settled out of band, posted and
// completed. It is only data, so that an endpoint and a tester can share it without knowing each other.
#pragma once

#include <optional>
#include <stdexcept>
#include <string_view>

#include "reference/wire/address.hpp"
#include "reference/wire/profiles.hpp"

namespace mrc {

/// A device declined a request, as a verbs call does by returning an error.
class Refused : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void expect_within(std::string_view what, std::uint64_t value, std::uint64_t least,
                          std::uint64_t most) {
  if (value < least || value > most) {
    throw Refused(std::string(what) + " is " + std::to_string(value) + ", outside " + std::to_string(least) +
                  ".." + std::to_string(most));
  }
}

enum class QpState : std::uint8_t { reset, init, rtr, rts, error };
constexpr auto names_of(QpState /*tag*/) {
  return std::to_array<std::string_view>({"reset", "init", "rtr", "rts", "error"});
}

/// Table 7-1.
struct RetryPolicy {
  static constexpr std::uint8_t max_timeout = 24;
  static constexpr std::uint8_t max_linear = 7;
  static constexpr std::uint8_t forever = 25;  ///< As the exponential count.

  std::uint8_t timeout = max_timeout;  ///< An exponent: see ack_timeout().
  std::uint8_t linear = max_linear;
  std::uint8_t exponential = 7;

  bool operator==(const RetryPolicy&) const = default;
};

/// 1.024 us * 2^exponent (7.4.1).
constexpr Duration ack_timeout(unsigned exponent) {
  return Duration(std::int64_t{1024} << exponent);
}

/// What takes a QP from INIT to RTS (Table 10-1).
struct Connection {
  IpAddress peer_address;
  Qpn peer_qpn{};
  std::uint32_t pmtu = 1024;
  Psn rq_psn;
  Psn sq_psn;
  std::uint8_t mpr = 8;       ///< The peer's window, which this QP's requests must fit.
  std::uint8_t mpr_dest = 8;  ///< This QP's own window as a responder.
  std::uint16_t max_wimm = 32;
  std::uint16_t max_wimm_dest = 32;
  RetryPolicy retry;
  bool peer_trim_nack = true;      ///< The peer answers trimmed packets with NACKs.
  bool peer_service_time = false;  ///< The peer reports its service time (7.5.5.8).
  bool dynamic_mpr = false;        ///< Both ends have it (7.5.4).
  bool flow_control = true;        ///< This QP may send a receiver window penalty (7.5.1).
  /// Empty for the device's default profile.
  std::optional<EvProfile> ev_profile;
  std::optional<NsccConfig> nscc;

  /// Such an EV is reflected unmodified (9.1), which settles open point A8.
  bool has_structured_evs() const { return ev_profile && ev_profile->format == EvFormat::structured; }
};

/// A Write, or with `immediate` a WriteIMM. Every request is signalled.
struct SendRequest {
  std::uint64_t id = 0;
  std::uint64_t address = 0;
  std::uint32_t length = 0;
  MemoryKey l_key{};
  std::uint64_t remote_address = 0;
  MemoryKey r_key{};
  std::optional<std::uint32_t> immediate;
  bool solicited = false;  ///< For a WriteIMM: sets BTH.se.
};

enum class Queue : std::uint8_t { send, receive };
constexpr auto names_of(Queue /*tag*/) {
  return std::to_array<std::string_view>({"send", "receive"});
}

enum class Status : std::uint8_t {
  success,
  flushed,
  remote_invalid_request,
  remote_access_error,
  remote_operation_error,
  retry_exceeded,
  other_error,
};
constexpr auto names_of(Status /*tag*/) {
  return std::to_array<std::string_view>({"success", "flushed", "remote_invalid_request",
                                          "remote_access_error", "remote_operation_error", "retry_exceeded",
                                          "other_error"});
}

struct Completion {
  Queue queue = Queue::send;
  std::uint64_t id = 0;
  Status status = Status::success;
  std::optional<std::uint32_t> immediate;  ///< Of a successful receive, like the next two.
  bool solicited = false;
  std::optional<std::uint32_t> length;  ///< Of its WriteIMM.

  bool operator==(const Completion&) const = default;
};

}  // namespace mrc
