// A result to and from JSON, and what all stored JSON has in common.
#pragma once

#include <nlohmann/json.hpp>

#include "conformance/result/result.hpp"
#include "conformance/tester/agent.hpp"
#include "harness/report/units.hpp"

namespace mrc::report {

using Json = nlohmann::ordered_json;

/// A stored count. Json's own conversion wraps, and is undefined for a large fraction.
template <std::unsigned_integral Whole = std::uint32_t>
Whole whole(const Json& value) {
  if (!value.is_number_integer() || value < 0 ||
      value.get<std::uint64_t>() > std::numeric_limits<Whole>::max()) {
    throw Json::other_error::create(501, value.dump() + " is no whole number within range", &value);
  }
  return value.get<Whole>();
}

/// Likewise, this throws unless it is the name of a verdict.
Verdict verdict_named(const Json& word);

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json or_null(std::string_view text) {
  return text.empty() ? Json() : Json(text);
}

Json list(const auto& elements, auto convert) {
  Json array = Json::array();
  for (const auto& element : elements) {
    array.push_back(convert(element));
  }
  return array;
}

/// Both are empty if the device was never identified.
std::optional<Result::Device> device_of(const tester::DeviceInfo& device);
Json device_entry(const tester::DeviceInfo& device);

/// report.json. Reading throws the JSON library's exceptions, and leaves out keys that it does not know.
Json to_json(const Result& result);
Result result_in(const Json& json);

inline Json shard_entry(const std::optional<Shard>& shard) {
  return shard ? Json{{"index", shard->index}, {"count", shard->count}} : Json();
}

/// Users' text need not be UTF-8.
inline std::string to_text(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

}  // namespace mrc::report
