#include "harness/report/site/frames.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/report/frames_around.hpp"
#include "reference/wire/fields.hpp"
#include "reference/wire/ip.hpp"
#include "reference/wire/text.hpp"

namespace mrc::site {
namespace {

struct ReadFrame {
  Buffer bytes;  ///< With zeros for what the capture lacks. `packet` points into it.
  std::optional<wire::Packet> packet;
  std::string summary;
};

enum class Summary : bool { without, with };

/// A report does not have the DSCPs, so a trim is known by its UDP length.
ReadFrame read_frame(const capture::AnnotatedFrame& frame, Summary summary) {
  ReadFrame read{frame.bytes, std::nullopt, "other traffic: " + counted(frame.length, "byte")};
  Buffer& bytes = read.bytes;
  bytes.resize(std::min<std::size_t>(frame.length, capture::max_frame_size));
  const auto head = wire::parse_envelope(bytes);
  if (!head || head->offsets.bth >= bytes.size() || !is_mrc(wire::Opcode{bytes[head->offsets.bth]})) {
    return read;
  }
  const std::size_t udp = head->offsets.bth - wire::udp_header_size;
  const wire::Opcode opcode{bytes[head->offsets.bth]};
  const bool is_cut = is_write(opcode) && udp + wire::udp::Length::load(&bytes[udp]) > bytes.size();
  const Dscp mark = is_cut ? head->envelope.ip.dscp : Dscp{0xFF};
  if (const auto parsed = wire::parse(bytes, {.trimmed = mark, .trimmed_lasthop = mark})) {
    read.packet = parsed->packet;
    if (summary == Summary::with) {
      read.summary = bytes.size() == frame.bytes.size() ? summarise(*parsed) : summarise(parsed->packet);
    }
  } else {
    read.summary = fmt::format("{}, malformed: {}", to_string(opcode), to_string(parsed.error()));
  }
  return read;
}

/// Each as "name=value". With no `wanted`, all.
std::string fields_text(const ReadFrame& frame, const std::vector<std::string_view>* wanted) {
  std::string line;
  for (const wire::Field& field : frame.packet ? fields(*frame.packet) : std::vector<wire::Field>()) {
    if (wanted == nullptr || std::ranges::count(*wanted, field.name) != 0) {
      line += std::visit([&](const auto& value) { return fmt::format(" {}={}", field.name, value); },
                         field.value);
    }
  }
  return line;
}

}  // namespace

Document frames_of(const capture::Annotated& file, const Evidence& evidence) {
  if (evidence.ladder || file.frames.empty()) {
    return evidence.ladder ? Document() << *evidence.ladder : Document();
  }
  // Only their headers are kept, since a capture may be cut from a large transfer.
  std::vector<std::optional<wire::Packet>> headers(file.frames.size());
  std::vector<const wire::Packet*> packets(headers.size());
  for (std::size_t i = 0; i < headers.size(); ++i) {
    headers[i] = read_frame(file.frames[i], Summary::without).packet;
    packets[i] = headers[i] ? &*headers[i] : nullptr;
  }
  std::vector<std::size_t> marked;
  for (const std::uint32_t number : evidence.frames) {
    if (number >= 1 && number <= packets.size() && std::ranges::count(marked, number - 1) == 0) {
      marked.push_back(number - 1);
    }
  }

  Ladder ladder{evidence.left, evidence.right};
  Facts in_full;
  std::size_t latest = 0;
  for (const std::size_t index :
       frames_around(packets, marked.empty() ? std::vector{packets.size() - 1} : marked)) {
    const capture::AnnotatedFrame& one = file.frames[index];
    const ReadFrame frame = read_frame(one, Summary::with);
    const bool is_marked = std::ranges::count(marked, index) != 0;
    const std::string place =
        file.interfaces.size() > 1 ? fmt::format(" [{}]", file.interfaces.at(one.interface)) : "";
    ladder.skip(std::exchange(latest, index + 1), index + 1);
    ladder.rungs.push_back(
        {fmt::format("#{} {:.4f}\u00a0ms", index + 1,
                     std::chrono::duration<double, std::milli>(one.time - file.frames.front().time).count()),
         (one.direction == capture::PcapngWriter::Direction::inbound) == evidence.is_taken_on_the_left,
         frame.summary + fields_text(frame, &evidence.fields) + place, one.comment, is_marked});
    if (is_marked && frame.packet) {
      in_full.emplace_back(fmt::format("Frame {}", index + 1), code(fields_text(frame, nullptr)));
    }
  }
  ladder.skip(latest, file.frames.size() + 1);
  Document out = Document() << ladder;
  return in_full.empty() ? out : out.add({Group::Kind::folded, "Every header field"}, Document() << in_full);
}

}  // namespace mrc::site
