#include "harness/tools/check/pass.hpp"

#include <fmt/format.h>

namespace mrc::check {
namespace {

constexpr std::uint64_t frames_between_progress = 1U << 14U;

monitor::MonitorConfig config_of(const Request& request) {
  monitor::MonitorConfig config{
      .vantage = request.vantage, .at = request.at, .complete = request.complete, .device = request.device};
  if (const std::optional<tester::Profile>& profile = request.profile) {
    const auto stated = [&](tester::Capability capability) {
      const auto found = profile->capabilities.find(capability);
      return found != profile->capabilities.end() ? std::optional(found->second) : std::nullopt;
    };
    config.codepoints = profile->codepoints;
    config.readings = profile->readings;
    config.trim_nack = stated(tester::Capability::trim_nack);
    config.dynamic_mpr = stated(tester::Capability::dynamic_mpr);
    config.service_time = stated(tester::Capability::service_time);
    config.reply = profile->timing.reply;
    config.settle = profile->timing.settle;
  }
  return config;
}

std::vector<std::uint16_t> ports_of(const Request& request) {
  std::vector<std::uint16_t> ports = request.ports;
  if (request.profile) {
    ports.push_back(request.profile->udp_port);
  }
  return ports;
}

bool may_hide_mrc(const capture::Kind& kind) {
  return kind == capture::cut_in_headers || kind == capture::too_deep || kind.name == capture::unknown_link ||
         kind.name == "MACsec" || kind.name == "IPsec";
}

}  // namespace

Frames frames_of(const std::vector<capture::Input>& inputs, const Request& request, Sorting sorting) {
  return {inputs, ports_of(request), config_of(request).codepoints, Purpose::judge, sorting};
}

Pass::Pass(const std::vector<capture::Input>& inputs, const Request& request, Selector selector,
           Sorting sorting, capture::RecordRange covered)
    : frames_(frames_of(inputs, request, sorting)),
      selector_(std::move(selector)),
      config_(config_of(request)),
      shards_(config_, request),
      is_one_file_(inputs.size() == 1),
      sorting_(sorting),
      covered_(covered) {}

void Pass::handle(Frame& frame) {
  const bool is_covered = frame.seen.time >= covered_.from && frame.seen.time <= covered_.until;
  goes_back_ = goes_back_ || frame.seen.time + monitor::skew < latest_;
  latest_ = std::max(latest_, frame.seen.time);
  guessed_joined_ = guessed_joined_ || (frame.frame_class == FrameClass::joined && frame.seen.cut);
  ++selected_;
  uncovered_ += is_covered ? 0 : 1;
  if (frame.frame_class == FrameClass::packet) {
    shards_.handle(is_covered);
  } else if (frame.seen.packet().udp.checksum != 0 && frame.frame_class != FrameClass::joined) {
    shards_.results().doubt("udp-checksum", "Frames that could not be judged have a UDP checksum");
  }
}

bool Pass::read(const std::function<bool(std::uint64_t)>& progress) {
  const std::uint64_t& count = frames_.counts().frames;
  for (Frame* frame = &shards_.next_frame(); !interrupted_ && frames_.next(*frame);
       frame = &shards_.next_frame()) {
    if (selector_.has(*frame) && frame->frame_class != FrameClass::other) {
      if (sorting_ == Sorting::as_in_the_files && frame->seen.time < latest_) {
        return false;
      }
      handle(*frame);
    }
    interrupted_ = count % frames_between_progress == 0 && progress && !progress(count);
  }
  interrupted_ = interrupted_ || (progress && !progress(count));
  return true;
}

bool Pass::run(Observer& observer) {
  observer.glance = [this] {
    Glance now = shards_.glance();
    now.frames_read = frames_.files().records();
    describe_files(now.diagnosis);
    return now;
  };
  const bool is_in_order = read(observer.progress);
  observer.glance = nullptr;
  shards_.finish();
  rule_results_ = shards_.results().conclude();
  return is_in_order;
}

void Pass::describe_files(Diagnosis& diagnosis) const {
  diagnosis.capture_start = selector_.start();
  diagnosis.is_one_file = is_one_file_;
  const std::vector<std::string> names = frames_.files().interface_names();
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto [name, number] = frames_.files().interface_in_file(static_cast<std::uint16_t>(i));
    const bool is_plain = std::ranges::all_of(
        name, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '\''; });
    std::string filter;
    if (name == names[i] && is_plain) {
      filter = fmt::format(R"(frame.interface_name == "{}")", name);
    } else if (frames_.files().lanes() < names.size()) {
      filter = fmt::format("frame.interface_id == {}", number);
    }
    diagnosis.interfaces.push_back({names[i], filter});
  }
}

std::vector<const monitor::Rule*> Pass::broken_rules() const {
  std::vector<const monitor::Rule*> broken;
  for (const monitor::RuleResult& rule_result : rule_results_) {
    if (rule_result.rule->needs.complete && is_violation(rule_result.verdict)) {
      broken.push_back(rule_result.rule);
    }
  }
  return broken;
}

/// A file of a plane that is sprayed over gets one of the first few frames, and one of the last.
bool Pass::has_long_edges() const {
  const capture::RecordRange overlap = frames_.files().overlap();
  return overlap.first - 1 + frames_.counts().frames - overlap.last > 32 * frames_.files().lanes();
}

bool Pass::files_seem_staggered() const {
  const capture::RecordRange overlap = frames_.files().overlap();
  const monitor::RuleResults& results = shards_.results();
  return results.config().complete && (overlap.first > 1 || overlap.last < frames_.counts().frames) &&
         (results.has_gap() ||
          (!broken_rules().empty() && (shards_.coverage().holes > 0 || has_long_edges())));
}

