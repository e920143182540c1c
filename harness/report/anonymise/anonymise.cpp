#include "harness/report/anonymise/anonymise.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "harness/config/perf_terms.hpp"
#include "harness/config/shell_word.hpp"
#include "harness/report/anonymise/anonymise_text.hpp"

namespace mrc::site {
namespace {

/// What becomes of the texts under a key. Numbers and truth values stay.
enum class Treatment : std::uint8_t {
  figure,   ///< It should have no text.
  label,    ///< One of the suite's own ids or sentences.
  message,  ///< It may quote addresses, names or other people's words.
  table,    ///< An object whose keys and values are labels.
  digits,
  withhold,
  device,
  member,
  host,
  link,
  port,
  file,
  fleet,
  firmware,
  rerun,
};

/// Any other key is left out.
const std::map<std::string_view, Treatment>& safe_keys() {
  static const auto all = [] {
    using enum Treatment;
    std::map<std::string_view, Treatment> keys;
    const auto add = [&](Treatment treatment, std::initializer_list<std::string_view> names) {
      for (const std::string_view name : names) {
        keys[name] = treatment;
      }
    };
    add(figure, {"acks",
                 "alert",
                 "bad_path_count",
                 "bad_paths",
                 "complete",
                 "connections",
                 "count",
                 "counted_since_earlier_sheet",
                 "cut_by_mirror",
                 "cut_in_headers",
                 "damaged",
                 "devices",
                 "differences",
                 "duration_s",
                 "ecn_marks",
                 "elapsed_s",
                 "errors",
                 "evs",
                 "exit_code",
                 "fewest_writes",
                 "file_frame",
                 "filled_checksums",
                 "findings",
                 "first_rqmsn",
                 "flaps",
                 "frame",
                 "frames",
                 "frames_harmed",
                 "goodput_gbps",
                 "index",
                 "interrupted",
                 "joined",
                 "lost",
                 "malformed_srhs",
                 "marked_sacks",
                 "max",
                 "mean",
                 "min",
                 "mirror_duplicates",
                 "missing",
                 "most_writes",
                 "mrc_frames",
                 "nacks",
                 "naks",
                 "nodes",
                 "pairs",
                 "passive_rules",
                 "paths",
                 "payload_bytes",
                 "peak_memory_bytes",
                 "plane",
                 "planes",
                 "ports",
                 "probes",
                 "reordering_depth",
                 "repeats",
                 "requestor_qpn",
                 "resized",
                 "responder_qpn",
                 "retransmissions",
                 "rewritten",
                 "rig_checks",
                 "rtt_us",
                 "runs",
                 "failures",
                 "sacks",
                 "samples",
                 "scenarios",
                 "sent",
                 "shard",
                 "shards",
                 "sheets",
                 "signals",
                 "snapped",
                 "suspects",
                 "trimmed",
                 "trims",
                 "up",
                 "value",
                 "wall_s",
                 "scale_us",
                 "warning",
                 "writes"});
    add(figure, {"bits", "corrected_bits", "fec", "from_s", "goes_on", "left_after_s", "limits",
                 "retired_connections", "selected_frames", "share", "uncorrectable_blocks", "until_s"});
    add(figure, {"data_moved", "flow_label", "nearby", "place", "reverse", "time_s", "udp_port"});
    add(figure, {"ack_timeout",   "bridged",     "bytes_checked", "fault_s",  "least",
                 "messages",      "missed_rows", "most",          "mpr",      "partial",
                 "pmtu",          "rows",        "sender_gbps",   "settings", "simulated",
                 "start_skew_us", "tests",       "thresholds",    "timeline", "where"});
    for (const config::PerfMeasure& measure : config::perf_measures) {
      keys[measure.name] = figure;
    }
    for (const config::PerfKey& key : config::perf_keys) {
      keys[key.name] = key.is_text ? label : figure;
    }
    add(label, {"measure",
                "capture",
                "case",
                "cases",
                "cause",
                "colour",
                "encapsulations",
                "environment",
                "fabric",
                "id",
                "join",
                "kind",
                "lacks",
                "leaves_out",
                "level",
                "name",
                "notice",
                "occasion",
                "open_points",
                "options",
                "outlook",
                "overall",
                "partial_verdict",
                "point",
                "policy",
                "requirement",
                "requirements",
                "role",
                "rule",
                "schema",
                "section",
                "sequence",
                "side",
                "state",
                "statement",
                "status",
                "summary",
                "test",
                "vantage",
                "verdict",
                "when"});
    add(message, {"at",
                  "by",
                  "device",
                  "effect",
                  "ev",
                  "evidence",
                  "expected",
                  "filter",
                  "frame_summary",
                  "headline",
                  "message",
                  "note",
                  "notes",
                  "observed",
                  "reason",
                  "simulated_topology",
                  "srv6",
                  "subject",
                  "topology",
                  "warnings"});
    add(table, {"capabilities", "captures", "other_frames", "readings", "states"});
    add(digits, {"seed", "started", "suite_version", "time"});
    add(withhold, {"counters", "error", "hosts", "known_deviation", "mend", "waiver"});
    add(device, {"profile"});
    add(member, {"from", "planned", "requestor", "responder", "to"});
    add(host, {"node", "peer"});
    add(link, {"links"});
    add(port, {"interface"});
    add(file, {"file", "files"});
    add(fleet, {"fleet"});
    add(firmware, {"firmware"});
    add(rerun, {"rerun"});
    return keys;
  }();
  return all;
}

bool is_provenance(std::string_view key, const Json& value) {
  return key == "schema" || key == "seed" || key == "started" || key == "suite_version" ||
         (key == "hosts" && value.is_array());
}

class Filter {
 public:
  Filter(const Stored& document, StandIns& stand_ins) : document_(document), stand_ins_(stand_ins) {}

