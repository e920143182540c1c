// Verdicts, and the findings that explain them (docs/verdicts.md).
#pragma once

#include <string>
#include <vector>

#include "conformance/catalogue/requirement.hpp"
#include "reference/wire/address.hpp"

namespace mrc {

/// In rising order of precedence: the verdict on a whole is the greatest among its parts.
enum class Verdict : std::uint8_t { not_tested, not_applicable, pass, inconclusive, warn, error, fail };
constexpr auto names_of(Verdict /*tag*/) {
  return std::to_array<std::string_view>(
      {"NOT_TESTED", "NOT_APPLICABLE", "PASS", "INCONCLUSIVE", "WARN", "ERROR", "FAIL"});
}

/// The device broke a requirement.
constexpr bool is_violation(Verdict verdict) {
  return verdict == Verdict::fail || verdict == Verdict::warn;
}

inline Verdict violation_of(RequirementId requirement) {
  return requirement->binds() ? Verdict::fail : Verdict::warn;
}

/// Counts from 1 within one capture, as in Wireshark.
enum class FrameNumber : std::uint32_t {};

/// What a failed check rests on.
enum class Evidence : std::uint8_t {
  /// A frame that was lost, late or repeated could explain it. It counts only if it recurs on a sound path.
  circumstantial,
  /// None could: wrong bytes in memory or in a whole packet, or an event that must not happen.
  conclusive,
};

/// What a check compared, in words that a vendor can act on.
struct Claim {
  /// Names the check. With the same seed it is the same in every run, so it holds no QPN or measurement.
  std::string what;
  std::string expected;
  std::string observed;
  /// The frame at fault or, when the fault is silence, the frame that was not answered.
  std::optional<FrameNumber> frame;
  Evidence evidence = Evidence::circumstantial;
};

inline Claim conclusive(Claim claim, bool is_so = true) {
  claim.evidence = is_so ? Evidence::conclusive : Evidence::circumstantial;
  return claim;
}

/// Something that happened near the frame at fault.
struct NearbyEvent {
  /// In a capture, the sender of the frame at fault stands in the tester's place.
  enum class Kind : std::uint8_t { from_tester, from_device, of_tester, on_host };

  Kind kind;
  /// A frame that the tester has lost on purpose has none.
  std::optional<FrameNumber> number;
  Duration time;  ///< Since the first frame of its capture.
  std::string summary;
  std::string remark = {};
  bool is_lost = false;
};

/// Where a finding comes from. What does not apply is empty.
struct Source {
  std::string case_id;
  std::string rule;
  /// Whose fault it is, where several could be at fault: a host's address, or a side of a pair.
  std::string by;
  std::string frame_summary;
  /// Of merged captures: the file that has the frame, and its number there.
  std::string file;
  std::uint32_t file_index = 0;
  std::optional<FrameNumber> file_frame;
  std::string rerun;
  /// The options of `mrc check` that would decide an INCONCLUSIVE.
  std::string options;
  /// The reason of the profile's waiver, if one covers it.
  std::string waiver;
  /// Where a capture has the frame.
  struct Place {
    double time_s = 0;  ///< Since the capture's first frame.
    std::string from;
    std::string to;
    std::string interface;
    std::uint16_t udp_port = 0;
    std::optional<std::uint32_t> flow_label;
    std::string srv6;  ///< The outer destination.
  };
  std::optional<Place> place;
  /// The file in the report's folder that has the frames around it.
  std::string extract;
  /// Only a capture's are stored.
  std::vector<NearbyEvent> nearby;
  /// The rest is not stored.
  std::string sender;
  /// Of a rule's finding: when its frame was seen, and where that was going.
  struct Sighting {
    Instant time;
    IpAddress from;
    IpAddress to;
    Qpn qpn;
    std::uint16_t interface;
    std::uint16_t udp_port;
    std::uint32_t flow_label;
    std::optional<IpAddress> outer_destination;
  };
  std::optional<Sighting> sighting;
};

/// Why a requirement did not pass. Only a violation has `expected` and `observed`.
struct Finding {
  RequirementId requirement;
  Verdict verdict;
  Claim claim;
  /// How often the same check failed again; only the first time is kept.
  std::uint32_t repeats = 0;
  /// Of an INCONCLUSIVE: the id of a case that tests what this one had to rely on.
  std::string_view see = {};
  Source source = {};

  /// Whether it is a violation that the path could explain.
  bool is_circumstantial() const {
    return is_violation(verdict) && claim.evidence == Evidence::circumstantial;
  }
  /// Turns a violation into INCONCLUSIVE. `advice` says what would decide it.
  void withdraw(std::string_view reason, std::string_view advice = {});

  /// The claim as one sentence.
  std::string message() const;
};

/// For example "268.4 ms".
std::string to_string(Duration duration);

}  // namespace mrc
