#include "harness/io/frames/frames.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace mrc::frames {
namespace {

constexpr std::size_t frames_ahead = 1024;

std::vector<std::uint16_t> with_defaults(std::vector<std::uint16_t> ports) {
  ports.insert(ports.end(), {wire::roce_udp_port, wire::default_udp_port});
  return ports;
}

}  // namespace

Frames::Frames(std::vector<capture::Input> inputs, std::vector<std::uint16_t> ports,
               std::optional<wire::Codepoints> codepoints, Purpose purpose, Sorting sorting)
    : merger_(std::move(inputs)),
      classifier_(with_defaults(std::move(ports)), codepoints, purpose),
      has_profile_(codepoints) {
  if (sorting == Sorting::by_time) {
    sorter_.emplace();
  }
}

const capture::MergedRecord* Frames::read() {
  if (!sorter_) {
    return merger_.next();
  }
  while (!sorter_->is_ready()) {
    const capture::MergedRecord* record = merger_.next();
    if (record == nullptr) {
      break;
    }
    order_.add(*record);
    sorter_->push(*record);
  }
  if (sorter_->empty()) {
    return nullptr;
  }
  sorted_ = sorter_->pop();
  return &sorted_.record;
}

void Frames::look_ahead() {
  while (ahead_.size() < frames_ahead) {
    const capture::MergedRecord* record = read();
    if (record == nullptr) {
      return;
    }
    classifier_.learn(*record);
    ahead_.emplace_back(*record);
  }
}

bool Frames::next(Frame& frame) {
  using enum FrameClassifier::Context;
  if (counts().frames == UINT32_MAX) {
    return false;
  }
  const capture::MergedRecord* record = &current_.record;
  FrameClassifier::Context context = unlearnt;
  if (ahead_.empty()) {
    record = sorter_ ? read() : merger_.next();
  } else {
    context = ahead_.size() > frames_ahead / 2 ? learnt_with_later_frames : learnt;
    current_ = std::move(ahead_.front());
    ahead_.pop_front();
  }
  if (record == nullptr) {
    return false;
  }
  if (!classifier_.dissect(*record, context, frame)) {
    current_ = capture::KeptRecord(*record);
    record = &current_.record;
    look_ahead();
    classifier_.dissect(*record, learnt_with_later_frames, frame);
  }
  record_ = record;
  frame.seen.excerpt.reset();
  frame.seen.origin = {static_cast<FrameNumber>(record->number), record->file,
                       FrameNumber{record->number_in_file}};
  return true;
}

std::vector<std::string> Frames::errors() const {
  std::vector<std::string> list = merger_.errors();
  if (counts().frames == UINT32_MAX) {
    list.push_back(fmt::format("Reading stopped at {} frames, which is the limit.", UINT32_MAX));
  }
  return list;
}

std::vector<std::string> Frames::warnings() const {
  const FrameCounts& all = counts();
  std::vector<std::string> list = merger_.warnings();
  const auto add = [&](std::uint64_t count, std::string_view text) {
    if (count > 0) {
      list.push_back(fmt::format("{} frame{} {}.", count, count == 1 ? " was" : "s were", text));
    }
  };
  add(merger_.dropped(), "lost by the capturing host, by the file's own count");
  add(all.snapped, "cut by the snap length, so the iCRC is not checked there");
  add(all.cut_by_mirror, has_profile_ ? "cut by a mirror, so the iCRC is not checked there"
                                      : "cut by a mirror, so the iCRC is not checked there. With --dut, a "
                                        "trim among them is known for sure");
  add(all.stubs, "cut inside the MRC headers and not judged; capture at least 256 bytes of each");
  add(all.joined,
      "joined from several datagrams and not judged; turn receive offloads off: ethtool -K IF gro off lro "
      "off");
  add(all.resized,
      "cut and then given new lengths by a tool, and not judged; use the capture as it was taken");
  add(all.rewritten,
      all.rewritten_port
          ? fmt::format(
                "changed by the capture system, it seems: all have the UDP source port {}, and none has a "
                "right iCRC. The iCRC and the entropy are not judged there",
                *all.rewritten_port)
          : "changed by the capture system, it seems: the wrong iCRCs are those that new addresses, ports or "
            "lengths would cause. The iCRC is not judged there");
  add(all.filled_checksums,
      "given a UDP checksum by the capture system, it seems: neither host has a whole frame without one");
  add(all.malformed_srhs,
      "read in spite of a malformed SRH, whose Last Entry, Segments Left and length do not agree (RFC 8754)");
  for (const auto& [kind, count] : all.unread) {
    add(count, fmt::format("not read, but seem{} to hold MRC: {}", count == 1 ? "s" : "", to_string(kind)));
  }
  if (const std::optional<Duration> offset = order_.clock_offset()) {
    list.push_back(
        fmt::format("The two directions seem to be stamped by two clocks, {:.6f} s apart. Capture both "
                    "with one clock: tcpdump -j host.",
                    std::chrono::duration<double>(*offset).count()));
  } else {
    add(order_.late_frames(), fmt::format("out of the order of time. Up to {} ms, that is read as if sorted; "
                                          "reordercap sorts a file wholly",
                                          capture::Sorter::reach.count() / 1'000'000));
  }
  add(all.damaged, "damaged on the way, by the Ethernet FCS, and not judged");
  add(all.unmarked_trims,
      "trimmed without a trimmed DSCP of the profile; check the profile, or see open point A14");
  for (const auto& [kind, count] : all.others) {
    if (kind == capture::too_deep) {
      add(count,
          fmt::format("nested beyond the limit of {} tags or tunnels, and not read", capture::max_tunnels));
    } else if (kind == capture::cut_in_headers) {
      add(count, "cut before the BTH, if any; capture at least 256 bytes of each");
    } else if (kind.name == capture::unknown_link) {
      add(count, "not read, because of the interface: " +
                     describe_unknown(capture::LinkType{kind.number.value_or(0)}));
    }
  }
  if (all.other_port) {
    list.push_back(
        fmt::format("UDP port {0} has MRC packets too. Add --port {0} to read them.", *all.other_port));
  }
  return list;
}

std::string describe_others(const FrameCounts& counts) {
  constexpr std::size_t most_named = 8;
  std::vector<std::pair<capture::Kind, std::uint64_t>> kinds(counts.others.begin(), counts.others.end());
  std::stable_sort(kinds.begin(), kinds.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  std::vector<std::string> parts;
  for (const auto& [kind, count] : kinds) {
    parts.push_back(parts.size() < most_named ? fmt::format("{} {}", count, to_string(kind)) : "and more");
    if (parts.size() > most_named) {
      break;
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace mrc::frames
