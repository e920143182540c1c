#include "harness/check/pass.hpp"

#include <fmt/core.h>

namespace mrc::check {
namespace {

constexpr std::uint64_t frames_between_progress = 1U << 14U;

rules::Premises premises_of(const Request& request) {
  rules::Premises premises{
      .vantage = request.vantage, .at = request.at, .complete = request.complete, .device = request.device};
  if (const std::optional<bench::Profile>& profile = request.profile) {
    const auto stated = [&](bench::Capability capability) {
      const auto found = profile->capabilities.find(capability);
      return found != profile->capabilities.end() ? std::optional(found->second) : std::nullopt;
    };
    premises.codepoints = profile->codepoints;
    premises.readings = profile->readings;
    premises.trim_nack = stated(bench::Capability::trim_nack);
    premises.dynamic_mpr = stated(bench::Capability::dynamic_mpr);
    premises.service_time = stated(bench::Capability::service_time);
    premises.reply = profile->timing.reply;
    premises.settle = profile->timing.settle;
  }
  return premises;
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

Pass::Pass(const std::vector<capture::Input>& inputs, const Request& request, Sorting sorting,
           capture::RecordRange covered)
    : frames_(inputs, ports_of(request), premises_of(request).codepoints, Purpose::judge, sorting),
      watch_(premises_of(request)),
      sorting_(sorting),
      covered_(covered) {}

void Pass::handle(Frame& frame) {
  const bool is_covered = frame.seen.time >= covered_.from && frame.seen.time <= covered_.until;
  goes_back_ = goes_back_ || frame.seen.time + rules::skew < latest_;
  latest_ = std::max(latest_, frame.seen.time);
  guessed_joined_ = guessed_joined_ || (frame.nature == Nature::joined && frame.seen.cut);
  uncovered_ += is_covered ? 0 : 1;
  if (frame.nature == Nature::packet) {
    timeline_.advance(frame.seen.time, watch_.totals());
    watch_.tally().set_covered(is_covered);
    watch_.handle(frame.seen);
  } else if (frame.seen.packet().udp.checksum != 0 && frame.nature != Nature::joined) {
    watch_.tally().doubt("udp-checksum", "Frames that could not be judged have a UDP checksum");
  }
}

bool Pass::run(const std::function<bool(std::uint64_t)>& progress) {
  const std::uint64_t& count = frames_.census().frames;
  try {
    for (Frame* frame = frames_.next(); frame != nullptr && !interrupted_; frame = frames_.next()) {
      if (frame->nature != Nature::other) {
        if (sorting_ == Sorting::as_in_the_files && frame->seen.time < latest_) {
          return false;
        }
        handle(*frame);
      }
      interrupted_ = count % frames_between_progress == 0 && progress && !progress(count);
    }
  } catch (const rules::TooManyConnections& error) {
    errors_.push_back(fmt::format("Reading stopped at frame {}: {}.", count, error.what()));
  }
  interrupted_ = interrupted_ || (progress && !progress(count));
  conclusions_ = watch_.finish();
  return true;
}

std::vector<const rules::Rule*> Pass::broken_rules() const {
  std::vector<const rules::Rule*> broken;
  for (const rules::Conclusion& conclusion : conclusions_) {
    if (conclusion.rule->needs.complete && is_violation(conclusion.verdict)) {
      broken.push_back(conclusion.rule);
    }
  }
  return broken;
}

/// A file of a plane that is sprayed over gets one of the first few frames, and one of the last.
bool Pass::has_long_edges() const {
  const capture::RecordRange overlap = frames_.files().overlap();
  return overlap.first - 1 + frames_.census().frames - overlap.last > 32 * frames_.files().lanes();
}

bool Pass::files_seem_staggered() const {
  const capture::RecordRange overlap = frames_.files().overlap();
  const rules::Tally& tally = watch_.tally();
  return tally.premises().complete && errors_.empty() &&
         (overlap.first > 1 || overlap.last < frames_.census().frames) &&
         (tally.has_gap() || (!broken_rules().empty() && (watch_.coverage().holes > 0 || has_long_edges())));
}

capture::RecordRange Pass::when_all_files_ran() const {
  capture::RecordRange range = frames_.files().overlap();
  // The clocks of the files differ, and a reply follows its request.
  const Duration margin = std::clamp((range.until - range.from) / 10, Duration::zero(), rules::skew);
  range.from += range.first > 1 ? margin : -rules::skew;
  range.until -= range.last < frames_.census().frames ? margin : -rules::skew;
  return range;
}

void Pass::doubt_what_failed_in(const Pass& wider) {
  constexpr std::int64_t many_holes = 4;
  if (wider.has_long_edges() && wider.watch_.coverage().holes >= many_holes) {
    return;
  }
  for (const rules::Rule* rule : wider.broken_rules()) {
    watch_.tally().doubt(rules::RuleId(*rule),
                         "It looks broken at a time when not all files ran, so that frames may be missing");
  }
}

void Pass::note_unread_frames() {
  rules::Tally& tally = watch_.tally();
  const Census& census = frames_.census();
  if (frames_.files().dropped() > 0) {
    tally.note_gap("the capturing host lost frames");
  }
  if (census.stubs + census.resized + census.joined + census.damaged > 0 || frames_.files().lost_a_file() ||
      !census.unread.empty() ||
      std::ranges::any_of(census.others, [](const auto& other) { return may_hide_mrc(other.first); })) {
    tally.note_gap("some frames could not be read");
  }
  if (census.stubs + census.resized > 0 && census.stubs + census.resized < census.mrc_frames) {
    tally.doubt("icrc", rules::cut_hides_icrc);
  }
  for (const rules::RuleId rule : {rules::RuleId("segment-size"), rules::RuleId("message-fields")}) {
    if (guessed_joined_ || census.resized > 0) {
      tally.doubt(
          rule,
          "Frames without a right iCRC have impossible lengths. Only frames as they were sent can tell a "
          "wrong length from the capture's doing");
    }
  }
  // The second host of a pair may appear only after the first has been blamed.
  const auto is_explained = [&](bool HostPair::*blamed, bool (HostPair::*is_pattern)() const) {
    const auto& pairs = frames_.hosts().pairs();
    return std::ranges::any_of(pairs, [&](const auto& each) { return each.second.*blamed; }) &&
           std::ranges::all_of(pairs, [&](const auto& each) {
             return !(each.second.*blamed) || (each.second.*is_pattern)();
           });
  };
  if (is_explained(&HostPair::blamed_for_icrc, &HostPair::has_rewritten_headers)) {
    tally.excuse("icrc", rules::rewriting_hides_icrc);
  }
  if (is_explained(&HostPair::blamed_for_checksum, &HostPair::has_filled_checksums)) {
    tally.excuse("udp-checksum", rules::filling_hides_checksum);
  }
}

void Pass::note_disorder(const Result& result) {
  rules::Tally& tally = watch_.tally();
  if (frames_.order().clock_offset()) {
    tally.note_gap("its two directions seem to be stamped by two clocks");
  } else if (goes_back_) {
    tally.note_gap("its frames are not in the order of time; sort it with reordercap");
  }
  if (uncovered_ > frames_.census().mrc_frames / 2) {
    tally.doubt_complete("Most frames are from a time when not all files ran");
  }
  if (broken_rules().empty()) {
    return;
  }
  // Files whose clocks are far apart seem to run in turn, each with a part of the PSNs, or with one
  // direction.
  const rules::Coverage coverage = watch_.coverage();
  const bool has_parts =
      result.files.size() > 1 || std::ranges::any_of(frames_.hosts().pairs(), [](const auto& each) {
        return each.second.has_several_networks();
      });
  const bool lacks_a_plane = uncovered_ == 0
                                 ? has_parts && coverage.holes >= 3 && coverage.holes * 20 > coverage.psns
                                 : frames_.order().late_frames() > 0;
  const bool all_replies_are_late =
      std::ranges::any_of(result.connections, [&](const rules::Statistics& each) {
        return each.trips > 0 && each.shortest_trip > tally.premises().settle;
      });
  if (coverage.late_originals > 0 || lacks_a_plane || (all_replies_are_late && result.files.size() > 1)) {
    tally.note_gap(
        "requests are missing when their replies come, or long before them; the clocks of its files or "
        "interfaces may differ");
  }
}

std::vector<rules::Conclusion> Pass::conclude(Result& result) {
  result.interrupted = interrupted_;
  result.connections = watch_.take_connections();
  result.timeline = timeline_.finish(watch_.totals());
  result.census = frames_.census();
  result.interfaces = frames_.files().interface_names();
  result.warnings = frames_.warnings();
  if (uncovered_ > 0) {
    result.warnings.push_back(fmt::format(
        "{} frames are from a time when not all files ran. Rules that need --complete left them out.",
        uncovered_));
  }
  result.errors = errors_;
  std::ranges::copy(frames_.errors(), std::back_inserter(result.errors));
  note_unread_frames();
  note_disorder(result);
  return watch_.tally().conclude();
}

}  // namespace mrc::check
