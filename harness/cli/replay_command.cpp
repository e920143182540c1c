#include <fmt/format.h>

#include <iostream>

#include "harness/cli/captures.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/common_options.hpp"
#include "harness/cli/dut.hpp"
#include "harness/cli/interfaces.hpp"
#include "harness/cli/sending.hpp"
#include "harness/cli/suite.hpp"
#include "harness/report/escape.hpp"
#include "harness/tools/traffic/replay_case.hpp"

namespace mrc::cli {
namespace {

using config::InputError;

void refuse(const Arguments& arguments, std::initializer_list<const char*> names, std::string_view reason) {
  for (const char* name : names) {
    if (arguments.has(name)) {
      throw InputError(fmt::format("--{} {}", name, reason));
    }
  }
}

void say(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) {
    std::cerr << "mrc: " << report::printable(note) << '\n';
  }
}

/// What cannot be sent as it was on the wire.
struct Skipped {
  std::uint64_t cut = 0;
  std::uint64_t not_ethernet = 0;
};

/// Sends the files once. False if the time is up.
bool send_files(capture::Merger& files, traffic::Schedule& schedule, traffic::Sender& sender,
                Skipped& skipped) {
  constexpr std::size_t ethernet_header = 14;
  for (const capture::MergedRecord* record = files.next(); record != nullptr; record = files.next()) {
    const Bytes frame = record->bytes;
    if (record->link != capture::LinkType::ethernet || record->length < ethernet_header) {
      ++skipped.not_ethernet;
    } else if (frame.size() < record->length) {
      // Sent as it is, it would pass for a trim.
      ++skipped.cut;
    } else if (!sender.queue(record->interface, schedule.next(frame.size(), record->time), frame)) {
      return false;
    }
  }
  return true;
}

int replay_as_it_is(const Arguments& arguments) {
  refuse(arguments, {"qp", "out", "port", "seed", "live", "dut", "rig"},
         "is for a replay that is rewritten; give --rewrite, and no --interface");
  const std::uint64_t loops = arguments.number("loop", 1, 1'000'000'000).value_or(1);
  if (loops > 1 && std::ranges::count(arguments.operands, "-") != 0) {
    throw InputError("standard input can be read only once; leave out --loop, or name a file");
  }
  traffic::Schedule schedule(pace_given(arguments).value_or(traffic::AsRecorded{}));
  const std::optional<Duration> limit = limit_given(arguments);
  std::uint64_t bytes_read = 0;
  std::optional<capture::Merger> files(std::in_place, open_captures(arguments, bytes_read));

  const ports::RawPorts opened = open_ports(backend_given(arguments), interface_options(arguments),
                                            {.patience = traffic::send_timeout, .receives = false});
  std::vector<ports::RawPort*> raw_ports(opened.size());
  std::ranges::transform(opened, raw_ports.begin(), [](const auto& port) { return port.get(); });
  traffic::Sender sender(raw_ports, limit);
  Skipped skipped;
  for (std::uint64_t loop = 1; send_files(*files, schedule, sender, skipped) && loop < loops &&
                               files->errors().empty() && sender.has_sent();
       ++loop) {
    files.emplace(open_captures(arguments, bytes_read));
  }
  const int code =
      report_totals(arguments, sender.finish(),
                    {{"skipped_cut", skipped.cut}, {"skipped_not_ethernet", skipped.not_ethernet}});
  say(files->warnings());
  say(files->errors());
  if (skipped.cut + skipped.not_ethernet > 0) {
    say(
        {"Frames that the capture has cut, or that have no Ethernet header, were not sent. --rewrite takes "
         "them."});
  }
  return files->errors().empty() ? code : raw(ExitCode::error);
}

int replay_rewritten(const Arguments& arguments) {
  refuse(arguments, {"interface", "loop"},
         "does not go with --rewrite, which sends once, on the rig's interfaces");
  if (std::ranges::count(arguments.operands, "-") != 0) {
    throw InputError("a report says how to repeat its run, so --rewrite needs a file and not standard input");
  }
  const std::string dut = arguments.text("dut").value_or("reference");
  const tester::Profile profile = resolve_endpoint(dut);
  std::vector<std::uint16_t> udp_ports = ports_given(arguments);
  udp_ports.push_back(profile.udp_port);
  std::uint64_t bytes_read = 0;
  // The capture may be from a network with other DSCPs than the device's.
  frames::Frames frames(open_captures(arguments, bytes_read), udp_ports, std::nullopt);
  const std::optional<std::uint64_t> qpn = arguments.number("qp", 0, 0xFFFFFF);
  const traffic::Recording recording =
      traffic::record_connection(frames, qpn ? std::optional(static_cast<Qpn>(*qpn)) : std::nullopt,
                                 pace_given(arguments).value_or(traffic::AsRecorded{}),
                                 limit_given(arguments).value_or(std::chrono::minutes(1)));
  if (recording.pmtu > profile.pmtu) {
    throw InputError(
        fmt::format("the capture's packets need a pmtu of {}, and the profile allows {}; raise it, and the "
                    "MTU of the path",
                    recording.pmtu, profile.pmtu));
  }
  say(recording.notes);

  Invocation how{.command = {"replay", "--rewrite"}, .is_replay = true};
  std::ranges::copy(arguments.operands, std::back_inserter(how.command));
  for (const std::string name : {"qp", "port", "mbps", "pps", "speed", "seconds"}) {
    for (const std::string& value : arguments.texts(name)) {
      how.command.insert(how.command.end(), {"--" + name, value});
    }
  }
  if (arguments.has("top-speed")) {
    how.command.emplace_back("--top-speed");
  }
  const tester::Case replay = traffic::replay_case(recording);
  return run_and_report(arguments, {dut, profile}, {&replay}, how, {}, {arguments.seed()});
}

int replay(const Arguments& arguments) {
  if (!arguments.has("rewrite") && !arguments.has("interface")) {
    throw InputError(
        "mrc replay needs --interface NAME or --rewrite; it sends on no interface that you do not name");
  }
  return arguments.has("rewrite") ? replay_rewritten(arguments) : replay_as_it_is(arguments);
}

}  // namespace

Command replay_command() {
  return {
      "replay",
      "FILE...",
      "Send a capture again: byte for byte, or rewritten onto a device's QP and judged. It stops by itself.",
      with_backend(with_pace(
          {{"interface", "NAME", "Send every frame as it is; repeat it for each of the capture's interfaces",
            /*repeats=*/true},
           {"loop", "N", "So many times"},
           {"rewrite", "",
            "Instead: rewrite one connection's requests onto a fresh QP, and judge the answers"},
           {"dut", "NAME_OR_FILE", "The device, as in mrc run"},
           {"rig", "FILE", "Its rig. Without one, a built-in device answers in virtual time"},
           {"live", "", "Or over private veth pairs"},
           {"qp", "N", "The connection, by the QP that its writes go to (default: the first)"},
           port_option(),
           {"out", "DIR", "Write the reports and the captures here"},
           {"seed", "N", "Decides the first PSN (default 1)"},
           overwrite_option(),
           {"json", "", "Print one JSON object and nothing else"},
           {"speed", "X", "So many times as fast as it was recorded (default 1)"},
           {"top-speed", "", "As fast as the port takes it"}})),
      {"mrc replay incident.pcap --interface eth1 --mbps 1000",
       "mrc replay incident.pcap --rewrite --dut my-nic.toml --rig my-lab.toml --out report"},
      replay};
}

}  // namespace mrc::cli
