// Any bytes as a capture, through the dissector and the rules to the reports. Frames that are cut have no
// iCRC to get right, so it is through those that changed fields reach the rules.
#include <cstdlib>

#include "harness/check/decode.hpp"
#include "harness/check/report.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mrc;
  const auto inputs = [&] {
    return std::vector<capture::Input>{{"input", capture::from_memory({data, size})}};
  };
  try {
    check::Request request{.vantage = static_cast<rules::Vantage>(size / 4 % 3), .complete = true};
    if (size / 4 % 2 == 0) {
      request.profile.emplace();
    }
    const check::Result result =
        check::check(inputs(), request, [](std::uint64_t frames) { return frames < 10'000; });
    const check::Report report{result};
    if (to_text(report, {}, report::Colour::off).empty() ||
        (size % 64 == 0 && (to_html(report) + to_json(report)).empty())) {
      std::abort();
    }
    check::Frames frames(inputs(), {}, {});
    for (const check::Frame* frame = frames.next(); frame != nullptr && frames.census().frames < 4;
         frame = frames.next()) {
      if (frame->nature != check::Nature::other &&
          (decode_as_text(*frame, {}) + decode_as_json(*frame, {}, nullptr)).empty()) {
        std::abort();
      }
    }
  } catch (const capture::Unreadable&) {
    return 0;
  }
  return 0;
}
