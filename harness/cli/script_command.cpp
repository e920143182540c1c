#include <iostream>

#include "harness/cli/captures.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/common_options.hpp"
#include "harness/report/escape.hpp"
#include "harness/tools/traffic/capture_script.hpp"

namespace mrc::cli {
namespace {

int print_script(const Arguments& arguments) {
  const std::optional<traffic::ScriptRole> role =
      named<traffic::ScriptRole>(arguments.text("role").value_or(""));
  if (!role) {
    throw config::InputError(
        "mrc script needs --role requestor or --role responder: the part that the device is to play");
  }
  std::uint64_t bytes_read = 0;
  frames::Frames frames(open_captures(arguments, bytes_read), ports_given(arguments), std::nullopt);
  const std::optional<std::uint64_t> qpn = arguments.number("qp", 0, 0xFFFFFF);
  traffic::Recording recording =
      traffic::record_connection(frames, qpn ? std::optional(static_cast<Qpn>(*qpn)) : std::nullopt,
                                 traffic::AsRecorded{}, std::chrono::minutes(1));
  for (const std::string& note : recording.notes) {
    std::cerr << "mrc: " << report::printable(note) << '\n';
  }
  std::cout << to_script(recording, *role);
  return 0;
}

}  // namespace

Command script_command() {
  return {"script",
          "FILE...",
          "Print one connection of a capture as a script for mrc run --script.",
          {{"role", "ROLE", "The part that the device is to play: requestor or responder"},
           {"qp", "N", "The connection, by the QP that its writes go to (default: the first)"},
           port_option()},
          {"mrc script incident.pcap --role responder > incident.lua"},
          print_script};
}

}  // namespace mrc::cli