  /// `parent` is the key of `object`, and `owner` the object that has that key.
  // NOLINTNEXTLINE(misc-no-recursion): a document is at most 16 deep.
  Json of_object(const Json& object, std::string_view parent, const Json& owner) {
    pair_ = parent == "pairs" ? &object : pair_;
    Json out = Json::object();
    for (const auto& [key, value] : object.items()) {
      if (key == "name" && (parent == "device" || parent == "devices")) {
        const std::string profile = parent == "device" ? text(owner, "profile") : "";
        out[key] = parent == "devices"
                       ? stand_ins_.member(value)
                       : stand_ins_.device(profile.empty() ? value.get<std::string>() : profile);
      } else if (is_simulation(document_.kind) && safe_label(key) == key && !is_provenance(key, value)) {
        // A simulation has no secret but in the names and values that its user chose.
        out[key] = of_value(value, Treatment::message, key, object);
      } else if (const auto found = safe_keys().find(key); found != safe_keys().end()) {
        // An error quotes an agent, a hook or the system, and so does a check of the rig.
        const bool quotes = found->second == Treatment::message &&
                            (parent == "rig_checks" || (key == "warnings" && document_.kind == Kind::perf) ||
                             object.value("verdict", Json()) == "ERROR");
        out[key] = of_value(value, quotes ? Treatment::withhold : found->second, key, object);
      }
    }
    return out;
  }

 private:
  // NOLINTNEXTLINE(misc-no-recursion)
  Json of_value(const Json& value, Treatment treatment, std::string_view key, const Json& owner) {
    if (treatment == Treatment::withhold && !value.is_null()) {
      return value.is_array() ? Json::array() : Json(withheld);
    }
    if (value.is_string()) {
      return of_text(value.get_ref<const std::string&>(), treatment, owner);
    }
    if (value.is_object() && treatment != Treatment::table) {
      return of_object(value, key, owner);
    }
    Json out = value.is_object() ? Json::object() : value.is_array() ? Json::array() : value;
    for (auto each = value.begin(); value.is_structured() && each != value.end(); ++each) {
      if (value.is_array()) {
        out.push_back(of_value(*each, treatment, key, owner));
      } else if (safe_label(each.key()) == each.key()) {
        out[each.key()] = of_value(*each, treatment, key, owner);
      }
    }
    return out;
  }

  std::string of_link(const std::string& link) {
    std::string out;
    for (std::size_t at = 0; at <= link.size();) {
      const std::string part = link.substr(at, link.find('/', at) - at);
      out +=
          (at == 0 ? "" : "/") +
          (part.starts_with("plane") && safe_label(part) == part ? part : stand_ins_.numbered("host", part));
      at += part.size() + 1;
    }
    return out;
  }

  /// The options of `command` without which a check may not find the same. Those that only select frames are
  /// left out, since a time in the whole capture would miss the frames of an extract.
  std::string claims_on_capture(const std::string& command) {
    const Json& capture = document_.json.at("capture");
    std::string options = text(document_.json, "profile").empty() ? "" : " --dut PROFILE";
    for (const char* key : {"vantage", "at", "device"}) {
      if (const std::string value = text(capture, key); !value.empty() && value != "path") {
        options += fmt::format(" --{} {}", key, safe_message(value, stand_ins_));
      }
    }
    std::istringstream words(command);
    for (std::string before, word; words >> word; before = word) {
      if (before == "--port" && word.find_first_not_of("0123456789abcdefxABCDEFX") == std::string::npos) {
        options += " --port " + word;
      }
    }
    return options + (capture.value("complete", false) ? " --complete" : "");
  }

  /// The command without its program's path, its files or its names.
  std::string rerun_of(const Json& object) {
    const std::string seed = of_text(text(document_.json, "seed"), Treatment::digits, object);
    const std::string id = safe_label(text(object, object.contains("case") ? "case" : "id"));
    if (text(document_.json, "environment") == "capture") {
      return "mrc check FILE" + claims_on_capture(text(object, "rerun"));
    }
    if (id == "replay") {
      return "mrc replay --rewrite FILE --dut PROFILE --seed " + seed;
    }
    if (pair_ != nullptr) {
      return config::shell_line(
          {"mrc", "interop", "--lab", "LAB", "--requestor", stand_ins_.member(text(*pair_, "requestor")),
           "--responder", stand_ins_.member(text(*pair_, "responder")), "--filter", id, "--seed", seed});
    }
    return fmt::format("mrc {} --filter {} --seed {}",
                       document_.kind == Kind::perf ? "perf --lab LAB" : "run --dut PROFILE", id, seed);
  }

