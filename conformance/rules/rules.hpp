// Passive rules: what can be said of a packet just by looking at it. They send nothing and know no
// agent, and they run over every MRC packet that a device sends in any case.
#pragma once

#include "conformance/catalogue/ledger.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::rules {

/// A frame that the device under test sent to the MRC port, with an opcode in MRC's block.
struct Sighting {
  FrameNumber frame;
  wire::Opcode opcode;
  const wire::Result<wire::Parsed>& parsed;
  const wire::Codepoints& codepoints;
};

/// What a rule makes of one packet.
struct Outcome {
  bool applies = false;
  std::optional<Claim> violation;
};

struct Rule {
  /// A rule that checks only part of a requirement can fail it, but never pass it.
  enum class Coverage : std::uint8_t { whole, part };

  RequirementId requirement;
  Coverage coverage;
  Outcome (*judge)(const Sighting&);
};

std::span<const Rule> all_rules();
/// Whether a rule covers the whole of `requirement`.
bool can_pass(RequirementId requirement);

/// Runs every rule over one frame.
void apply(const Sighting& sighting, Ledger& ledger);

}  // namespace mrc::rules
