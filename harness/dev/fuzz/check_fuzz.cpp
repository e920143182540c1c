// Any bytes as a capture, through the dissector and the rules to the reports. Frames that are cut have no
// iCRC to get right, so it is through those that changed fields reach the rules.
#include <cstdlib>

#include "harness/tools/check/decode.hpp"
#include "harness/tools/check/report.hpp"
#include "harness/tools/check/surroundings.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mrc;
  const auto inputs = [&] {
    return std::vector<capture::Input>{capture::memory_input("input", {data, size})};
  };
  try {
    check::Request request{.vantage = static_cast<monitor::Vantage>(size / 4 % 3), .complete = true};
    if (size / 4 % 2 == 0) {
      request.profile.emplace();
    }
    request.courses = diagnosis::Courses::kept;
    check::Observer observer{[](std::uint64_t frames) { return frames < 10'000; }};
    check::Analysis result = check::check(inputs(), request, observer);
    check::add_surroundings(result, inputs(), [frames = 0]() mutable { return ++frames < 10'000; });
    std::string text = to_terminal(summary(result, {}));
    if (size % 64 == 0) {
      for (const auto write : {check::write_json, check::write_connections_csv, check::write_paths_csv}) {
        write(result, [&](std::string_view piece) { text += piece; });
      }
      for (const auto& [path, document] : connection_pages(result)) {
        text += to_html(document);
      }
      text += to_html(page(result));
    }
    if (text.empty()) {
      std::abort();
    }
    frames::Frames frames(inputs(), {}, {});
    for (const frames::Frame* frame = frames.next(); frame != nullptr && frames.counts().frames < 4;
         frame = frames.next()) {
      if ((frame->frame_class != frames::FrameClass::other || frame->uet) &&
          (check::decode_as_text(*frame, {}) + check::decode_as_json(*frame, {}, nullptr)).empty()) {
        std::abort();
      }
    }
  } catch (const capture::Unreadable&) {
    return 0;
  }
  return 0;
}
