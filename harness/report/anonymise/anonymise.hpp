// Keeps of a result or a capture only what is known to be safe to publish (docs/publishing.md).
#pragma once

#include "harness/io/capture/annotated.hpp"
#include "harness/io/capture/merger.hpp"
#include "harness/report/anonymise/anonymise_frames.hpp"

namespace mrc::site {

/// Each original gets one stand-in, in every document and capture that passes through.
class Anonymiser {
 public:
  struct Options {
    /// Further names of hosts.
    std::vector<std::string> hidden;
    /// What devices are to be called, by their profile or their name in a lab.
    std::map<std::string, std::string> device_names;
  };
  /// Throws InputError if a device that is named is in no document.
  Anonymiser(const std::vector<Stored>& documents, const Options& options);
  Anonymiser(const Anonymiser&) = delete;
  Anonymiser& operator=(const Anonymiser&) = delete;

  void apply(Stored& document);
  void apply(capture::Annotated& file);
  /// Hands any capture to `write` as pcapng, a piece at a time. Throws Unreadable if it is damaged.
  void apply(capture::Merger& files, const std::function<void(std::string_view)>& write);

  StandIns& stand_ins() { return stand_ins_; }

 private:
  StandIns stand_ins_;
  FrameAnonymiser frames_{stand_ins_};
};

}  // namespace mrc::site