capture::RecordRange Pass::when_all_files_ran() const {
  capture::RecordRange range = frames_.files().overlap();
  // The clocks of the files differ, and a reply follows its request.
  const Duration margin = std::clamp((range.until - range.from) / 10, Duration::zero(), monitor::skew);
  range.from += range.first > 1 ? margin : -monitor::skew;
  range.until -= range.last < frames_.counts().frames ? margin : -monitor::skew;
  return range;
}

std::vector<const monitor::Rule*> Pass::rules_to_doubt() const {
  constexpr std::int64_t many_holes = 4;
  return has_long_edges() && shards_.coverage().holes >= many_holes ? std::vector<const monitor::Rule*>()
                                                                    : broken_rules();
}

void Pass::doubt(const std::vector<const monitor::Rule*>& rules) {
  for (const monitor::Rule* rule : rules) {
    shards_.results().doubt(
        monitor::RuleId(*rule),
        "It looks broken at a time when not all files ran, so that frames may be missing");
  }
}

void Pass::note_unread_frames() {
  monitor::RuleResults& results = shards_.results();
  const FrameCounts& counts = frames_.counts();
  if (frames_.files().dropped() > 0) {
    results.note_gap("the capturing host lost frames");
  }
  if (counts.stubs + counts.resized + counts.joined + counts.damaged > 0 || frames_.files().lost_a_file() ||
      !counts.unread.empty() ||
      std::ranges::any_of(counts.others, [](const auto& other) { return may_hide_mrc(other.first); })) {
    results.note_gap("some frames could not be read");
  }
  if (counts.stubs + counts.resized > 0 && counts.stubs + counts.resized < counts.mrc_frames) {
    results.doubt("icrc", monitor::cut_hides_icrc);
  }
  for (const monitor::RuleId rule : {monitor::RuleId("segment-size"), monitor::RuleId("message-fields")}) {
    if (guessed_joined_ || counts.resized > 0) {
      results.doubt(
          rule,
          "Frames without a right iCRC have impossible lengths. Only frames as they were sent can tell a "
          "wrong length from the capture's doing");
    }
  }
  // The second host of a pair may appear only after the first has been blamed.
  const auto is_explained = [&](bool HostPair::* blamed, bool (HostPair::*is_pattern)() const) {
    const auto& pairs = frames_.hosts().pairs();
    return std::ranges::any_of(pairs, [&](const auto& each) { return each.*blamed; }) &&
           std::ranges::all_of(pairs,
                               [&](const auto& each) { return !(each.*blamed) || (each.*is_pattern)(); });
  };
  if (is_explained(&HostPair::blamed_for_icrc, &HostPair::has_rewritten_headers)) {
    results.excuse("icrc", monitor::rewriting_hides_icrc);
  }
  if (is_explained(&HostPair::blamed_for_checksum, &HostPair::has_filled_checksums)) {
    results.excuse("udp-checksum", monitor::filling_hides_checksum);
  }
}

void Pass::note_disorder(const Analysis& analysis) {
  monitor::RuleResults& results = shards_.results();
  if (frames_.order().clock_offset()) {
    results.note_gap("its two directions seem to be stamped by two clocks");
  } else if (goes_back_) {
    results.note_gap("its frames are not in the order of time; sort it with reordercap");
  }
  if (uncovered_ > selected_ / 2) {
    results.doubt_complete("Most frames are from a time when not all files ran");
  }
  if (broken_rules().empty()) {
    return;
  }
  // Files whose clocks are far apart seem to run in turn, each with a part of the PSNs, or with one
  // direction.
  const monitor::Coverage coverage = shards_.coverage();
  const bool has_parts = analysis.files.size() > 1 ||
                         std::ranges::any_of(frames_.hosts().pairs(),
                                             [](const auto& each) { return each.has_several_networks(); });
  const bool lacks_a_plane = uncovered_ == 0
                                 ? has_parts && coverage.holes >= 3 && coverage.holes * 20 > coverage.psns
                                 : frames_.order().late_frames() > 0;
  const bool all_replies_are_late = std::ranges::any_of(analysis.connections, [&](const Connection& each) {
    return each->trips > 0 && each->shortest_trip > results.config().settle;
  });
  if (coverage.late_originals > 0 || lacks_a_plane || (all_replies_are_late && analysis.files.size() > 1)) {
    results.note_gap(
        "requests are missing when their replies come, or long before them; the clocks of its files or "
        "interfaces may differ");
  }
}

std::vector<monitor::RuleResult> Pass::conclude(Analysis& analysis) {
  analysis.result.interrupted = interrupted_;
  shards_.conclude(analysis);
  describe_files(analysis.diagnosis);
  analysis.selected_frames = selected_;
  analysis.counts = frames_.counts();

  analysis.warnings = frames_.warnings();
  if (uncovered_ > 0) {
    analysis.warnings.push_back(fmt::format(
        "{} frame{} from a time when not all files ran. Rules that need --complete left them out.",
        uncovered_, uncovered_ == 1 ? " is" : "s are"));
  }
  if (analysis.retired_connections > 0) {
    analysis.warnings.push_back(
        fmt::format("There were too many connections to hold, so the {} idlest were judged as far as they "
                    "went, and are not listed. "
                    "One that went on was taken for a new one. To list them, select by --host or --from.",
                    analysis.retired_connections));
  }
  if (const std::uint64_t count = analysis.diagnosis.log.unfollowed; count > 0) {
    analysis.warnings.push_back(
        fmt::format("There were too many paths to follow, so the diagnosis leaves out {} packets. To see "
                    "them, select by --host or --from.",
                    count));
  }
  analysis.errors = frames_.errors();
  note_unread_frames();
  note_disorder(analysis);
  return shards_.results().conclude();
}

}  // namespace mrc::check
