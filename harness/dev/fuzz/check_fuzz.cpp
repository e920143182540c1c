// Any bytes as a capture, through the dissector and the rules to the reports. Frames that are cut have no
// iCRC to get right, so it is through those that changed fields reach the rules.
#include <cstdlib>

#include "harness/tools/check/decode.hpp"
#include "harness/tools/check/report.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mrc;
  const auto inputs = [&] {
    return std::vector<capture::Input>{{"input", capture::from_memory({data, size})}};
  };
  try {
    check::Request request{.vantage = static_cast<monitor::Vantage>(size / 4 % 3), .complete = true};
    if (size / 4 % 2 == 0) {
      request.profile.emplace();
    }
    const check::Analysis result =
        check::check(inputs(), request, [](std::uint64_t frames) { return frames < 10'000; });
    if (to_terminal(summary(result, {})).empty() ||
        (size % 64 == 0 && (to_html(page(result)) + to_json(result)).empty())) {
      std::abort();
    }
    frames::Frames frames(inputs(), {}, {});
    for (const frames::Frame* frame = frames.next(); frame != nullptr && frames.counts().frames < 4;
         frame = frames.next()) {
      if (frame->frame_class != frames::FrameClass::other &&
          (check::decode_as_text(*frame, {}) + check::decode_as_json(*frame, {}, nullptr)).empty()) {
        std::abort();
      }
    }
  } catch (const capture::Unreadable&) {
    return 0;
  }
  return 0;
}
