// A Lua error is a longjmp, which runs no destructor. So a function that calls anything of Lua's that can
// raise one has only plain locals, and the others run inside `guarded`.
#include "conformance/scripts/sandbox.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <lua.hpp>

namespace mrc::scripts {
namespace {

using WallClock = std::chrono::steady_clock;

constexpr const char* object_type = "object";

/// Keeps only what is listed. Patterns and the C forms of three functions can loop where no hook sees it, and
/// metatables and pcall could outlast an error.
constexpr std::string_view preparation = R"lua(
local function keep(library, names)
  local kept = {}
  for name in names:gmatch("%S+") do kept[name] = true end
  for name in pairs(library) do
    if not kept[name] then library[name] = nil end
  end
end
local rep, pairs = string.rep, pairs
function string.rep(text, count, separator)
  return text .. (separator or "") == "" and "" or rep(text, count, separator)
end
function table.insert(list, ...)
  local place, value = ...
  if select("#", ...) == 1 then place, value = #list + 1, place end
  for i = #list, place, -1 do list[i + 1] = list[i] end
  list[place] = value
end
function table.remove(list, place)
  local value = list[place or #list]
  for i = place or #list, #list do list[i] = list[i + 1] end
  return value
end
math.random, math.randomseed = function(...) return random(...) end, nil
keep(table, "concat insert pack remove sort unpack")
keep(_G, "assert error ipairs math next pairs select string table tonumber tostring type")
keep(string, "byte char format len lower pack rep reverse sub unpack upper")
)lua";

/// For an error of Lua's own.
std::string_view likely_fix(std::string_view error) {
  const std::vector<std::pair<std::string_view, std::string_view>> fixes{
      {"binary chunk", "a script must be text, and not bytecode"},
      {"near '='", R"(a key with a dot is written ["bth.rtx"] = 1, and a comparison ==)"},
      {"malformed number", R"(a time goes in quotes, like "50ms")"},
      {"near", "look for a missing bracket, comma, quote or 'end', on that line or before it"},
      {"stack overflow", "a function calls itself without end"},
      {"attempt to call", "check the spelling; docs/scripts.md lists what a script can call"},
      {"nil value", "give it a value first, or check the spelling"},
      {"attempt to", "a value is of another kind than that takes; tostring() and tonumber() convert"}};
  const auto found = std::ranges::find_if(
      fixes, [&](const auto& fix) { return error.find(fix.first) != std::string_view::npos; });
  return found != fixes.end() ? found->second : "";
}

class Sandbox {
 public:
  Sandbox(const std::string& name, const std::shared_ptr<Object>& globals,
          const std::function<void(int)>& calling, const Limits& limits)
      : chunk_name_("=" + name), calling_(calling), limits_(limits), objects_{globals} {}

  void run(std::string_view source) {
    const std::unique_ptr<lua_State, void (*)(lua_State*)> state(lua_newstate(allocate, this), lua_close);
    lua_State* lua = state.get();
    source_ = source;
    lua_pushcfunction(lua, start);
    const int status = lua_pcall(lua, 0, 0, 0);
    if (thrown_) {
      std::rethrow_exception(thrown_);
    }
    if (status == LUA_OK) {
      return;
    }
    std::string error =
        lua_type(lua, -1) == LUA_TSTRING ? lua_tostring(lua, -1) : "the script has raised an error";
    if (status == LUA_ERRMEM || error.starts_with("not enough memory") || error.ends_with("too large")) {
      error = fmt::format("the script needs more than {} MiB of memory; keep fewer or shorter values",
                          limits_.memory >> 20U);
    }
    const std::string_view fix = likely_fix(error);
    const bool has_place = error.starts_with(chunk_name_.substr(1, most_of_a_name));
    throw Mistake(fmt::format("{}{}{}{}", has_place ? "" : place(line_), error.substr(0, 500),
                              fix.empty() ? "" : "; ", fix));
  }

 private:
  /// Lua cuts a longer one in its messages.
  static constexpr std::size_t most_of_a_name = LUA_IDSIZE - 1;

  static Sandbox& of(lua_State* lua) {
    void* self = nullptr;
    lua_getallocf(lua, &self);
    return *static_cast<Sandbox*>(self);
  }

  static void* allocate(void* self, void* block, std::size_t old_size, std::size_t size) {
    Sandbox& box = *static_cast<Sandbox*>(self);
    const std::size_t others = box.memory_ - (block != nullptr ? old_size : 0);
    if (size == 0) {
      std::free(block);
      box.memory_ = others;
      return nullptr;
    }
    void* moved = size <= box.limits_.memory - others ? std::realloc(block, size) : nullptr;
    box.memory_ = moved != nullptr ? others + size : box.memory_;
    return moved;
  }

