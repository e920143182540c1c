#include "conformance/scripts/value.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

namespace mrc::scripts {

Value Table::take(std::string_view key) {
  const auto found = std::ranges::find_if(keys, [&](const auto& entry) { return entry.first == key; });
  if (found == keys.end()) {
    return {};
  }
  Value value = std::move(found->second);
  keys.erase(found);
  return value;
}

void Table::expect_no_more(const std::vector<std::string>& known) const {
  if (!list.empty()) {
    throw Mistake(
        fmt::format("{} has no key; write it like {{ {} = ... }}", list.front().show(), known.front()));
  }
  if (!keys.empty()) {
    throw Mistake(
        fmt::format("there is no key '{}' here; {}", keys.front().first, suggest(keys.front().first, known)));
  }
}

bool Table::operator==(const Table& other) const = default;

void Value::refuse(std::string_view what, std::string_view wanted) const {
  throw Mistake(fmt::format("{} is {}; it should be {}", what, is_nil() ? "missing" : show(), wanted));
}

std::int64_t Value::integer(std::string_view what, std::int64_t least, std::int64_t most) const {
  const auto* found = get_if<std::int64_t>();
  if (found == nullptr || *found < least || *found > most) {
    refuse(what, fmt::format("a whole number from {} to {}", least, most));
  }
  return *found;
}

bool Value::flag(std::string_view what) const {
  if (get_if<bool>() == nullptr) {
    refuse(what, "true or false");
  }
  return *get_if<bool>();
}

const std::string& Value::text(std::string_view what) const {
  if (get_if<std::string>() == nullptr) {
    refuse(what, "text in quotes");
  }
  return *get_if<std::string>();
}

Duration Value::time(std::string_view what) const {
  constexpr double longest_ns = 60e9;
  const std::map<std::string, double> units{{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
  std::string words = get_if<std::string>() != nullptr ? *get_if<std::string>() : "";
  std::erase(words, ' ');
  double count = -1;
  const auto unit = units.find(std::from_chars(words.data(), words.data() + words.size(), count).ptr);
  const double ns = unit == units.end() ? -1 : count * unit->second;
  const bool is_in_range = ns >= 0 && ns <= longest_ns;
  if (!is_in_range) {
    refuse(what, R"(a time of up to a minute with its unit, like "20us", "50ms" or "1.5s")");
  }
  return Duration(static_cast<std::int64_t>(ns));
}

Table Value::table(std::string_view what) const {
  if (!is_nil() && get_if<Table>() == nullptr) {
    refuse(what, "a table, like { key = value }");
  }
  return is_nil() ? Table() : *get_if<Table>();
}

std::size_t Value::choice(std::string_view what, const std::vector<std::string>& names) const {
  const std::string word = get_if<std::string>() != nullptr ? *get_if<std::string>() : "";
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) {
    throw Mistake(fmt::format("{} is {}; {}", what, is_nil() ? "missing" : show(), suggest(word, names)));
  }
  return static_cast<std::size_t>(found - names.begin());
}

std::vector<Value> Value::each() const {
  if (const auto* several = get_if<Table>(); several != nullptr && several->keys.empty()) {
    return several->list;
  }
  return is_nil() ? std::vector<Value>() : std::vector{*this};
}

std::string Value::show() const {
  constexpr std::size_t longest = 200;
  const std::string whole =
      std::visit(Overloaded{[](std::monostate /*nil*/) { return std::string("nil"); },
                            [](const std::string& words) { return '"' + words + '"'; },
                            [](const std::shared_ptr<Object>& any) { return std::string(any->kind()); },
                            [](const Table& several) {
                              std::vector<std::string> parts(several.list.size());
                              std::ranges::transform(several.list, parts.begin(), &Value::show);
                              for (const auto& [key, value] : several.keys) {
                                parts.push_back(key + " = " + value.show());
                              }
                              return fmt::format("{{{}}}", fmt::join(parts, ", "));
                            },
                            [](auto plain) { return fmt::to_string(plain); }},
                 held);
  return whole.size() > longest ? whole.substr(0, longest) + "..." : whole;
}

const Value& Arguments::operator[](std::size_t index) const {
  static const Value nil;
  return index < all.size() ? all[index] : nil;
}

Value Object::get(const Value& key) {
  const std::string word = key.get_if<std::string>() != nullptr ? *key.get_if<std::string>() : key.show();
  std::vector<std::string> names;
  for (auto& [name, value] : properties().keys) {
    if (names.emplace_back(name) == word) {
      return std::move(value);
    }
  }
  for (const auto& [name, function] : methods()) {
    names.push_back(name);
  }
  throw Mistake(fmt::format("{} has no '{}'; {}", kind(), word, suggest(word, names)));
}

}  // namespace mrc::scripts
