#include "conformance/scripts/session.hpp"

#include <fmt/format.h>

#include <set>

#include "conformance/scripts/sandbox.hpp"
#include "reference/wire/encode.hpp"
#include "reference/wire/text.hpp"
#include "reference/wire/trim.hpp"

namespace mrc::scripts {
namespace {

RequirementId requirement_in(const Value& value) {
  const std::string& id = value.text("the requirement");
  if (const std::optional<RequirementId> found = RequirementId::find(id)) {
    return *found;
  }
  throw Mistake(fmt::format(
      "there is no requirement {}; {}", value.show(),
      suggest(id, {requirement_ids.begin(), requirement_ids.end()}, "see mrc list requirements")));
}

}  // namespace

void Session::run(const std::shared_ptr<Object>& subject) {
  subject_ = subject;
  try {
    // It does not own us.
    const std::shared_ptr<Object> self(std::shared_ptr<Object>(), this);
    run_in_sandbox(script_.file_name(), script_.spec().script, self, [this](int line) { begin_call(line); });
    check_end();
  } catch (const Mistake& mistake) {
    bench_.set_place({});
    // What it sent by mistake may be what the device has stumbled over.
    bench_.doubt_failures("The script has a mistake", Evidence::conclusive);
    throw tester::Stop(Verdict::error, mistake.what());
  }
  bench_.set_place({});
  if (std::ranges::count(bench_.trace(), tester::Direction::from_device, &tester::Record::direction) != 0) {
    bench_.check(RequirementId(script_expectation), /*holds=*/true, {});
  }
}

void Session::begin_call(int line) {
  constexpr std::chrono::minutes longest{2};
  if (bench_.now() - start_ > longest) {
    throw Mistake("the script has waited for two minutes in all; look for a loop that never ends");
  }
  if (line != line_) {
    bench_.set_place(fmt::format("{}:{}: ", script_.file_name(), line));
    bench_.remark(fmt::format("line {}: {}", line, script_.line(line)));
    line_ = line;
  }
}

void Session::check_end() {
  bench_.set_place({});
  for (const auto& [line, check] : checks_) {
    const std::string place = fmt::format("{}:{}: ", script_.file_name(), line);
    try {
      check();
    } catch (const Mistake& mistake) {
      throw Mistake(place + mistake.what());
    } catch (const Unmet& unmet) {
      throw tester::Stop(Verdict::inconclusive, place + unmet.what());
    }
  }
}

void Session::refuse_blind_psns(wire::Opcode opcode, const Table& fields) const {
  for (const auto& [key, value] : fields.keys) {
    const bool is_of_the_qp = key.ends_with("ack_psn") || (key.ends_with("psn") && is_write(opcode));
    if (is_of_the_qp && !knows_a_psn_ && !has_bypassed_ && !script_.spec().is_for_switch()) {
      throw Mistake(
          fmt::format("{0} is a PSN on the wire, where a QP starts anywhere; write {0} = qp:psn({1})", key,
                      value.show()));
    }
  }
}

Pattern Session::pattern(wire::Opcode opcode, const Table& fields) const {
  refuse_blind_psns(opcode, fields);
  return {opcode, fields};
}

void Session::spend(std::size_t bytes) {
  constexpr std::size_t most = std::size_t{128} << 20U;
  spent_ += bytes;
  if (spent_ > most) {
    throw Mistake(
        "the script's QPs, messages and packets need more than 128 MiB; make fewer or shorter ones");
  }
}

void Session::set(wire::Packet& packet, const Table& fields) {
  refuse_blind_psns(packet.bth.opcode, fields);
  const std::size_t before = storage_.size();
  set_fields(packet, fields, storage_);
  for (std::size_t i = before; i < storage_.size(); ++i) {
    spend(storage_[i].size());
  }
}

const Methods& Session::methods() const {
  static const Methods all{{"tests", method(&Session::tests)},
                           {"assumes", method(&Session::assumes)},
                           {"seed", method(&Session::seed)},
                           {"wait", method(&Session::wait)},
                           {"print", method(&Session::note)},
                           {"skip", method(&Session::skip)},
                           {"expect_equal", method(&Session::expect_equal)},
                           {"random", method(&Session::random)}};
  return all;
}

Table Session::properties() {
  const tester::Profile& profile = bench_.profile();
  const wire::Codepoints& points = profile.codepoints;
  return {.keys = {{script_.spec().is_for_switch() ? "switch" : "device", subject_.lock()},
                   {"encapsulation", encapsulation_},
                   {"pmtu", profile.pmtu},
                   {"dscp", Table{.keys = {{"no_trim", raw(points.no_trim)},
                                           {"trimmable", raw(points.trimmable)},
                                           {"trimmable_retx", raw(points.trimmable_retx)},
                                           {"trimmed", raw(points.trimmed)},
                                           {"trimmed_lasthop", raw(points.trimmed_lasthop)},
                                           {"control", raw(points.control)}}}}}};
}

Value Session::get(const Value& key) {
  static const std::set<std::string> withheld{"io",     "os",       "require", "package",
                                              "dofile", "loadfile", "load",    "debug"};
  if (const auto* name = key.get_if<std::string>(); name != nullptr && withheld.contains(*name)) {
    throw Mistake(
        fmt::format("'{}' is refused: a script gets no files, processes or bytecode. Put what it needs into "
                    "the script itself",
                    *name));
  }
  return Object::get(key);
}

void Session::tests(const Arguments& arguments) {
  assumes(arguments);
  if (!script_.spec().is_for(requirement_)) {
    throw Mistake(
        R"(the reports need the requirement before the script runs; write it out, like tests "MRC-6.3-1")");
  }
}

void Session::assumes(const Arguments& arguments) {
  if (arguments.all.size() > 1) {
    throw Mistake("that takes one requirement; name each before the expectations that are about it");
  }
  requirement_ = requirement_in(arguments[0]);
  if ((requirement_->role == "switch") != script_.spec().is_for_switch()) {
    throw Mistake(
        fmt::format("{} is about another kind of device; see mrc list requirements", requirement_->id));
  }
}

void Session::seed(const Arguments& arguments) {
  if (!script_.spec().seed || arguments[0].show() != fmt::format("\"{}\"", raw(*script_.spec().seed))) {
    throw Mistake(
        R"(the seed is needed before the script runs; write it out once and in quotes, like seed "7")");
  }
}

void Session::wait(const Arguments& arguments) {
  arguments[0].is_nil() ? bench_.settle() : bench_.pause(arguments[0].time("the time"));
}

void Session::note(const Arguments& arguments) {
  constexpr std::size_t most_notes = 100;
  constexpr std::size_t longest = 500;
  std::string text;
  for (const Value& value : arguments.all) {
    text += (text.empty() ? "" : " ") +
            (value.get_if<std::string>() != nullptr ? *value.get_if<std::string>() : value.show());
  }
  if (bench_.notes().size() <= most_notes) {
    bench_.note(bench_.notes().size() < most_notes ? text.substr(0, longest)
                                                   : "The script has printed more.");
  }
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it is one of the methods.
void Session::skip(const Arguments& arguments) {
  throw tester::Stop(Verdict::not_applicable, arguments[0].text("the reason").substr(0, 500));
}

void Session::expect_equal(const Arguments& arguments) {
  const std::string what =
      arguments[2].is_nil() ? "A value" : arguments[2].text("the value's name").substr(0, 200);
  const auto frame = bench_.trace().empty() ? std::nullopt : std::optional(bench_.latest());
  // A flag equals its bit.
  const auto plain = [&](std::size_t at) {
    const auto* flag = arguments[at].get_if<bool>();
    return flag != nullptr ? Value(*flag ? 1 : 0) : arguments[at];
  };
  if (!arguments[0].is_nil() && !arguments[1].is_nil() && plain(0).held.index() != plain(1).held.index()) {
    throw Mistake(fmt::format(
        R"({} and {} are of different kinds; to compare a field with a name, write packet:expect{{ field = "name" }})",
        arguments[0].show(), arguments[1].show()));
  }
  require(plain(0) == plain(1), {what, arguments[1].show(), arguments[0].show(), frame});
}

Value Session::random(const Arguments& arguments) {
  if (arguments.all.empty()) {
    return static_cast<double>(bench_.random().next() >> 11U) * 0x1p-53;
  }
  const std::int64_t least =
      arguments[1].is_nil() ? 1 : arguments[0].integer("the least", -std::int64_t{UINT32_MAX}, UINT32_MAX);
  const std::int64_t most = arguments.all.back().integer("the most", least, UINT32_MAX);
  return least +
         static_cast<std::int64_t>(bench_.random().next() % static_cast<std::uint64_t>(most - least + 1));
}

ScriptPacket ScriptPacket::with(Table fields) const {
  ScriptPacket copy = *this;
  copy.record = nullptr;
  if (const Value ce = fields.take("ce"); !ce.is_nil() && ce.flag("ce")) {
    // A switch marks the outermost header.
    (copy.packet.outer ? copy.packet.outer->ip : copy.packet.ip).ecn = wire::Ecn::ce;
  }
  if (const Value how = fields.take("trimmed"); how.get_if<std::string>() != nullptr) {
    how.choice("trimmed", {"last_hop"});
    copy.trim = Trim::last_hop;
  } else if (!how.is_nil()) {
    copy.trim = how.flag("trimmed") ? Trim::trimmed : Trim::none;
  }
  if (const Value bad = fields.take("bad_icrc"); !bad.is_nil()) {
    copy.has_bad_icrc = bad.flag("bad_icrc");
  }
  if (const Value number = fields.take("plane"); !number.is_nil()) {
    copy.plane = Plane{static_cast<std::uint8_t>(number.integer("plane", 1, max_planes) - 1)};
  }
  session_.set(copy.packet, fields);
  return copy;
}

Buffer ScriptPacket::encoded() const {
  // As much as a Tomahawk 5 keeps.
  constexpr std::size_t kept = 206;
  const wire::Codepoints& points = session_.bench().profile().codepoints;
  Buffer frame = encode(packet);
  frame.back() ^= has_bad_icrc ? 1U : 0U;
  if (trim != Trim::none) {
    wire::trim(frame, kept, trim == Trim::last_hop ? points.trimmed_lasthop : points.trimmed);
  }
  return frame;
}

const Methods& ScriptPacket::methods() const {
  static const Methods all{{"with", method(&ScriptPacket::changed)},
                           {"bytes", method(&ScriptPacket::bytes)},
                           {"expect", method(&ScriptPacket::expect)}};
  return all;
}

Value ScriptPacket::get(const Value& key) {
  const std::string& name = key.text("a field's name");
  if (name == "frame") {
    return record != nullptr ? Value(raw(record->number)) : Value();
  }
  if (name == "plane") {
    return raw(record != nullptr ? record->plane : plane) + 1;
  }
  const std::string field = full_name(packet.bth.opcode, name);
  if (field.ends_with("psn")) {
    session_.note_psn();
  }
  // In Lua, 0 is true.
  Value value = field_of(packet, field);
  return !value.is_nil() && is_flag(packet.bth.opcode, field) ? Value(value != Value(0)) : value;
}

Value ScriptPacket::changed(const Arguments& arguments) const {
  return std::make_shared<ScriptPacket>(with(arguments[0].table("the fields")));
}

Value ScriptPacket::bytes(const Arguments& /*arguments*/) const {
  const Buffer frame = record != nullptr ? record->bytes : encoded();
  return std::string(frame.begin(), frame.end());
}

void ScriptPacket::expect(const Arguments& arguments) {
  if (record == nullptr) {
    throw Mistake("this packet is the script's own; expect() is for one that has come from the device");
  }
  const auto wrong = session_.pattern(packet.bth.opcode, arguments[0].table("the fields")).mismatches(packet);
  const Pattern::Mismatch first = wrong.empty() ? Pattern::Mismatch() : wrong.front();
  session_.require(wrong.empty(), {fmt::format("{} of the {}", first.field, to_string(packet.bth.opcode)),
                                   first.expected, first.observed, record->number});
}

}  // namespace mrc::scripts
