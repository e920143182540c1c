// The agent: the tester's hands on the device's host.
#pragma once

#include <stdexcept>

#include "conformance/calls/calls.hpp"

namespace mrc::tester {

using namespace calls;

/// The rig or the tester broke. No verdict on the device can follow from it.
class RigError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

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

}  // namespace mrc::tester
