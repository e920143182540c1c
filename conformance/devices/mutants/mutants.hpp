// The endpoint's mutants, in one file for each subject. Those named blind-* were written without sight of the
// cases.
#pragma once

#include <map>
#include <set>
#include <utility>
#include "conformance/devices/models.hpp"

namespace mrc::devices {

/// `change(Transit&, Write&)` for each retransmission.
Alteration on_retransmission(auto change) {
  return on_egress<wire::Write>([change](Transit& t, wire::Write& write) {
    if (t.packet.bth.rtx) {
      change(t, write);
    }
  });
}

std::vector<Mutant> format_mutants();
std::vector<Mutant> receiving_mutants();
std::vector<Mutant> feedback_mutants();
std::vector<Mutant> sending_mutants();
std::vector<Mutant> recovery_mutants();
std::vector<Mutant> loss_mutants();
std::vector<Mutant> congestion_mutants();
std::vector<Mutant> path_mutants();
std::vector<Mutant> option_mutants();
std::vector<Mutant> admission_mutants();
std::vector<Mutant> host_mutants();
std::vector<Mutant> history_mutants();

}  // namespace mrc::devices
