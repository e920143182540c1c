// report.json. Its keys are public (docs/reports.md), and each is listed once, for writing and for reading.
#include <fmt/format.h>

#include <cmath>

#include "harness/report/json_parts.hpp"
#include "reference/wire/readings.hpp"

namespace mrc::report {
namespace {

/// A text that is stored as null if it is empty.
template <class String>
struct Nullable {
  String& text;
};
template <class String>
Nullable(String&) -> Nullable<String>;

template <class T, class Wanted>
concept Is = std::same_as<std::remove_const_t<T>, Wanted>;

void each_key(Is<Shard> auto& shard, auto visit) {
  visit("index", shard.index, "count", shard.count);
}

void each_key(Is<Result::Device> auto& device, auto visit) {
  visit("name", device.name, "firmware", device.firmware, "kind", device.kind, "capabilities",
        device.capabilities, "lacks", device.lacks);
}

void each_key(Is<Result::RigCheck> auto& check, auto visit) {
  visit("id", check.id, "subject", Nullable{check.subject}, "status", check.status, "message", check.message,
        "mend", Nullable{check.mend});
}

void each_key(Is<Source::Place> auto& place, auto visit) {
  visit("time_s", place.time_s, "from", place.from, "to", place.to, "interface", Nullable{place.interface},
        "udp_port", place.udp_port, "flow_label", place.flow_label, "srv6", Nullable{place.srv6});
}

void each_key(Is<NearbyEvent> auto& event, auto visit) {
  double time_s = seconds(event.time);
  bool is_reverse = event.kind == NearbyEvent::Kind::from_device;
  visit("frame", event.number, "time_s", time_s, "reverse", is_reverse, "frame_summary", event.summary);
  if constexpr (!std::is_const_v<std::remove_reference_t<decltype(event)>>) {
    constexpr double most_s = 4e9;
    event.time = Duration(std::llround(std::clamp(time_s, -most_s, most_s) * 1e9));
    event.kind = is_reverse ? NearbyEvent::Kind::from_device : NearbyEvent::Kind::from_tester;
  }
}

/// `what` and the requirement are not stored as they are.
void each_key(Is<Finding> auto& finding, auto visit) {
  auto& source = finding.source;
  visit("case", Nullable{source.case_id}, "verdict", finding.verdict, "expected",
        Nullable{finding.claim.expected}, "observed", Nullable{finding.claim.observed}, "frame",
        finding.claim.frame, "frame_summary", Nullable{source.frame_summary}, "repeats", finding.repeats,
        "rerun", source.rerun);
  if (visit.is_of_a_capture) {
    visit("rule", source.rule, "by", Nullable{source.by}, "file", Nullable{source.file}, "file_frame",
          source.file_frame, "options", Nullable{source.options}, "place", source.place, "capture",
          Nullable{source.extract}, "nearby", source.nearby);
  } else {
    visit("waiver", Nullable{source.waiver});
  }
}

void each_key(Is<Result::Case> auto& one, auto visit) {
  visit("id", one.id, "verdict", one.verdict, "summary", one.summary, "requirements", one.requirements,
        "leaves_out", Nullable{one.leaves_out}, "frames", one.frames, "capture", Nullable{one.capture},
        "elapsed_s", one.elapsed_s, "rerun", one.rerun, "sequence", Nullable{one.sequence}, "notes",
        one.notes, "counters", Nullable{one.counters}, "waiver", Nullable{one.waiver}, "runs", one.runs,
        "failures", one.failures, "script", Nullable{one.script}, "transcript", Nullable{one.transcript},
        "findings", one.findings);
}

void each_key(Is<Result::Row> auto& row, auto visit) {
  visit("id", row.id, "level", row.level, "verdict", row.verdict, "section", row.section, "role", row.role,
        "when", Nullable{row.when}, "statement", row.statement);
  if (!visit.is_of_a_capture) {
    visit("partial_verdict", row.partial_verdict, "waiver", Nullable{row.waiver});
  }
  visit("cases", row.cases, "note", Nullable{row.note}, "known_deviation", Nullable{row.known_deviation},
        "findings", row.findings);
}

void each_key(Is<Result> auto& result, auto visit) {
  visit("suite_version", result.suite_version, "profile", Nullable{result.profile}, "device", result.device,
        "seed", Nullable{result.seed}, "filter", result.filter, "shard", result.shard, "hosts", result.hosts,
        "started", result.started, "wall_s", result.wall_s, "scale_us", result.scale_us, "complete",
        result.complete, "interrupted", result.interrupted, "error", Nullable{result.error}, "exit_code",
        result.exit_code, "headline", result.headline, "rig_checks", result.rig_checks, "encapsulations",
        result.encapsulations, "first_rqmsn", result.first_rqmsn, "cases", result.cases, "requirements",
        result.requirements);
}

template <class T>
concept Optional = requires(T value) { value.has_value(); };
template <class T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;

struct Writer {
  Json& object;
  bool is_of_a_capture;

