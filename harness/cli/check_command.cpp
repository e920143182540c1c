#include <fmt/format.h>

#include <iostream>

#include "harness/cli/captures.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/common_options.hpp"
#include "harness/cli/delivery.hpp"
#include "harness/cli/dut.hpp"
#include "harness/cli/folder_lock.hpp"
#include "harness/cli/progress_line.hpp"
#include "harness/io/ports/host_cores.hpp"
#include "harness/io/ports/interrupt.hpp"
#include "harness/io/ports/wall_time.hpp"
#include "harness/report/escape.hpp"
#include "harness/tools/check/report.hpp"
#include "harness/tools/check/surroundings.hpp"

#include "harness/io/ports/host_memory.hpp"
#include "harness/report/units.hpp"

namespace mrc::cli {
namespace {

namespace fs = std::filesystem;

check::Request request_of(const Arguments& arguments) {
  check::Request request{.ports = ports_given(arguments),
                         .at = arguments.address("at"),
                         .complete = arguments.has("complete"),
                         .device = arguments.address("device"),
                         .courses = diagnosis::Courses{arguments.has("out")},
                         .threads = ports::usable_cores()};
  if (const std::optional<std::string> fleet = arguments.text("fleet")) {
    request.fleet = config::load_fleet(*fleet);
  }
  if (const std::optional<std::string> word = arguments.text("vantage")) {
    request.vantage = choice<monitor::Vantage>("vantage", *word);
    if (request.at && request.vantage == monitor::Vantage::path) {
      throw config::InputError(
          "--at names a host, and --vantage path says that the capture is from none; remove one");
    }
  }
  if (const std::optional<std::string> dut = arguments.text("dut")) {
    request.profile = resolve_dut(*dut);
  }
  return request;
}

Invocation describe_capture(const Arguments& arguments) {
  Invocation how{.version = MRC_VERSION, .command = {arguments.program, "check"}, .started = utc_now()};
  for (const std::string& file : arguments.operands) {
    how.command.push_back(file.starts_with('-') && file != "-" ? "./" + file : file);
  }
  for (const char* option :
       {"dut", "vantage", "at", "device", "port", "qp", "host", "from", "until", "fleet"}) {
    for (const std::string& value : arguments.texts(option)) {
      how.command.insert(how.command.end(), {std::string("--") + option, value});
    }
  }
  if (arguments.has("complete")) {
    how.command.emplace_back("--complete");
  }
  return how;
}

/// Empty unless all are plain files.
std::optional<std::uint64_t> total_size(const std::vector<std::string>& paths) {
  std::uint64_t total = 0;
  for (const std::string& path : paths) {
    std::error_code unknown;
    total += fs::file_size(path, unknown);
    if (unknown) {
      return std::nullopt;
    }
  }
  return std::max<std::uint64_t>(total, 1);
}

using Extracts = std::vector<std::pair<std::string, std::string>>;

check::Analysis check_with_progress(const Arguments& arguments, check::Request& request, Extracts& extracts) {
  constexpr Duration between_summaries = std::chrono::seconds(3);
  std::uint64_t bytes_read = 0;
  const std::optional<std::uint64_t> total = total_size(arguments.operands);
  const ProgressLine line;
  check::Observer observer{[&](std::uint64_t frames) {
    line.show(fmt::format("{} frames, {}", frames,
                          total ? fmt::format("{} %", 100 * ((bytes_read - 1) % *total) / *total)
                                : fmt::format("{} MB", bytes_read / 1'000'000)));
    return !ports::interrupted();
  }};
  Instant next_summary = ports::wall_now() + between_summaries;
  monitor::Counts counted;
  const std::vector<capture::Input> inputs = open_captures(arguments, bytes_read, [&] {
    if (observer.glance && ports::wall_now() >= next_summary) {
      const check::Glance now = observer.glance();
      line.clear();
      std::cerr << to_terminal(summary(now, std::exchange(counted, now.totals))) << std::flush;
      next_summary = ports::wall_now() + between_summaries;
    }
  });
  request.selection = selection_given(arguments, inputs);
  check::Analysis analysis = check::check(inputs, request, observer);
  if (arguments.has("out")) {
    line.show("Extracting the frames around each finding");
    extracts = check::add_surroundings(analysis, inputs, [] { return !ports::interrupted(); });
  }
  return analysis;
}

void write_check(const check::Analysis& analysis, const Extracts& extracts, const fs::path& folder,
                 report::Earlier earlier) {
  const FolderLock lock(folder);
  std::vector<std::string> names = report::report_files;
  names.insert(names.end(),
               {"connections.csv", "paths.csv", check::connections_folder, check::extracts_folder});
  make_room(folder, names, earlier);
  for (const auto& [path, content] : extracts) {
    fs::create_directories((folder / path).parent_path());
    report::write_file(folder / path, content);
  }
  for (const auto& [name, write] : {std::pair{"report.json", &check::write_json},
                                    std::pair{"connections.csv", &check::write_connections_csv},
                                    std::pair{"paths.csv", &check::write_paths_csv}}) {
    report::OutputFile file(folder / name);
    write(analysis, [&](std::string_view piece) { file.append(piece); });
    file.commit();
  }
  report::write_file(folder / "junit.xml", to_junit(analysis));
  for (const auto& [path, document] : connection_pages(analysis)) {
    fs::create_directories((folder / path).parent_path());
    report::write_file(folder / path, to_html(document));
  }
  report::write_file(folder / "report.html", to_html(page(analysis)));
}

int check_captures(const Arguments& arguments) {
  check::Request request = request_of(arguments);
  const std::optional<std::string> folder = arguments.text("out");
  if (folder) {
    report::make_folder(*folder);
  }
  request.invocation = describe_capture(arguments);
  const Instant start = ports::wall_now();
  Extracts extracts;
  check::Analysis analysis = check_with_progress(arguments, request, extracts);
  analysis.result.wall_s = report::seconds(ports::wall_now() - start);
  analysis.peak_memory = ports::peak_memory();

  const auto show = [&](const std::optional<std::string>& written_to) {
    if (!arguments.has("json")) {
      print(summary(analysis, written_to));
      return;
    }
    write_json(analysis, [](std::string_view piece) { std::cout << piece; });
    for (const auto& [label, sentences] :
         {std::pair{"warning: ", &analysis.warnings}, std::pair{"", &analysis.errors}}) {
      for (const std::string& sentence : *sentences) {
        std::cerr << "mrc: " << label << report::printable(sentence) << '\n';
      }
    }
  };
  deliver(
      folder, [&](const fs::path& into) { write_check(analysis, extracts, into, earlier_given(arguments)); },
      show);
  return raw(analysis.result.exit_code);
}

}  // namespace

Command check_command() {
  return {
      "check",
      "FILE...",
      "Judge a capture, and say why its traffic is slow. It may be compressed, or - for standard input. "
      "Several are merged.",
      with_selection(
          {{"dut", "NAME_OR_FILE", "A profile, for the network's DSCPs and the device's readings"},
           {"vantage", "WHERE", "Where it was taken: requestor, responder or path (the default)"},
           {"at", "IP", "The host at which it was taken, if that has both roles"},
           {"complete", "", "It holds every frame of every plane"},
           {"device", "IP", "Judge only this host"},
           port_option(),
           {"fleet", "FILE", "A fleet's file, as for mrc health, which gives switches and hosts their names"},
           {"out", "DIR",
            "Write report.html, report.json, junit.xml, CSV files and an extract of each finding there"},
           overwrite_option(),
           {"json", "", "Print one JSON object and nothing else"}}),
      {"mrc check mirror.pcap",
       "mrc check plane*.pcap --vantage responder --complete --dut my-nic.toml --out report",
       "ssh host tcpdump -i eth1 -c 100000 -w - | mrc check -"},
      check_captures};
}

}  // namespace mrc::cli
