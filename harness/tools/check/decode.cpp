#include "harness/tools/check/decode.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/report/escape.hpp"
#include "harness/report/json_parts.hpp"
#include "reference/wire/fields.hpp"
#include "reference/wire/text.hpp"

namespace mrc::check {
namespace {

std::string_view icrc_of(const Frame& frame) {
  const monitor::ObservedPacket& seen = frame.seen;
  if (seen.trimmed || seen.cut || frame.frame_class == FrameClass::joined ||
      frame.frame_class == FrameClass::resized || seen.error) {
    return "absent";
  }
  return seen.icrc_valid ? "valid" : "invalid";
}

/// What keeps the frame from being read as it was sent, if anything.
std::string problem_of(const Frame& frame) {
  switch (frame.frame_class) {
    case FrameClass::stub:
      return "cut inside its headers";
    case FrameClass::resized:
      return "its lengths were changed";
    case FrameClass::joined:
      return "several datagrams joined";
    case FrameClass::damaged:
      return "wrong Ethernet FCS";
    default:
      return frame.seen.error ? "malformed: " + to_string(*frame.seen.error) : "";
  }
}

void add_fields(report::Json& json, const Frame& frame) {
  const monitor::ObservedPacket& seen = frame.seen;
  json.update({{"trimmed", seen.trimmed}, {"cut", seen.cut}, {"icrc", icrc_of(frame)}});
  if (const std::string problem = problem_of(frame); !problem.empty()) {
    json["problem"] = problem;
  }
  wire::Packet packet = seen.packet();
  if (seen.error) {
    packet.body = wire::Trimmed{};
  }
  for (const wire::Field& field : fields(packet)) {
    const bool unknown = (!frame.has_ethernet && field.name.starts_with("eth.")) ||
                         (seen.error && (field.name == "udp.length" ||
                                         (field.name.starts_with("bth.") && field.name != "bth.opcode")));
    if (!unknown) {
      std::visit([&](const auto& value) { json[field.name] = value; }, field.value);
    }
  }
}

/// Nothing tells a switch's cut from a capture's here, so both are `cut`.
void add_fields(report::Json& json, const uet::Packet& packet) {
  constexpr std::size_t most_unread = 64;
  json.update({{"trimmed", nullptr},
               {"cut", packet.is_cut},
               {"icrc", "absent"},
               {"protocol", "uet"},
               {"crc", crc_status(packet)},
               {"ip.src", to_string(packet.ip.src)},
               {"ip.dst", to_string(packet.ip.dst)},
               {"ip.dscp", raw(packet.ip.dscp)},
               {"ip.ecn", raw(packet.ip.ecn)}});
  if (packet.entropy) {
    json["entropy"] = *packet.entropy;
  } else {
    json.update({{"udp.sport", packet.udp.sport}, {"udp.dport", packet.udp.dport}});
  }
  uet::Packet::each_header(packet, [&]<class Header>(const Header& header) {
    Header::layout(header, [&]<class At>(std::string_view name, At /*bits*/, auto value) {
      if constexpr (At::width == 64) {
        json[name] = fmt::format("{:#018x}", value);
      } else {
        json[name] = static_cast<std::int64_t>(value);
      }
    });
  });
  const Bytes rest = packet.payload;
  if (packet.headers == uet::Headers::whole && !packet.is_cut) {
    json["payload.length"] = rest.size();
  } else if (packet.headers != uet::Headers::whole && !rest.empty()) {
    json["unread"] = fmt::format("{:02x}", fmt::join(rest.first(std::min(rest.size(), most_unread)), ""));
  }
  if (packet.headers == uet::Headers::partial && !packet.is_cut) {
    json["problem"] = "ends inside its headers";
  }
}

report::Json decoded(const Frame& frame, Instant start, const std::string* file) {
  const monitor::ObservedPacket& seen = frame.seen;
  report::Json json{{"frame", raw(seen.origin.frame)},
                    {"time_s", report::seconds(seen.time - start)},
                    {"interface", seen.interface}};
  if (file != nullptr) {
    json["file"] = *file;
    json["file_frame"] = raw(seen.origin.in_file);
  }
  frame.uet ? add_fields(json, *frame.uet) : add_fields(json, frame);
  return json;
}

}  // namespace

std::string summary_of(const Frame& frame) {
  const monitor::ObservedPacket& seen = frame.seen;
  const wire::Packet& packet = seen.packet();
  const std::string problem = problem_of(frame);
  const bool only_bth = seen.error || frame.frame_class == FrameClass::stub;
  return fmt::format("{}{}{}{}", only_bth ? to_string(packet.bth.opcode) : wire::summarise(packet),
                     icrc_of(frame) == "invalid" ? " BAD-ICRC" : "",
                     seen.cut && problem.empty() ? " (cut)" : "",
                     problem.empty() ? "" : " (" + problem + ")");
}

std::string decode_as_text(const Frame& frame, Instant start) {
  const monitor::ObservedPacket& seen = frame.seen;
  const auto& ip = frame.uet ? frame.uet->ip : seen.packet().ip;
  return fmt::format("{:>7} {:>12.9f} {} > {} {}", raw(seen.origin.frame), report::seconds(seen.time - start),
                     to_string(ip.src), to_string(ip.dst),
                     frame.uet ? "UET " + summarise(*frame.uet) : summary_of(frame));
}

std::string decode_as_json(const Frame& frame, Instant start, const std::string* file) {
  return decoded(frame, start, file)
      .dump(-1, ' ', /*ensure_ascii=*/false, report::Json::error_handler_t::replace);
}

std::vector<std::string> decoded_keys() {
  const std::string file;
  Frame frame{.frame_class = FrameClass::damaged, .has_ethernet = true};
  wire::Packet& packet = frame.seen.parsed.packet;
  packet.ethernet.vlan.emplace();
  packet.outer = {.srh = wire::Srh{}};
  report::Json all = decoded(frame, {}, &file);
  packet.ip.src = *IpAddress::parse("0.0.0.0");
  for (const wire::Body& body :
       {wire::Body(wire::Write{.tseth = wire::Tseth{}, .immdt = wire::ImmDt{}}), wire::Body(wire::Aeth{}),
        wire::Body(wire::Sack{.pr = true}), wire::Body(wire::Neth{}), wire::Body(wire::Peth{}),
        wire::Body(wire::Erth{}), wire::Body(wire::Eeth{})}) {
    packet.body = body;
    all.update(decoded(frame, {}, &file));
  }
  const std::array<std::uint8_t, 1> unread{};
  frame.uet = {.pds = {}, .payload = unread, .headers = uet::Headers::opaque, .entropy = 0};
  all.update(decoded(frame, {}, &file));
  for (const std::string_view name : uet::field_names()) {
    all[name] = nullptr;
  }
  std::vector<std::string> keys;
  for (const auto& [key, value] : all.items()) {
    keys.push_back(key);
  }
  return keys;
}

std::string decode_as_csv(const Frame& frame, Instant start, const std::string* file,
                          const std::vector<std::string>& keys) {
  const report::Json json = decoded(frame, start, file);
  std::vector<std::string> cells;
  for (const std::string& key : keys) {
    const report::Json value = json.value(key, report::Json());
    if (key == "bth.dqp" && !value.is_null()) {
      cells.push_back(wire::to_string(Qpn{value.get<std::uint32_t>()}));
    } else if (value.is_array()) {
      cells.push_back(fmt::to_string(fmt::join(value.get<std::vector<std::string>>(), " ")));
    } else if (value.is_number_float()) {
      cells.push_back(fmt::format("{:.9f}", value.get<double>()));
    } else {
      cells.push_back(value.is_string() ? report::csv_field(value.get<std::string>())
                                        : (value.is_null() ? "" : value.dump()));
    }
  }
  // An empty line would be no row.
  const std::string row = fmt::to_string(fmt::join(cells, ","));
  return row.empty() ? R"("")" : row;
}

}  // namespace mrc::check
