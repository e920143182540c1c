#include "harness/runner/checkup.hpp"

namespace mrc::runner {

void Checkup::examine(std::string_view check, const std::string& subject,
                      const std::function<std::string()>& body) {
  try {
    if (std::string message = body(); !message.empty()) {
      add({check, subject, Health::ok, std::move(message)});
    }
  } catch (const Fault& fault) {
    add({check, subject, Health::error, fault.message, fault.mend});
    throw;
  } catch (const bench::RigError& error) {
    add({check, subject, Health::error, error.what()});
    throw;
  }
}

void Checkup::insist() const {
  if (const auto error = std::ranges::find(diagnoses_, Health::error, &Diagnosis::health);
      error != diagnoses_.end()) {
    throw Fault(error->message, error->mend);
  }
}

}  // namespace mrc::runner
