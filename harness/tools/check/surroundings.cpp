#include "harness/tools/check/surroundings.hpp"

#include <fmt/format.h>

#include <deque>

#include "harness/io/capture/annotated.hpp"
#include "harness/report/conformance.hpp"
#include "harness/report/frames_around.hpp"
#include "harness/tools/check/decode.hpp"
#include "harness/tools/check/pass.hpp"

namespace mrc::check {
namespace {

/// A write without its payload. One that is cut already stays as it is, since its length may not be the
/// sender's.
Bytes headers_of(const Frame& frame, const capture::Record& record) {
  const auto* write = frame.seen.cut ? nullptr : frame.seen.as<wire::Write>();
  if (write == nullptr || write->payload.empty()) {
    return record.bytes;
  }
  const std::size_t tail = write->payload.size() + frame.seen.bth().pad + wire::icrc_size;
  return record.bytes.first(record.bytes.size() - std::min(tail, record.bytes.size()));
}

/// The frames of one connection, up to a few after the frame at fault.
class Surroundings {
 public:
  Surroundings(Finding& finding, const Analysis& analysis)
      : finding_(&finding), fault_(&*finding.source.sighting), start_(analysis.diagnosis.capture_start) {
    const auto found = std::ranges::find_if(
        analysis.connections, [&](const Connection& each) { return is_of(*fault_, each->ends); });
    if (found != analysis.connections.end() && (*found)->ends.requestor_qpn && (*found)->ends.responder_qpn) {
      ends_ = &(*found)->ends;
    }
  }

  bool is_done(FrameNumber latest) const {
    // A connection that has ended must not make the rest of a large capture be read.
    constexpr std::uint64_t farthest = 1'000'000;
    return after_ >= kept_after || raw(latest) > raw(*finding_->claim.frame) + farthest;
  }

  void see(const Frame& frame, const capture::Record& record) {
    const FrameNumber number = frame.seen.origin.frame;
    const bool is_later = number > *finding_->claim.frame;
    if (number != finding_->claim.frame && !belongs(frame.seen.packet())) {
      return;
    }
    Kept kept;
    if (!is_later && kept_.size() > kept_before) {
      kept = std::move(kept_.front());
      kept_.pop_front();
    }
    kept.frame = frame;
    kept.record = record;
    // An extract leaves the lab, so only the frame at fault keeps its application's data.
    const Bytes bytes = number == finding_->claim.frame ? record.bytes : headers_of(frame, record);
    kept.bytes.assign(bytes.begin(), bytes.end());
    kept_.push_back(std::move(kept));
    after_ += is_later ? 1 : 0;
  }

  /// Empty if the frame at fault was not met.
  std::string finish(const std::vector<std::string>& interfaces) const {
    const auto fault = std::ranges::find(kept_, finding_->claim.frame,
                                         [](const Kept& each) { return each.frame.seen.origin.frame; });
    if (fault == kept_.end()) {
      return {};
    }
    std::vector<const wire::Packet*> packets;
    std::ranges::transform(kept_, std::back_inserter(packets),
                           [](const Kept& each) { return &each.frame.seen.packet(); });
    for (const std::size_t index :
         report::frames_around(packets, {static_cast<std::size_t>(fault - kept_.begin())})) {
      const monitor::ObservedPacket& seen = kept_[index].frame.seen;
      finding_->source.nearby.push_back(
          {seen.packet().ip.src == fault_->from ? NearbyEvent::Kind::from_tester
                                                : NearbyEvent::Kind::from_device,
           seen.origin.frame, seen.time - start_, summary_of(kept_[index].frame)});
    }
    capture::Annotated file{
        "Made by mrc check. The comment of each frame has its number in the whole capture."};
    std::map<std::pair<std::uint16_t, capture::LinkType>, std::uint16_t> places;
    for (const Kept& each : kept_) {
      const capture::Record& record = each.record;
      const auto [place, is_new] = places.try_emplace({record.interface, record.link}, places.size());
      if (is_new) {
        file.interfaces.push_back(interfaces.at(record.interface));
      }
      const std::string remark =
          &each == &*fault ? fmt::format("\n{}: {}", finding_->requirement->id, finding_->message()) : "";
      file.frames.push_back(
          {record.time, place->second, capture::PcapngWriter::Direction::unknown, each.bytes, record.length,
           fmt::format("frame {}{}", raw(each.frame.seen.origin.frame), remark), record.link});
    }
    return to_pcapng(file);
  }

  Finding& finding() const { return *finding_; }

 private:
  static constexpr std::size_t kept_before = 200;
  static constexpr std::size_t kept_after = 20;

  /// The spans in `frame` and `record` have lapsed, and only their sizes are used.
  struct Kept {
    Frame frame;
    capture::Record record;
    Buffer bytes;
  };

  /// Where the connection is not known at both ends, all that the two hosts exchange.
  bool belongs(const wire::Packet& packet) const {
    const wire::IpHeader& ip = packet.ip;
    if (ends_ != nullptr) {
      return is_of({.from = ip.src, .to = ip.dst, .qpn = packet.bth.dqp}, *ends_);
    }
    return std::minmax(ip.src, ip.dst) == std::minmax(fault_->from, fault_->to);
  }

  Finding* finding_;
  const Source::Sighting* fault_;
  Instant start_;
  const monitor::Ends* ends_ = nullptr;
  std::deque<Kept> kept_;
  std::size_t after_ = 0;
};

/// The first of each group that a report shows.
std::vector<Surroundings> surroundings_wanted(Analysis& analysis) {
  std::vector<Surroundings> wanted;
  for (Result::Row& row : analysis.result.requirements) {
    auto groups = report::groups_of(row);
    groups.resize(is_violation(row.verdict) ? std::min(groups.size(), report::most_groups_shown) : 0);
    for (Finding& finding : row.findings) {
      if (std::ranges::any_of(groups, [&](const auto& group) { return group.front() == &finding; })) {
        wanted.emplace_back(finding, analysis);
      }
    }
  }
  return wanted;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> add_surroundings(Analysis& analysis,
                                                                  const std::vector<capture::Input>& inputs,
                                                                  const std::function<bool()>& goes_on) {
  std::vector<Surroundings> wanted = surroundings_wanted(analysis);
  if (wanted.empty() || analysis.result.interrupted) {
    return {};
  }
  if (std::ranges::any_of(inputs, &capture::Input::is_pipe)) {
    analysis.warnings.emplace_back(
        "A pipe cannot be read twice, so the findings have no ladder and no extract. Save it as a file for "
        "those.");
    return {};
  }
  Frames frames = frames_of(inputs, analysis.request, Sorting::as_in_the_files);
  for (bool is_needed = true; is_needed && goes_on();) {
    const Frame* frame = frames.next();
    is_needed = false;
    for (Surroundings& each : wanted) {
      if (frame != nullptr && !each.is_done(frame->seen.origin.frame)) {
        is_needed = true;
        if (frame->frame_class != FrameClass::other) {
          each.see(*frame, frames.record());
        }
      }
    }
  }
  std::vector<std::pair<std::string, std::string>> extracts;
  for (const Surroundings& each : wanted) {
    if (std::string file = each.finish(frames.files().interface_names()); !file.empty()) {
      each.finding().source.extract = fmt::format("{}/{}.pcapng", extracts_folder, extracts.size() + 1);
      extracts.emplace_back(each.finding().source.extract, std::move(file));
    }
  }
  return extracts;
}

}  // namespace mrc::check
