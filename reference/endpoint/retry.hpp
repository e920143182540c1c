// How long a requestor waits for an acknowledgement, and how often (7.4.2, Table 7-1).
#pragma once

#include <algorithm>

#include "reference/wire/verbs.hpp"

namespace mrc::endpoint {

/// The wait after a transmission that was preceded by `retries` others of the same packet.
constexpr Duration retry_wait(RetryPolicy policy, std::uint32_t retries) {
  const std::uint32_t doublings = retries > policy.linear ? retries - policy.linear : 0;
  return ack_timeout(std::min<std::uint32_t>(policy.timeout + doublings, RetryPolicy::max_timeout));
}

/// Whether a packet that was already sent again `retries` times may be sent once more.
constexpr bool may_retry(RetryPolicy policy, std::uint32_t retries) {
  return policy.exponential == RetryPolicy::forever ||
         retries < std::uint32_t{policy.linear} + policy.exponential;
}

}  // namespace mrc::endpoint
