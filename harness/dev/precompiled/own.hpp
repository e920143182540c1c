// Our own headers that most units read, compiled once with the templates that they use.
//
// Only the sanitizers' build takes it. The ordinary build must still find a missing #include, since the
// check of the layers goes by those.
#pragma once

#include "conformance/devices/alteration.hpp"
#include "conformance/tester/bench.hpp"
#include "harness/report/document.hpp"
#include "harness/report/json_parts.hpp"
#include "harness/testbed/testbed.hpp"
#include "reference/endpoint/endpoint.hpp"
#include "reference/fabric/scenario.hpp"

/// Nothing calls these. They make the compiler instantiate here what it would in unit after unit.
namespace mrc::precompiled {

template <class T>
void copy_and_move(T& a, T& b) {
  a = T(b);
  b = a;
  a = T(std::move(b));
}

inline void use_values(tester::Call& call, tester::Reply& reply, tester::Profile& profile,
                       devices::Alteration& alteration, fabric::Scenario& scenario, Result& result,
                       report::Document& document) {
  copy_and_move(call, call);
  copy_and_move(reply, reply);
  copy_and_move(profile, profile);
  copy_and_move(alteration, alteration);
  copy_and_move(scenario, scenario);
  copy_and_move(result, result);
  copy_and_move(document, document);
}

inline std::string use_text(const std::string& text) {
  report::Json json = report::Json::parse(text);
  json["key"] = {{"text", text}, {"flag", true}, {"count", text.size()}, {"share", 0.5}};
  return fmt::format("{} {} {} {}", json.at("key").get<std::string>(), json.value("key", 0),
                     report::whole(json), fmt::join(std::vector{text}, ""));
}

}  // namespace mrc::precompiled
