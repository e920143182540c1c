#include <iostream>

#include "harness/cli/captures.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/dut.hpp"
#include "harness/io/frames/frames.hpp"
#include "harness/io/ports/interrupt.hpp"
#include "harness/report/escape.hpp"
#include "harness/tools/check/decode.hpp"
#include "harness/tools/run/results.hpp"

namespace mrc::cli {
namespace {

int decode(const Arguments& arguments) {
  std::vector<std::uint16_t> ports = ports_given(arguments);
  std::optional<wire::Codepoints> codepoints;
  if (const std::optional<std::string> dut = arguments.text("dut")) {
    const tester::Profile profile = resolve_dut(*dut);
    ports.push_back(profile.udp_port);
    codepoints = profile.codepoints;
  }
  std::uint64_t bytes_read = 0;
  frames::Frames frames(open_captures(arguments, bytes_read), std::move(ports), codepoints);

  const bool json = arguments.has("json");
  const std::vector<std::string>& files = arguments.operands;
  std::optional<Instant> start;
  for (const frames::Frame* frame = frames.next(); frame != nullptr && std::cout && !ports::interrupted();
       frame = frames.next()) {
    start = start.value_or(frame->seen.time);
    if (frame->frame_class != frames::FrameClass::other || frame->uet) {
      std::cout << (json ? check::decode_as_json(*frame, *start,
                                                 files.size() > 1 ? &files[frame->seen.origin.file] : nullptr)
                         : check::decode_as_text(*frame, *start))
                << '\n';
    }
  }

  std::cout.flush();
  frames::FrameCounts counts = frames.counts();
  const bool has_uet = counts.others.erase(frames::uet_kind) > 0;
  std::vector<std::string> notes = frames.warnings();
  const std::vector<std::string> errors = frames.errors();
  notes.insert(notes.end(), errors.begin(), errors.end());
  if (!counts.others.empty()) {
    notes.push_back("Not MRC, and not shown: " + describe_others(counts) + ".");
  } else if (counts.frames == 0) {
    notes.emplace_back("The capture has no frames.");
  }
  if (has_uet) {
    notes.emplace_back(
        "UET is read by our model, which has not been checked against the UET specification itself.");
  }
  for (const std::string& note : notes) {
    std::cerr << "mrc: " << report::printable(note) << '\n';
  }
  if (!errors.empty() || ports::interrupted()) {
    return raw(ExitCode::error);
  }
  return raw(counts.mrc_frames > 0 || has_uet ? ExitCode::passed : ExitCode::nothing_judged);
}

}  // namespace

Command decode_command() {
  return {"decode",
          "FILE...",
          "Print one line for each MRC or UET frame of a capture. It takes the same files as mrc check.",
          {{"dut", "NAME_OR_FILE", "A profile, for the DSCPs that mark a trim"},
           port_option(),
           {"json", "", "Print one flat JSON object a line, with every field"}},
          {"mrc decode mirror.pcap", "mrc decode mirror.pcap --json | jq '.[\"seth.cack_psn\"]'"},
          decode};
}

}  // namespace mrc::cli
