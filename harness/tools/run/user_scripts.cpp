#include "harness/tools/run/user_scripts.hpp"

#include <fmt/format.h>

#include "conformance/cases/cases.hpp"
#include "harness/io/agent/protocol.hpp"
#include "harness/report/json_parts.hpp"

namespace mrc::runner {
namespace {

using report::Json;
using scripts::Value;

/// The protocol has these as text, which a script need not know.
bool is_wide(std::string_view key) {
  return key == "address" || key == "remote_address" || key == "wr_id";
}

Json json_of(const Value& value, std::string_view key) {
  return std::visit(
      Overloaded{[](std::monostate /*nil*/) { return Json(); },
                 [&](std::int64_t number) {
                   return is_wide(key) ? Json(fmt::to_string(static_cast<std::uint64_t>(number)))
                                       : Json(number);
                 },
                 [](const scripts::Table& table) {
                   Json json = table.keys.empty() ? Json::array() : Json::object();
                   for (const auto& [name, member] : table.keys) {
                     json[name] = json_of(member, name);
                   }
                   for (const Value& element : table.keys.empty() ? table.list : std::vector<Value>()) {
                     json.push_back(json_of(element, {}));
                   }
                   return json;
                 },
                 [&](const std::shared_ptr<scripts::Object>& /*object*/) -> Json {
                   value.refuse(key, "a plain value, such as qp.qpn");
                 },
                 [](const auto& plain) { return Json(plain); }},
      value.held);
}

Value value_of(const Json& json, std::string_view key) {
  if (json.is_structured()) {
    scripts::Table table;
    for (const auto& [name, member] : json.items()) {
      if (json.is_array()) {
        table.list.push_back(value_of(member, {}));
      } else {
        table.keys.emplace_back(name, value_of(member, name));
      }
    }
    return table;
  }
  if (json.is_string()) {
    return is_wide(key) ? Value(std::stoull(json.get<std::string>(), nullptr, 0))
                        : Value(json.get<std::string>());
  }
  return json.is_boolean() ? Value(json.get<bool>()) : Value(json.get<std::int64_t>());
}

Value call_agent(tester::Agent& agent, const std::string& op, const scripts::Table& arguments) {
  constexpr std::uint32_t longest_read = 4U << 20U;
  Json request = arguments.keys.empty() ? Json::object() : json_of(arguments, {});
  request.update({{"id", 0}, {"op", op}});
  try {
    const tester::Call call = agent::decode_request(report::to_text(request));
    if (const auto* read = std::get_if<tester::ReadMemory>(&call);
        read != nullptr && read->extent.length > longest_read) {
      throw scripts::Mistake("read_memory takes at most 4 MiB at once; read it in parts");
    }
    if (std::holds_alternative<tester::Reset>(call)) {
      throw scripts::Mistake(
          "reset would take the script's QPs away behind its back; each script starts with one anyway");
    }
    return value_of(Json::parse(agent::encode_reply(0, agent.execute(call))).at("result"), {});
  } catch (const agent::ProtocolError& error) {
    throw scripts::Mistake(
        fmt::format("{}; docs/agent-protocol.md has each op and its arguments", error.what()));
  }
}

}  // namespace

std::unique_ptr<scripts::Script> make_script(const std::string& path, std::string source) {
  return std::make_unique<scripts::Script>(scripts::case_id_for(path), path, std::move(source),
                                           scripts::Reach{call_agent, cases::all_cases()});
}

}  // namespace mrc::runner
