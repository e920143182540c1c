// Judges captures (docs/captures.md). Each report is a function from an `Analysis`.
//
// This folder prints nothing and writes no file, and the rules are in conformance/monitor. Read `Pass` next,
// which joins `Frames` and `Shards`.
#pragma once

#include "conformance/result/result.hpp"
#include "conformance/tester/profile.hpp"
#include "harness/diagnosis/suspects.hpp"
#include "harness/io/frames/selection.hpp"

namespace mrc::check {

using namespace frames;

/// What bounds the memory.
struct Capacity {
  std::size_t connections = 1 << 20;
  monitor::Budget budget;
  /// After so many frames, idle connections make room.
  std::uint64_t frames_between_tidying = 1 << 16;
};

struct Request {
  std::optional<tester::Profile> profile;
  std::vector<std::uint16_t> ports;
  monitor::Vantage vantage = monitor::Vantage::path;
  std::optional<IpAddress> at;
  bool complete = false;
  std::optional<IpAddress> device;
  Invocation invocation = {};
  /// With a QP, no input may be a pipe.
  Selection selection = {};
  std::optional<config::Fleet> fleet = {};
  diagnosis::Courses courses{};
  /// The result is the same with any number.
  std::size_t threads = 1;
  Capacity capacity = {};
};

/// What all writes add up to, from the first MRC frame until `end` after it.
struct Sample {
  Duration end;
  monitor::Counts counts;
};

struct Connection {
  /// Never null. The monitor has made it, and there may be a million.
  std::unique_ptr<monitor::Statistics> statistics;
  diagnosis::Setbacks setbacks;
  /// Null unless courses were asked for, and for the later ones of very many connections.
  std::unique_ptr<diagnosis::Course> course;

  const monitor::Statistics* operator->() const { return statistics.get(); }
};

/// Whether that frame goes to one of the two ends.
inline bool is_of(const Source::Sighting& frame, const monitor::Ends& ends) {
  const auto way = std::tie(frame.from, frame.to, frame.qpn);
  return way == std::tie(ends.requestor, ends.responder, ends.responder_qpn) ||
         way == std::tie(ends.responder, ends.requestor, ends.requestor_qpn);
}

struct Interface {
  std::string name;
  /// What selects it in Wireshark. Empty if its file has no other.
  std::string filter;
};

/// Why the traffic is slow. Its times count from the first MRC frame, as the timeline's do.
struct Diagnosis {
  /// The first MRC frame, and the first frame of all.
  Instant start;
  Instant capture_start;
  std::vector<Interface> interfaces;
  bool is_one_file = true;
  diagnosis::PathLog log;
  diagnosis::Hops hops;
  std::vector<diagnosis::Suspect> suspects;

  /// As reports and Wireshark give it.
  Duration in_capture(Duration time) const { return time + (start - capture_start); }
};

/// A check that is still reading.
struct Glance {
  std::uint64_t frames_read = 0;
  std::uint64_t frames_judged = 0;
  std::size_t connections = 0;
  monitor::Counts totals;
  /// Later frames may still explain these away.
  std::vector<RequirementId> broken;
  Diagnosis diagnosis;
};

struct Observer {
  /// It is called now and then with the number of frames so far, and stops the check by returning false.
  std::function<bool(std::uint64_t)> progress;
  /// The check sets this while it reads. An input may call it, as while it waits for a pipe.
  std::function<Glance()> glance = {};
};

/// The result, and what the capture showed besides.
struct Analysis {
  Result result;
  Request request;
  std::vector<std::string> files;
  FrameCounts counts;
  std::uint64_t selected_frames = 0;
  std::vector<std::string> warnings;
  /// Why a file was not read to its end.
  std::vector<std::string> errors;

  /// In the order of their first frames, and then those that had only replies.
  std::vector<Connection> connections;
  std::uint64_t retired_connections = 0;  ///< They are not in that list.
  std::vector<Sample> timeline;
  Diagnosis diagnosis;

  std::uint64_t peak_memory = 0;
  std::string rerun;
};

/// Throws capture::Unreadable if an input is no capture.
Analysis check(const std::vector<capture::Input>& inputs, const Request& request, Observer& observer);
Analysis check(const std::vector<capture::Input>& inputs, const Request& request);

}  // namespace mrc::check