  void operator()(const char* key, const auto& value, const auto&... rest) const {
    object[key] = write(value);
    if constexpr (sizeof...(rest) > 0) {
      (*this)(rest...);
    }
  }

  template <class T>
  Json write(const T& value) const {
    if constexpr (std::same_as<T, Nullable<const std::string>>) {
      return or_null(value.text);
    } else if constexpr (std::same_as<T, Verdict>) {
      return name(value);
    } else if constexpr (Optional<T>) {
      return value ? write(*value) : Json();
    } else if constexpr (List<T>) {
      return list(value, [&](const auto& each) { return write(each); });
    } else if constexpr (std::is_class_v<T> && !std::same_as<T, std::string>) {
      Json inner = Json::object();
      if constexpr (std::same_as<T, Finding>) {
        inner = {{"requirement", or_null(value.requirement ? value.requirement->id : "")},
                 {"message", value.message()}};
      }
      each_key(value, Writer{inner, is_of_a_capture});
      return inner;
    } else {
      return value;
    }
  }
};

/// A key that is absent keeps its default, but for those without which a failure could go unseen.
struct Reader {
  const Json& object;
  bool is_of_a_capture;

  void operator()(std::string_view key, auto&& value, auto&&... rest) const {
    if (key == "verdict" || key == "findings" || (object.contains(key) && !object.at(key).is_null())) {
      read(object.at(key), value);
    }
    if constexpr (sizeof...(rest) > 0) {
      (*this)(rest...);
    }
  }

  template <class T>
  void read(const Json& json, T& value) const {
    if constexpr (std::same_as<T, Nullable<std::string>>) {
      json.get_to(value.text);
    } else if constexpr (std::same_as<T, Verdict>) {
      value = verdict_named(json);
    } else if constexpr (std::same_as<T, ExitCode>) {
      value = static_cast<ExitCode>(std::min(whole(json), 3U));
    } else if constexpr (Optional<T>) {
      read(json, value.emplace(typename T::value_type{}));
    } else if constexpr (List<T>) {
      for (const Json& each : json.get_ref<const Json::array_t&>()) {
        read(each, value.emplace_back());
      }
    } else if constexpr (std::is_class_v<T> && !std::same_as<T, std::string>) {
      each_key(value, Reader{json, is_of_a_capture});
      if constexpr (std::same_as<T, Finding>) {
        const Json id = json.value("requirement", Json());
        value.requirement =
            RequirementId::find(id.is_null() ? "" : id.get<std::string>()).value_or(RequirementId());
        const std::string message = json.at("message");
        const std::string tail = value.message();
        value.claim.expected = message.ends_with(tail) ? value.claim.expected : "";
        value.claim.what = message.substr(0, message.size() - (message.ends_with(tail) ? tail.size() : 0));
      }
    } else if constexpr (std::same_as<T, std::uint16_t>) {
      value = whole<T>(json);
    } else if constexpr (std::is_enum_v<T> || (std::unsigned_integral<T> && !std::same_as<T, bool>)) {
      value = T{whole(json)};
    } else {
      json.get_to(value);
    }
  }
};

}  // namespace

Verdict verdict_named(const Json& word) {
  if (const std::optional<Verdict> verdict = named<Verdict>(word.get<std::string>())) {
    return *verdict;
  }
  throw Json::other_error::create(501, word.dump() + " is no verdict", &word);
}

std::optional<Result::Device> device_of(const tester::DeviceInfo& device) {
  Result::Device entry{device.name,
                       device.firmware,
                       std::string(name(device.kind)),
                       {},
                       {device.lacks.begin(), device.lacks.end()}};
  for (const tester::Capability capability : device.capabilities) {
    entry.capabilities.emplace_back(name(capability));
  }
  return device.name.empty() ? std::nullopt : std::optional(entry);
}

Json device_entry(const tester::DeviceInfo& device) {
  Json unused;
  return Writer{unused, false}.write(device_of(device));
}

Json to_json(const Result& result) {
  Json json{{"schema", "mrc-report/1"},
            {"environment", name(result.environment)},
            {"policy", format_policy},
            {"readings", Json::object()}};
  for (const auto& [point, names] : result.readings) {
    json["readings"][fmt::format("A{}", point)] = names;
  }
  each_key(result, Writer{json, result.environment == Environment::capture});
  if (result.environment != Environment::live && !result.scale_us) {
    json["rig_checks"].clear();
  }
  return json;
}

Result result_in(const Json& json) {
  Result result;
  result.environment =
      named<Environment>(json.at("environment").get<std::string>()).value_or(Environment::virtual_time);
  each_key(result, Reader{json, result.environment == Environment::capture});
  for (int point = 1; point <= last_open_point; ++point) {
    if (const Json::json_pointer path(fmt::format("/readings/A{}", point)); json.contains(path)) {
      json.at(path).get_to(result.readings[point]);
    }
  }
  return result;
}

}  // namespace mrc::report
