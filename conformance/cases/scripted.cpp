#include <deque>

#include "conformance/cases/cases.hpp"
#include "conformance/scripts/script.hpp"

namespace mrc::cases {

tester::Case scripted(std::string_view id) {
  static const std::deque<scripts::Script> all = [] {
    std::deque<scripts::Script> made;
    for (const auto& [name, source] : std::initializer_list<std::pair<const char*, const char*>>{
#include "scripted.inc"
         }) {
      made.emplace_back(name, "", source);
    }
    return made;
  }();
  return std::ranges::find(all, id, [](const scripts::Script& script) { return script.spec().id; })->spec();
}

}  // namespace mrc::cases
