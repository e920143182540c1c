#include "harness/check/frames.hpp"

#include <fmt/format.h>

namespace mrc::check {
namespace {

constexpr std::size_t frames_ahead = 256;

std::vector<std::uint16_t> with_defaults(std::vector<std::uint16_t> ports) {
  ports.insert(ports.end(), {wire::roce_udp_port, wire::default_udp_port});
  return ports;
}

}  // namespace

Frames::Frames(std::vector<capture::Input> inputs, std::vector<std::uint16_t> ports,
               std::optional<wire::Codepoints> codepoints)
    : merger_(std::move(inputs)),
      dissector_(with_defaults(std::move(ports)), codepoints),
      has_profile_(codepoints) {}

const capture::MergedRecord* Frames::next_record() {
  if (ahead_.empty()) {
    return merger_.next();
  }
  current_ = std::move(ahead_.front());
  ahead_.pop_front();
  current_.record.bytes = current_.bytes;
  return &current_.record;
}

void Frames::look_ahead(const capture::MergedRecord& first) {
  for (const capture::MergedRecord* record = &first; record != nullptr;
       record = ahead_.size() < frames_ahead ? merger_.next() : nullptr) {
    dissector_.learn(*record);
    ahead_.push_back({*record, Buffer(record->bytes.begin(), record->bytes.end())});
  }
}

Frame* Frames::next() {
  const capture::MergedRecord* record = census().frames < UINT32_MAX ? next_record() : nullptr;
  if (record == nullptr) {
    return nullptr;
  }
  while (!dissector_.dissect(*record, frame_)) {
    look_ahead(*record);
    record = next_record();
  }
  covered_ = record->covered;
  frame_.seen.origin = {static_cast<FrameNumber>(census().frames), record->file,
                        FrameNumber{record->number_in_file}};
  return &frame_;
}

std::vector<std::string> Frames::errors() const {
  std::vector<std::string> list = merger_.errors();
  if (census().frames == UINT32_MAX) {
    list.push_back(fmt::format("Reading stopped at {} frames, which is the limit.", UINT32_MAX));
  }
  return list;
}

std::vector<std::string> Frames::warnings() const {
  const Census& all = census();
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

std::string describe_others(const Census& census) {
  constexpr std::size_t most_named = 8;
  std::vector<std::pair<capture::Kind, std::uint64_t>> kinds(census.others.begin(), census.others.end());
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

}  // namespace mrc::check
