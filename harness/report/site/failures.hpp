// What the site and the Markdown both say of a document: where it comes from, and each of its failures.
#pragma once

#include "harness/report/stored/stored.hpp"

namespace mrc::site {

enum class Origin : std::uint8_t { virtual_time, model, software, hardware, mixed, capture, unidentified };
constexpr auto names_of(Origin /*tag*/) {
  return std::to_array<std::string_view>(
      {"VIRTUAL", "MODEL", "SOFTWARE", "HARDWARE", "MIXED", "CAPTURE", "UNIDENTIFIED"});
}
/// One sentence.
std::string_view meaning(Origin origin);

/// Of a result on these devices, or on all of the document's. Each is the value of a key `device`.
Origin origin_of(const Stored& document, const std::vector<Json>& devices);
Origin origin_of(const Stored& document);

/// Adds the suite's version, the seed and the time.
Facts with_provenance(Facts facts, const Stored& document);
/// For example "My NIC (model 7, hardware, firmware 1.2)". `owner` has the keys `profile` and `device`.
std::string device_text(const Json& owner);
/// For example "MISSING: shards 2, 5 of 8." Empty if none is.
std::string missing_text(const Stored& document);

/// The entries of a matrix's `devices`, by name.
class Roster {
 public:
  /// `matrix` outlives it.
  explicit Roster(const Stored& matrix);
  const Json& at(const std::string& name) const;

 private:
  const Json& matrix_;
  std::map<std::string, std::size_t> places_;
};

/// For example "by a cable".
std::string join_text(const Stored& matrix);
/// For example "a or b".
std::string links_text(const Json& suspect);

/// A capture, and who is at its two ends.
struct Evidence {
  std::string capture;  ///< As the JSON names it.
  std::string label;
  std::string left;
  std::string right;
  bool is_taken_on_the_left = false;  ///< Frames that the capture calls inbound come from the left.
  /// Those that findings point to.
  std::vector<std::uint32_t> frames = {};
  /// The header fields that its ladder must show, such as "udp.dport".
  std::vector<std::string_view> fields = {};
  /// A capture's finding brings its own, since only the check knew what the capture did to each frame.
  std::optional<Ladder> ladder = {};
};

struct Failure {
  /// The requirement, or the pair and the scenario.
  std::string title;

  Verdict verdict{};
  Origin origin{};
  std::string reason;
  Facts facts = {};
  std::vector<Evidence> evidence = {};  ///< The first has the frame at fault.
  std::string rerun = {};
  /// Why it is expected.
  std::string waiver = {};

  /// What it is about. The pair and the devices point into its document; a device is as for device_text().
  const Json* pair = nullptr;
  std::vector<const Json*> devices = {};
  std::set<std::string> requirements = {};
  std::string scenario = {};
};

/// Each FAIL and WARN.
std::vector<Failure> failures_of(const Stored& document);

}  // namespace mrc::site
