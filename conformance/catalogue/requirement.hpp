// The specification as a list of requirements. The list itself is requirements.tsv, in this folder.
//
// This folder only names requirements. Read `RequirementId` first.
#pragma once

#include "reference/wire/types.hpp"

namespace mrc {

/// How firmly the specification binds (docs/verdicts.md).
enum class Level : std::uint8_t { must, format, should, info };
constexpr auto names_of(Level /*tag*/) {
  return std::to_array<std::string_view>({"MUST", "FORMAT", "SHOULD", "INFO"});
}

struct Requirement {
  std::string_view id;  ///< "MRC-<section>-<number>", or "UET-..." for a second-hand one.
  Level level;
  std::string_view role;  ///< requestor, responder, endpoint (both) or switch.
  std::string_view when;  ///< The capability or mode without which it does not apply, if any.
  std::string_view statement;

  constexpr std::string_view section() const {
    return role == "script" ? "" : id.substr(4, id.rfind('-') - 4);
  }
  /// Whether breaking it is a FAIL and not a WARN.
  constexpr bool binds() const { return level == Level::must || level == Level::format; }
};

/// Only the ids are in this header, so that a change to a row's text rebuilds one file.
inline constexpr auto requirement_ids = std::to_array<std::string_view>({
#include "requirement_ids.inc"
});
extern const std::array<Requirement, requirement_ids.size()> catalogue;

/// What a script tests that names no requirement. It is in no catalogue, and in reports only if a script has
/// run.
inline constexpr Requirement script_expectation{"SCRIPT-1", Level::must, "script", "",
                                                "The device does what the script expects. That is the claim "
                                                "of the script's author, and not of the specification."};

/// Names a requirement. Ids sort in the catalogue's order.
class RequirementId {
 public:
  /// From a literal such as "MRC-6.4-1". One that is not in the catalogue does not compile.
  consteval RequirementId(const char* id) : requirement_(find(id).value().requirement_) {}
  /// `requirement` is an element of `catalogue`, or `script_expectation`.
  constexpr explicit RequirementId(const Requirement& requirement) : requirement_(&requirement) {}

  /// None, as of a finding that no requirement explains.
  constexpr RequirementId() = default;

  static constexpr std::optional<RequirementId> find(std::string_view id) {
    for (std::size_t i = 0; i < requirement_ids.size(); ++i) {
      if (requirement_ids[i] == id) {
        return RequirementId(catalogue[i]);
      }
    }
    return id == script_expectation.id ? std::optional(RequirementId(script_expectation)) : std::nullopt;
  }

  explicit operator bool() const { return requirement_ != nullptr; }
  const Requirement* operator->() const { return requirement_; }
  auto operator<=>(const RequirementId&) const = default;

 private:
  const Requirement* requirement_ = nullptr;
};

}  // namespace mrc
