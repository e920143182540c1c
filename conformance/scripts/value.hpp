// What passes between a script and the tester. It knows nothing of Lua.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>

#include "conformance/result/suggest.hpp"
#include "reference/wire/types.hpp"

namespace mrc::scripts {

/// The script is at fault. The text says what is wrong and what to do, and the sandbox adds the line.
class Mistake : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Object;
struct Value;

struct Table {
  std::vector<Value> list;
  /// In the order of their names.
  std::vector<std::pair<std::string, Value>> keys;

  /// Removes a key, and returns its value or nil.
  Value take(std::string_view key);
  /// Throws if anything is left.
  void expect_no_more(const std::vector<std::string>& known) const;
  bool operator==(const Table& other) const;
};

struct Value {
  Value() = default;
  Value(bool flag) : held(flag) {}
  Value(std::integral auto number) : held(static_cast<std::int64_t>(number)) {}
  Value(double number) : held(number) {}
  Value(std::string text) : held(std::move(text)) {}
  Value(std::string_view text) : held(std::string(text)) {}
  Value(const char* text) : held(std::string(text)) {}
  Value(Table table) : held(std::move(table)) {}
  template <class Kind>
  Value(std::shared_ptr<Kind> object) : held(std::shared_ptr<Object>(std::move(object))) {}

  bool operator==(const Value&) const = default;
  bool is_nil() const { return held.index() == 0; }
  template <class T>
  const T* get_if() const {
    return std::get_if<T>(&held);
  }
  /// Null if it is no such object.
  template <class Kind>
  Kind* object() const {
    const auto* any = get_if<std::shared_ptr<Object>>();
    return any != nullptr ? dynamic_cast<Kind*>(any->get()) : nullptr;
  }

  /// Each of these throws a Mistake that calls the value `what`.
  template <std::integral T>
  T number(std::string_view what, std::int64_t least, std::int64_t most) const {
    return static_cast<T>(integer(what, least, most));
  }
  std::int64_t integer(std::string_view what, std::int64_t least, std::int64_t most) const;
  bool flag(std::string_view what) const;
  const std::string& text(std::string_view what) const;
  /// From text such as "50ms".
  Duration time(std::string_view what) const;
  /// Nil is an empty one.
  Table table(std::string_view what) const;
  /// The place of its text among `names`.
  std::size_t choice(std::string_view what, const std::vector<std::string>& names) const;
  template <Named E>
  E choice(std::string_view what) const {
    const auto names = names_of(E{});
    return static_cast<E>(choice(what, {names.begin(), names.end()}));
  }
  /// The elements of a list, or else the value alone. Nil has none.
  std::vector<Value> each() const;
  [[noreturn]] void refuse(std::string_view what, std::string_view wanted) const;

  /// Much as a script would write it.
  std::string show() const;

  std::variant<std::monostate, bool, std::int64_t, double, std::string, Table, std::shared_ptr<Object>> held;
};

/// A missing one is nil.
struct Arguments {
  const Value& operator[](std::size_t index) const;

  std::vector<Value> all;
};

using Methods = std::map<std::string, std::function<Value(Object&, const Arguments&)>, std::less<>>;

/// Something that a script can call methods on, and read properties of.
class Object {
 public:
  virtual ~Object() = default;
  /// For example "a message".
  virtual std::string_view kind() const = 0;
  virtual const Methods& methods() const = 0;
  virtual Table properties() { return {}; }
  /// By default one of properties(). Throws a Mistake if there is none.
  virtual Value get(const Value& key);
};

/// An entry of `Methods`. A function that returns nothing gives nil.
template <class Function, class Kind>
Methods::mapped_type method(Function Kind::* function) {
  return [function](Object& object, const Arguments& arguments) -> Value {
    if constexpr (std::is_void_v<std::invoke_result_t<decltype(function), Kind&, const Arguments&>>) {
      (dynamic_cast<Kind&>(object).*function)(arguments);
      return {};
    } else {
      return (dynamic_cast<Kind&>(object).*function)(arguments);
    }
  };
}

}  // namespace mrc::scripts