  std::string of_text(const std::string& value, Treatment treatment, const Json& object) {
    switch (treatment) {
      case Treatment::label:
      case Treatment::table:
        return safe_label(value);
      case Treatment::message:
        return safe_message(value, stand_ins_, text(object, "message"));
      case Treatment::digits:
        return value.size() <= 24 && value.find_first_not_of("0123456789.:-TZ") == std::string::npos
                   ? value
                   : std::string(withheld);
      case Treatment::device:
        return stand_ins_.device(value);
      case Treatment::member:
        if (document_.kind == Kind::run) {
          return safe_message(value, stand_ins_);
        }
        return document_.kind == Kind::health ? stand_ins_.numbered("host", value) : stand_ins_.member(value);
      case Treatment::host:
        return stand_ins_.numbered("host", value);
      case Treatment::link:
        return of_link(value);
      case Treatment::port:
        return stand_ins_.numbered("port", value);
      case Treatment::file:
        return stand_ins_.numbered("capture", value);
      case Treatment::fleet:
        return stand_ins_.numbered("fleet", value);
      case Treatment::firmware:
        return stand_ins_.numbered("version", value);
      case Treatment::rerun:
        return rerun_of(object);
      default:
        return std::string(withheld);
    }
  }

  const Stored& document_;
  StandIns& stand_ins_;
  const Json* pair_ = nullptr;  ///< The one that is being filtered.
};

std::set<std::string> devices_in(const std::vector<Stored>& documents) {
  std::set<std::string> names;
  for (const Stored& document : documents) {
    document.reading([&] {
      names.insert(text(document.json, "profile"));
      for (const Json& member : items(document.json, "devices")) {
        names.insert({text(member, "name"), text(member, "profile")});
      }
      for (const Json& sheet : items(document.json, "sheets")) {
        names.insert(text(items(sheet, "device"), "name"));
      }
    });
  }
  names.erase("");
  return names;
}

}  // namespace

Anonymiser::Anonymiser(const std::vector<Stored>& documents, const Options& options) {
  const std::set<std::string> devices = devices_in(documents);
  for (const auto& [name, chosen] : options.device_names) {
    if (!devices.contains(name)) {
      throw config::InputError(fmt::format("--name {} is no device of these results, which have: {}", name,
                                           fmt::join(devices, ", ")));
    }
    stand_ins_.name_device(name, chosen);
  }
  for (const Stored& document : documents) {
    document.reading([&] {
      for (const Json& host : items(document.json, "hosts")) {
        stand_ins_.numbered("host", host);
      }
      for (const Json& member : items(document.json, "devices")) {
        stand_ins_.add_member(text(member, "name"), text(member, "profile"));
      }
    });
  }
  for (const std::string& name : options.hidden) {
    stand_ins_.numbered("host", name);
  }
  // A name that is learnt from one key is replaced in the messages before it too.
  for (Stored document : documents) {
    apply(document);
  }
}

void Anonymiser::apply(Stored& document) {
  document.json =
      document.reading([&] { return Filter(document, stand_ins_).of_object(document.json, "", {}); });
}

void Anonymiser::apply(capture::Annotated& file) {
  for (capture::AnnotatedFrame& frame : file.frames) {
    FrameAnonymiser::Frame safe = frames_.apply(
        {frame.bytes, frame.length, frame.time, std::exchange(frame.link, capture::LinkType::ethernet)});
    frame.bytes = std::move(safe.bytes);
    frame.length = safe.length;
    frame.comment =
        frame.comment.find("ERROR") != std::string::npos ? "" : safe_message(frame.comment, stand_ins_);
  }
  for (std::string& name : file.interfaces) {
    name = name.starts_with("plane") && safe_label(name) == name ? name : stand_ins_.numbered("port", name);
  }
  file.comment.clear();
}

void Anonymiser::apply(capture::Merger& files, const std::function<void(std::string_view)>& write) {
  capture::PcapngWriter writer("");
  std::uint32_t interfaces = 0;
  while (const capture::MergedRecord* record = files.next()) {
    for (; interfaces <= record->interface; ++interfaces) {
      writer.add_interface("");
    }
    const FrameAnonymiser::Frame safe = frames_.apply(*record);
    writer.add(record->time, capture::PcapngWriter::Interface{record->interface},
               capture::PcapngWriter::Direction::unknown, safe.bytes, {}, safe.length);
    write(writer.take_bytes());
  }
  write(writer.take_bytes());
  if (!files.errors().empty()) {
    throw capture::Unreadable(files.errors().front());
  }
}

}  // namespace mrc::site
