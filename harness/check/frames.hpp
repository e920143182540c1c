// The MRC frames of some captures, in order and numbered.
#pragma once

#include <deque>

#include "harness/capture/merger.hpp"
#include "harness/check/dissector.hpp"

namespace mrc::check {

class Frames {
 public:
  /// `ports` come on top of 4791 and 4971. Throws capture::Unreadable.
  Frames(std::vector<capture::Input> inputs, std::vector<std::uint16_t> ports,
         std::optional<wire::Codepoints> codepoints);

  /// Any frame, MRC or not. Null at the end. It is valid until the next call.
  Frame* next();
  /// Of the latest frame: every file had begun, and none had ended.
  bool covered() const { return covered_; }

  const Census& census() const { return dissector_.census(); }
  const capture::Merger& files() const { return merger_; }
  /// Sentences on what the reader should know, and on why reading stopped.
  std::vector<std::string> warnings() const;
  std::vector<std::string> errors() const;

 private:
  struct Kept {
    capture::MergedRecord record;
    Buffer bytes;
  };

  const capture::MergedRecord* next_record();
  void look_ahead(const capture::MergedRecord& first);

  capture::Merger merger_;
  Dissector dissector_;
  bool has_profile_;
  std::deque<Kept> ahead_;
  Kept current_;
  Frame frame_;
  bool covered_ = true;
};

/// For example "2 ICMP, 1 ARP", the commonest first.
std::string describe_others(const Census& census);

}  // namespace mrc::check
