#include "harness/io/agent/protocol.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "harness/io/agent/members.hpp"

namespace mrc::agent {
namespace {

using Json = nlohmann::ordered_json;
using EvValue = decltype(Ev::value);

template <class T, template <class...> class Template>
constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
constexpr bool is_a<Template<Arguments...>, Template> = true;

/// By hand, since memory goes this way by the megabyte.
std::string to_hex(Bytes bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const std::uint8_t byte : bytes) {
    text += {digits[byte >> 4U], digits[byte & 0xFU]};
  }
  return text;
}

template <class T>
Json as_json(const T& value) {
  if constexpr (std::is_same_v<T, std::uint64_t>) {
    return fmt::format("{:#x}", value);
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, double>) {
    return value;
  } else if constexpr (std::is_same_v<T, IpAddress>) {
    return to_string(value);
  } else if constexpr (std::is_same_v<T, Duration>) {
    return value.count();
  } else if constexpr (std::is_same_v<T, Buffer> || std::is_same_v<T, EvValue>) {
    return to_hex(value);
  } else if constexpr (Named<T>) {
    return name(value);
  } else if constexpr (std::is_scalar_v<T> || std::is_same_v<T, Psn>) {
    return raw(value);
  } else if constexpr (is_a<T, std::optional>) {
    return value ? as_json(*value) : Json();
  } else if constexpr (is_a<T, std::vector>) {
    Json list = Json::array();
    for (const auto& element : value) {
      list.push_back(as_json(element));
    }
    return list;
  } else {
    Json object = Json::object();
    members(value, [&]<class Member>(const char* key, const Member& member, bool sparse = false) {
      if constexpr (std::is_scalar_v<Member>) {
        if (sparse && member == Member{}) {
          return;
        }
      } else if constexpr (is_a<Member, std::vector>) {
        if (sparse && member.empty()) {
          return;
        }
      }
      if (Json written = as_json(member); !written.is_null()) {
        object[key] = std::move(written);
      }
    });
    return object;
  }
}

std::string dump(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

std::string excerpt(const Json& json) {
  constexpr std::size_t longest = 100;
  const std::string text = dump(json);
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

void expect(bool holds, std::string_view key, std::string_view kind, const Json& found) {
  if (!holds) {
    throw ProtocolError(found.is_null()
                            ? fmt::format("\"{}\" is missing", key)
                            : fmt::format("\"{}\" should be {}, not {}", key, kind, excerpt(found)));
  }
}

const Json& member(const Json& object, const char* key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

std::string text_or_empty(const Json& json) {
  return json.is_string() ? json.get<std::string>() : "";
}

std::uint64_t read_wide(const Json& json, std::string_view key) {
  const std::string text = text_or_empty(json);
  const bool hex = text.starts_with("0x");
  std::uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(text.data() + (hex ? 2 : 0), text.data() + text.size(), value, hex ? 16 : 10);
  expect(error == std::errc() && end == text.data() + text.size(), key,
         "a 64-bit number in a string, like \"0x1f\"", json);
  return value;
}

Buffer read_bytes(const Json& json, std::string_view key) {
  const std::string text = text_or_empty(json);
  expect(json.is_string() && text.size() % 2 == 0 &&
             text.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos,
         key, "pairs of hexadecimal digits", json);
  Buffer bytes(text.size() / 2);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::from_chars(&text[2 * i], &text[2 * i] + 2, bytes[i], 16);
  }
  return bytes;
}

/// A newer agent may know more capabilities. One of ours in another spelling is a mistake.
bool is_later_capability(const Json& json) {
  std::string text = text_or_empty(json);
  std::ranges::transform(text, text.begin(),
                         [](unsigned char c) { return static_cast<char>(c == '-' ? '_' : std::tolower(c)); });
  return !text.empty() && !named<tester::Capability>(text);
}

/// Keys that this version does not know are ignored.
template <class T>
T read_as(const Json& json, std::string_view key) {
  if constexpr (std::is_same_v<T, std::uint64_t>) {
    return read_wide(json, key);
  } else if constexpr (std::is_same_v<T, Buffer>) {
    return read_bytes(json, key);
  } else if constexpr (std::is_same_v<T, EvValue>) {
    const Buffer bytes = read_bytes(json, key);
    EvValue value{};
    expect(bytes.size() <= value.size(), key, "at most 32 bytes", json);
    std::ranges::copy(bytes, value.begin());
    return value;
  } else if constexpr (std::is_same_v<T, Duration>) {
    return Duration(read_as<std::uint32_t>(json, key));
  } else if constexpr (std::is_same_v<T, double>) {
    expect(json.is_number(), key, "a number", json);
    return json.get<double>();
  } else if constexpr (std::is_same_v<T, bool>) {
    expect(json.is_boolean(), key, "true or false", json);
    return json.get<bool>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    expect(json.is_string(), key, "a string", json);
    return json.get<std::string>();
  } else if constexpr (std::is_same_v<T, IpAddress>) {
    const auto address = IpAddress::parse(text_or_empty(json));
    expect(address.has_value(), key, "an IP address", json);
    return *address;
  } else if constexpr (Named<T>) {
    const std::optional<T> value = named<T>(text_or_empty(json));
    expect(value.has_value(), key, fmt::format("one of {}", fmt::join(names_of(T{}), ", ")), json);
    return *value;
  } else if constexpr (std::is_scalar_v<T> || std::is_same_v<T, Psn>) {
    using Raw = decltype(raw(T{}));
    constexpr std::uint64_t most =
        std::is_same_v<T, Psn> || std::is_same_v<T, Qpn> ? 0xFFFFFF : std::numeric_limits<Raw>::max();
    expect(json.is_number_unsigned() && json.get<std::uint64_t>() <= most, key,
           fmt::format("a number from 0 to {}", most), json);
    return T(json.get<Raw>());
  } else if constexpr (is_a<T, std::optional>) {
    return json.is_null() ? T() : T(read_as<typename T::value_type>(json, key));
  } else if constexpr (is_a<T, std::vector>) {
    expect(json.is_array(), key, "a list", json);
    T list;
    for (const Json& element : json) {
      if (!std::is_same_v<typename T::value_type, tester::Capability> || !is_later_capability(element)) {
        list.push_back(read_as<typename T::value_type>(element, key));
      }
    }
    return list;
  } else {
    expect(json.is_object(), key, "an object", json);
    T value{};
    members(value, [&]<class Member>(const char* name, Member& to, bool sparse = false) {
      if (const Json& found = member(json, name); !sparse || !found.is_null()) {
        to = read_as<Member>(found, name);
      }
    });
    return value;
  }
}

Json parse_line(std::string_view line) {
  // Copying or printing a deeply nested value would overflow the stack.
  constexpr int max_depth = 16;
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    if (depth > max_depth) {
      throw ProtocolError("a line is nested more than 16 deep");
    }
    return true;
  };
  Json json = Json::parse(line, limit_depth, /*allow_exceptions=*/false);
  if (!json.is_object()) {
    throw ProtocolError("a line is not a JSON object: " + excerpt(std::string(line.substr(0, 200))));
  }
  return json;
}

Json result_of(std::string_view line, std::uint32_t id) {
  const Json reply = parse_line(line);
  expect(member(reply, "id") == id, "id", fmt::to_string(id), member(reply, "id"));
  if (const Json& error = member(reply, "error"); !error.is_null()) {
    throw Refused(read_as<std::string>(error, "error"));
  }
  return member(reply, "result");
}

template <std::size_t Index = 0>
tester::Call read_call(const Json& request, std::string_view op) {
  if constexpr (Index == op_names.size()) {
    throw ProtocolError("unknown op " + excerpt(op));
  } else if (op == op_names[Index]) {
    return read_as<std::variant_alternative_t<Index, tester::Call>>(request, "the request");
  } else {
    return read_call<Index + 1>(request, op);
  }
}

}  // namespace

std::string_view op_name(const tester::Call& call) {
  return op_names.at(call.index());
}

std::string encode_hello(std::uint32_t id) {
  return dump({{"id", id}, {"op", "hello"}, {"version", protocol_version}});
}

void decode_hello_reply(std::string_view line, std::uint32_t id) {
  const Json result = result_of(line, id);
  expect(result.is_object(), "result", "an object", result);
  const Json& version = member(result, "version");
  expect(version == protocol_version, "version", fmt::to_string(protocol_version), version);
}

std::string encode_request(std::uint32_t id, const tester::Call& call) {
  Json request{{"id", id}, {"op", op_name(call)}};
  request.update(std::visit([](const auto& arguments) { return as_json(arguments); }, call));
  return dump(request);
}

tester::Call decode_request(std::string_view line) {
  const Json request = parse_line(line);
  return read_call(request, read_as<std::string>(member(request, "op"), "op"));
}

std::string encode_reply(std::uint32_t id, const tester::Reply& reply) {
  return dump(
      {{"id", id}, {"result", std::visit([](const auto& result) { return as_json(result); }, reply)}});
}

std::string encode_refusal(std::uint32_t id, std::string_view reason) {
  return dump({{"id", id}, {"error", reason}});
}

tester::Reply decode_reply(std::string_view line, std::uint32_t id, const tester::Call& call) {
  const Json result = result_of(line, id);
  return std::visit(
      [&]<class Request>(const Request& /*request*/) -> tester::Reply {
        return read_as<typename Request::Result>(result, "result");
      },
      call);
}

std::string answer(tester::Agent& agent, std::string_view line) {
  Json reply{{"id", nullptr}};
  try {
    const Json request = parse_line(line);
    reply["id"] = read_as<std::uint32_t>(member(request, "id"), "id");
    const auto op = read_as<std::string>(member(request, "op"), "op");
    if (op == "hello") {
      const auto asked = read_as<std::uint32_t>(member(request, "version"), "version");
      expect(asked >= protocol_version, "version", "at least 1", asked);
      reply["result"] = {{"version", protocol_version}};
    } else {
      reply["result"] = std::visit([](const auto& result) { return as_json(result); },
                                   agent.execute(read_call(request, op)));
    }
  } catch (const ProtocolError& error) {
    reply["error"] = error.what();
  } catch (const Refused& error) {
    reply["error"] = error.what();
  }
  return dump(reply);
}

}  // namespace mrc::agent
