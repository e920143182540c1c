#include "harness/testbed/rig_checks.hpp"

namespace mrc::testbed {

void RigChecks::examine(std::string_view check, const std::string& subject,
                        const std::function<std::string()>& body) {
  try {
    if (std::string message = body(); !message.empty()) {
      add({check, subject, Health::ok, std::move(message)});
    }
  } catch (const Fault& fault) {
    add({check, subject, Health::error, fault.message, fault.mend});
    throw;
  } catch (const tester::RigError& error) {
    add({check, subject, Health::error, error.what()});
    throw;
  }
}

void RigChecks::insist() const {
  if (const auto error = std::ranges::find(all_, Health::error, &RigCheck::health); error != all_.end()) {
    throw Fault(error->message, error->mend);
  }
}

}  // namespace mrc::testbed
