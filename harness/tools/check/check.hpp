// Judges captures (docs/captures.md). Each report is a function from an `Analysis`.
//
// This folder prints nothing and writes no file, and the rules are in conformance/monitor. Read `Pass` next,
// which joins `Frames` and monitor::Monitor.
#pragma once

#include "conformance/monitor/rule_results.hpp"
#include "conformance/monitor/statistics.hpp"
#include "conformance/result/result.hpp"
#include "conformance/tester/profile.hpp"
#include "harness/io/frames/frames.hpp"

namespace mrc::check {

using namespace frames;

struct Request {
  std::optional<tester::Profile> profile;
  std::vector<std::uint16_t> ports;
  monitor::Vantage vantage = monitor::Vantage::path;
  std::optional<IpAddress> at;
  bool complete = false;
  std::optional<IpAddress> device;
  Invocation invocation = {};
};

/// What all writes add up to, from the first MRC frame until `end` after it.
struct Sample {
  Duration end;
  monitor::Counts counts;
};

/// The result, and what the capture showed besides.
struct Analysis {
  Result result;
  Request request;
  std::vector<std::string> files;
  std::vector<std::string> interfaces;
  FrameCounts counts;
  std::vector<std::string> warnings;
  /// Why a file was not read to its end.
  std::vector<std::string> errors;

  std::vector<monitor::Statistics> connections;
  std::vector<Sample> timeline;

  std::uint64_t peak_memory = 0;
  std::string rerun;
};

/// `progress` is called now and then with the number of frames so far, and stops the check by returning
/// false. Throws capture::Unreadable if an input is no capture.
Analysis check(const std::vector<capture::Input>& inputs, const Request& request,
               const std::function<bool(std::uint64_t)>& progress = {});

}  // namespace mrc::check
