// The groups of mutants, one for each mutants_*.cpp. Private to this folder.
#pragma once

#include "conformance/devices/models.hpp"

namespace mrc::devices {

std::vector<Mutant> format_mutants();
std::vector<Mutant> receiving_mutants();
std::vector<Mutant> feedback_mutants();
std::vector<Mutant> sending_mutants();
std::vector<Mutant> recovery_mutants();

}  // namespace mrc::devices
