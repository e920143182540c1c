#include "harness/report/files.hpp"

#include <fmt/core.h>

#include "conformance/cases/cases.hpp"
#include "harness/capture/pcapng_writer.hpp"
#include "harness/report/escape.hpp"

namespace mrc::report {
namespace {

namespace fs = std::filesystem;

/// Each finding becomes a comment on its frame.
std::string capture_of(const runner::RunResult& run, std::string_view title, const bench::Trace& trace,
                       const std::vector<const Finding*>& findings) {
  std::multimap<FrameNumber, std::string> comments;
  for (const Finding* finding : findings) {
    comments.emplace(
        finding->claim.frame.value_or(FrameNumber{}),
        fmt::format("{} {}: {}", name(finding->verdict), finding->requirement->id, finding->message()));
  }
  return to_pcapng(fmt::format("{}, seed {}, taken at the tester. Device: {}", title, raw(run.seed),
                               describe_subject(run)),
                   trace, comments, run.ports);
}

}  // namespace

std::string to_pcapng(std::string_view title, const bench::Trace& trace,
                      const std::multimap<FrameNumber, std::string>& comments,
                      const std::vector<std::string>& ports, std::uint32_t snap_length) {
  using Direction = capture::PcapngWriter::Direction;
  capture::PcapngWriter writer(printable(title), snap_length);
  const auto port_name = [&](std::size_t port) {
    return port < ports.size() ? ports[port] : fmt::format("plane{}", port);
  };
  std::vector<capture::PcapngWriter::Interface> planes{writer.add_interface(port_name(0))};
  for (const bench::Record& record : trace) {
    while (planes.size() <= raw(record.plane)) {
      planes.push_back(writer.add_interface(port_name(planes.size())));
    }
  }
  for (const bench::Record& record : trace) {
    std::string comment;
    for (auto [one, end] = comments.equal_range(record.number); one != end; ++one) {
      comment += (comment.empty() ? "" : "\n") + printable(one->second);
    }
    writer.add(record.time, planes[raw(record.plane)],
               record.direction == bench::Direction::to_device ? Direction::outbound : Direction::inbound,
               record.bytes, comment);
  }
  return writer.take_bytes();
}

RunFolder::RunFolder(fs::path folder, Earlier earlier) : folder_(std::move(folder)), earlier_(earlier) {
  make_folder(folder_);
  make_folder((folder_ / capture_path("")).parent_path());
}

void RunFolder::start(const runner::RunResult& run) {
  if (!has_room_) {
    std::vector<std::string> names = report_files;
    names.push_back(capture_path(preflight_id));
    for (const bench::Case& spec : cases::all_cases()) {
      names.push_back(capture_path(spec.id));
    }
    // A replay's case is not the suite's.
    for (const runner::CaseResult& result : run.cases) {
      names.push_back(capture_path(result.spec->id));
    }
    make_room(folder_, names, earlier_);
    has_room_ = true;
  }
  if (!written_.contains(preflight_id)) {
    write_file(folder_ / capture_path(preflight_id), capture_of(run, preflight_id, run.preflight, {}));
    written_.insert(preflight_id);
  }
}

void RunFolder::write_capture(const runner::RunResult& run, const runner::CaseResult& result) {
  if (!result.trace.empty() && !written_.contains(result.spec->id)) {
    write_file(folder_ / capture_path(result.spec->id),
               capture_of(run, result.spec->id, result.trace, result.findings()));
    written_.insert(result.spec->id);
  }
}

void RunFolder::add(const runner::RunResult& run, const runner::CaseResult& result) try {
  start(run);
  write_capture(run, result);
} catch (const std::system_error&) {
  return;
}

void RunFolder::finish(const Report& report) {
  start(report.run);
  for (const runner::CaseResult& result : report.run.cases) {
    write_capture(report.run, result);
  }
  write_formats(report, folder_);
}

}  // namespace mrc::report
