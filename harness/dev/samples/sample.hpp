// One file of pcaps/, and what `mrc check` must say of it. The expectation follows from how it is made, not
// from a run.
#pragma once

#include "harness/dev/samples/story.hpp"
#include "harness/io/capture/record.hpp"

namespace mrc::samples {

struct Sample {
  std::string file;
  std::string summary;
  std::string bytes;
  std::vector<std::string> options;

  std::size_t mrc_frames = 0;
  std::size_t trimmed = 0;
  /// The one rule that it breaks, if any.
  const monitor::Rule* broken = nullptr;
  /// A phrase of the one warning that it gets, if any.
  std::string warning = {};
};

/// Legal traffic in each form that a lab produces.
std::vector<Sample> form_samples();
/// One for each rule.
std::vector<Sample> violation_samples();

/// Frames go to the interfaces in turn.
std::string to_pcapng(const Shots& shots,
                      const std::vector<capture::LinkType>& links = {capture::LinkType::ethernet},
                      std::uint32_t snap_length = 0);
/// For a sample taken there, with nothing missing.
std::vector<std::string> all_options(monitor::Vantage vantage);

}  // namespace mrc::samples