  static int start(lua_State* lua) {
    luaL_requiref(lua, LUA_GNAME, luaopen_base, 1);
    luaL_requiref(lua, LUA_STRLIBNAME, luaopen_string, 1);
    luaL_requiref(lua, LUA_TABLIBNAME, luaopen_table, 1);
    luaL_requiref(lua, LUA_MATHLIBNAME, luaopen_math, 1);
    const auto load_and_run = [lua](std::string_view text, const char* name) {
      if (luaL_loadbufferx(lua, text.data(), text.size(), name, "t") != LUA_OK) {
        lua_error(lua);
      }
      lua_call(lua, 0, 0);
    };
    load_and_run(preparation, "=library");
    luaL_newmetatable(lua, object_type);
    lua_pushcfunction(lua, index);
    lua_setfield(lua, -2, "__index");
    lua_pushglobaltable(lua);
    lua_newtable(lua);
    lua_pushcfunction(lua, index);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
    lua_sethook(lua, watch, LUA_MASKLINE | LUA_MASKCOUNT, 100);
    load_and_run(of(lua).source_, of(lua).chunk_name_.c_str());
    return 0;
  }

  /// Whatever `work` throws ends the script.
  static void guarded(lua_State* lua, const auto& work) {
    Sandbox& box = of(lua);
    try {
      work(box);
      return;
    } catch (const Mistake& mistake) {
      box.thrown_ = std::make_exception_ptr(Mistake(box.place(box.current_line(lua)) + mistake.what()));
    } catch (...) {
      box.thrown_ = std::current_exception();
    }
    lua_pushnil(lua);
    lua_error(lua);
  }

  static void watch(lua_State* lua, lua_Debug* event) {
    guarded(lua, [&](Sandbox& box) {
      if (event->event == LUA_HOOKLINE) {
        box.line_ = box.current_line(lua);
        return;
      }
      const Duration running = WallClock::now() - box.start_;
      if (running - box.in_calls_ > box.limits_.computing || running > box.limits_.running) {
        throw Mistake("the script has used up its time; look for a loop that never ends");
      }
    });
  }

  /// Of an object, or of the table of globals.
  static int index(lua_State* lua) {
    bool is_method = false;
    guarded(lua, [&](Sandbox& box) {
      Object& object = *box.objects_[place_of(lua, 1).value_or(0)];
      std::size_t budget = 1;
      const Value key = box.read(lua, 2, budget);
      const auto* name = key.get_if<std::string>();
      is_method = name != nullptr && object.methods().contains(*name);
      if (!is_method) {
        box.count_call();
        box.result_ = object.get(key);
      }
    });
    if (is_method) {
      lua_pushcclosure(lua, call, 2);
    } else {
      of(lua).push(lua, of(lua).result_);
    }
    return 1;
  }

  /// Its upvalues are the object and the method's name.
  static int call(lua_State* lua) {
    guarded(lua, [lua](Sandbox& box) {
      const std::optional<std::size_t> self = place_of(lua, lua_upvalueindex(1));
      const std::string name = lua_tostring(lua, lua_upvalueindex(2));
      if (self && place_of(lua, 1) != self) {
        throw Mistake(fmt::format("write a colon before {0}, and not a dot: like x:{0}(...)", name));
      }
      Arguments arguments;
      std::size_t budget = most_values;
      for (int at = self ? 2 : 1; at <= lua_gettop(lua); ++at) {
        arguments.all.push_back(box.read(lua, at, budget));
      }
      box.count_call();
      box.calling_(box.current_line(lua));
      const WallClock::time_point before = WallClock::now();
      // A copy, since the call may add objects.
      const std::shared_ptr<Object> object = box.objects_[self.value_or(0)];
      box.result_ = object->methods().at(name)(*object, arguments);
      box.in_calls_ += WallClock::now() - before;
    });
    of(lua).push(lua, of(lua).result_);
    return 1;
  }

  void count_call() {
    if (++calls_ > limits_.calls) {
      throw Mistake(
          fmt::format("the script has made {} calls; look for a loop that never ends", limits_.calls));
    }
  }

  std::string place(int line) const { return fmt::format("{}:{}: ", chunk_name_.substr(1), line); }

  int current_line(lua_State* lua) const {
    lua_Debug frame{};
    for (int level = 0; lua_getstack(lua, level, &frame) != 0; ++level) {
      if (lua_getinfo(lua, "Sl", &frame) != 0 && frame.source == chunk_name_) {
        return frame.currentline;
      }
    }
    return line_;
  }

