// An MRC or UET frame as one line, without its newline.
#pragma once

#include "harness/io/frames/classifier.hpp"

namespace mrc::check {

using namespace frames;

/// Of an MRC frame, with what the capture did to it, but with no time or address.
std::string summary_of(const Frame& frame);

/// Times count from `start`.
std::string decode_as_text(const Frame& frame, Instant start);
/// `file` is its name, if several are merged.
std::string decode_as_json(const Frame& frame, Instant start, const std::string* file);

/// Every key that such a line can have.
std::vector<std::string> decoded_keys();
/// A row with the values of these keys. One that the frame lacks is empty.
std::string decode_as_csv(const Frame& frame, Instant start, const std::string* file,
                          const std::vector<std::string>& keys);

}  // namespace mrc::check