  /// Ours is the only userdata that there is.
  static std::optional<std::size_t> place_of(lua_State* lua, int at) {
    return lua_type(lua, at) == LUA_TUSERDATA
               ? std::optional(*static_cast<std::size_t*>(lua_touserdata(lua, at)))
               : std::nullopt;
  }

  /// A table may hold itself, or one long string many times. `budget` counts values and kilobytes.
  Value read(lua_State* lua, int at, std::size_t& budget, int depth = 0) const {
    constexpr int deepest = 8;
    const std::size_t cost = 1 + (lua_type(lua, at) == LUA_TSTRING ? lua_rawlen(lua, at) >> 10U : 0);
    if (cost > budget || depth > deepest || lua_checkstack(lua, 2) == 0) {
      throw Mistake("a value is too large or too deeply nested; pass a smaller one");
    }
    budget -= cost;
    switch (lua_type(lua, at)) {
      case LUA_TNIL:
        return {};
      case LUA_TBOOLEAN:
        return lua_toboolean(lua, at) != 0;
      case LUA_TNUMBER: {
        int is_whole = 0;
        const lua_Integer whole = lua_tointegerx(lua, at, &is_whole);
        return is_whole != 0 ? Value(whole) : Value(lua_tonumber(lua, at));
      }
      case LUA_TSTRING:
        return std::string(lua_tostring(lua, at), lua_rawlen(lua, at));
      case LUA_TUSERDATA:
        return objects_[*place_of(lua, at)];
      case LUA_TTABLE:
        return read_table(lua, lua_absindex(lua, at), budget, depth + 1);
      default:
        throw Mistake("a function is given where a value belongs; to call it, add ()");
    }
  }

  Table read_table(lua_State* lua, int at, std::size_t& budget, int depth) const {
    std::map<std::int64_t, Value> list;
    std::map<std::string, Value> keys;
    for (lua_pushnil(lua); lua_next(lua, at) != 0; lua_pop(lua, 1)) {
      const Value key = read(lua, -2, budget, depth);
      const auto* name = key.get_if<std::string>();
      (name != nullptr ? keys[*name] : list[key.integer("a table's key", 1, most_values)]) =
          read(lua, -1, budget, depth);
    }
    Table table{.keys = {keys.begin(), keys.end()}};
    for (auto& [number, value] : list) {
      table.list.push_back(std::move(value));
      if (number != std::ssize(table.list)) {
        throw Mistake(fmt::format("element {} of a list is nil; check its spelling", table.list.size()));
      }
    }
    return table;
  }

  void push(lua_State* lua, const Value& value) {
    luaL_checkstack(lua, 3, nullptr);
    if (const auto* flag = value.get_if<bool>()) {
      lua_pushboolean(lua, *flag ? 1 : 0);
    } else if (const auto* whole = value.get_if<std::int64_t>()) {
      lua_pushinteger(lua, *whole);
    } else if (const auto* real = value.get_if<double>()) {
      lua_pushnumber(lua, *real);
    } else if (const auto* text = value.get_if<std::string>()) {
      lua_pushlstring(lua, text->data(), text->size());
    } else if (const auto* object = value.get_if<std::shared_ptr<Object>>()) {
      objects_.push_back(*object);
      *static_cast<std::size_t*>(lua_newuserdatauv(lua, sizeof(std::size_t), 0)) = objects_.size() - 1;
      luaL_setmetatable(lua, object_type);
    } else if (const auto* table = value.get_if<Table>()) {
      lua_newtable(lua);
      for (std::size_t i = 0; i < table->list.size(); ++i) {
        push(lua, table->list[i]);
        lua_rawseti(lua, -2, static_cast<lua_Integer>(i) + 1);
      }
      for (const auto& [key, member] : table->keys) {
        push(lua, member);
        lua_setfield(lua, -2, key.c_str());
      }
    } else {
      lua_pushnil(lua);
    }
  }

  static constexpr std::int64_t most_values = 20'000;

  std::string chunk_name_;
  std::string_view source_;
  const std::function<void(int)>& calling_;
  Limits limits_;
  /// A userdata holds a place in here. The first is the globals.
  std::vector<std::shared_ptr<Object>> objects_;
  Value result_;
  std::exception_ptr thrown_;
  int line_ = 1;
  std::size_t memory_ = 0;
  std::size_t calls_ = 0;
  WallClock::time_point start_ = WallClock::now();
  Duration in_calls_{};
};

}  // namespace

void run_in_sandbox(const std::string& name, std::string_view source, const std::shared_ptr<Object>& globals,
                    const std::function<void(int)>& calling, const Limits& limits) {
  Sandbox(name, globals, calling, limits).run(source);
}

}  // namespace mrc::scripts
