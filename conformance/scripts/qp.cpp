#include "conformance/scripts/qp.hpp"

#include <fmt/format.h>

namespace mrc::scripts {

using tester::Record;
using wire::Opcode;

/// A key of expect{}, which says what kind of packet is meant.
struct PacketKind {
  std::string_view key;
  std::string_view name;
  Opcode opcode;
  bool (*is)(const Record&);
  /// Whether it is about the packet with this PSN. Null if it takes no number.
  bool (*is_about)(const Record&, Psn) = nullptr;
};

namespace {

template <class Body>
bool has_body(const Record& record) {
  return record.as<Body>() != nullptr;
}

bool has_psn(const Record& record, Psn psn) {
  return record.bth().psn == psn;
}

bool reaches(const Record& record, Psn psn) {
  return (has_body<wire::Sack>(record) ? record.as<wire::Sack>()->cack_psn : record.bth().psn) - psn >= 0;
}

constexpr auto packet_kinds = std::to_array<PacketKind>({
    {"write", "write", Opcode::write_only, has_body<wire::Write>, has_psn},
    {"sack", "SACK", Opcode::sack, tester::is_sack, reaches},
    {"ack", "ACK", Opcode::ack, tester::is_ack, reaches},
    {"nak", "NAK", Opcode::ack, [](const Record& r) { return has_body<wire::Aeth>(r) && !is_ack(r); }},
    {"nack", "NACK", Opcode::nack, tester::is_nack,
     [](const Record& r, Psn psn) { return r.as<wire::Neth>()->nack_psn == psn; }},
    {"probe", "probe", Opcode::probe, has_body<wire::Peth>},
    {"answer", "probe's answer", Opcode::sack, tester::is_probe_answer, reaches},
    {"request", "endpoint request", Opcode::endpoint_request, has_body<wire::Erth>},
    {"response", "endpoint response", Opcode::endpoint_response, has_body<wire::Eeth>},
});

}  // namespace

struct ScriptQp::Wanted {
  const PacketKind& kind;
  std::optional<Psn> about;
  std::string name;
  std::optional<Duration> within;
  FrameNumber after;
  Pattern pattern;

  bool is_candidate(const Record& record) const {
    return record.number > after && kind.is(record) && (!about || kind.is_about(record, *about));
  }
};

Methods ScriptQp::with_shared(Methods own) {
  own.insert({{"psn", method(&ScriptQp::psn)},
              {"expect", method(&ScriptQp::expect)},
              {"expect_no", method(&ScriptQp::expect_no)},
              {"expect_state", method(&ScriptQp::expect_state)},
              {"expect_no_completion", method(&ScriptQp::expect_no_completion)},
              {"completions", method(&ScriptQp::completions)},
              {"close", method(&ScriptQp::close)}});
  return own;
}

Table ScriptQp::properties() {
  return {.keys = {{"qpn", raw(peer().device_qpn())},
                   {"peer_qpn", raw(peer().tester_qpn())},
                   {"pmtu", peer().connection().pmtu},
                   {"window", peer().range()}}};
}

Psn ScriptQp::psn_of(const Value& number) {
  if (number == Value(0)) {
    throw Mistake("there is no packet 0; a QP's packets count from 1");
  }
  return peer().psn(number.number<std::int32_t>("the packet's number", 1, Psn::modulus) - 1);
}

void ScriptQp::need_immediates(std::uint16_t allowed) {
  if (allowed == 0) {
    throw tester::Stop(Verdict::not_applicable, "The script needs WriteIMMs, and the QP has none");
  }
}

std::uint32_t ScriptQp::length_in(const Value& value) const {
  // The agent takes a message's bytes in one line.
  constexpr std::int64_t longest = 4 << 20;
  const auto length = value.number<std::uint32_t>("the length in bytes", 0, longest);
  session_.spend(2 * std::size_t{length} + sizeof(wire::Packet));
  return length;
}

ScriptPacket ScriptQp::on_its_plane(ScriptPacket packet) const {
  if (raw(packet.plane) >= bench_.planes()) {
    throw tester::Stop(Verdict::not_applicable,
                       fmt::format("The script needs {} planes", raw(packet.plane) + 1));
  }
  if (packet.plane != Plane{}) {
    packet.packet.ethernet = bench_.envelope({}, packet.plane).ethernet;
  }
  return packet;
}

Value ScriptQp::psn(const Arguments& arguments) {
  session_.note_psn();
  return raw(peer().psn(
      arguments[0].number<std::int32_t>("the packet's number", -std::int64_t{Psn::modulus}, Psn::modulus) -
      1));
}

ScriptQp::Wanted ScriptQp::read_wish(const Value& argument) {
  Table fields = argument.table("what to expect");
  const Value within = fields.take("within");
  const Value after = fields.take("after");
  for (const PacketKind& kind : packet_kinds) {
    const Value which = fields.take(kind.key);
    if (which.is_nil()) {
      continue;
    }
    need_role(kind.key);
    for (const PacketKind& other : packet_kinds) {
      if (!fields.take(other.key).is_nil()) {
        throw Mistake(
            fmt::format("that names a {} and a {}; expect each on a line of its own", kind.name, other.name));
      }
    }
    const bool is_any = which == Value(true);
    if (!is_any && kind.is_about == nullptr) {
      which.refuse(kind.key, "true");
    }
    const std::string_view link = kind.key == "write" ? " of packet" : " for packet";
    return {kind,
            is_any ? std::nullopt : std::optional(psn_of(which)),
            is_any ? std::string(kind.name) : fmt::format("{}{} {}", kind.name, link, which.show()),
            within.is_nil() ? std::nullopt : std::optional(within.time("within")),
            FrameNumber{
                after.is_nil() ? 0 : after.number<std::uint32_t>("after, a frame's number,", 0, UINT32_MAX)},
            session_.pattern(kind.opcode, fields)};
  }
  throw Mistake(
      "say what kind of packet, like { write = 3 } or { sack = true }; the others are ack, nak, nack, probe, "
      "answer, request and response");
}

const Record* ScriptQp::find(const Wanted& wanted) {
  return peer().find(
      [&](const Record& record) {
        return wanted.is_candidate(record) && !taken_.contains(record.number) &&
               wanted.pattern.mismatches(record.packet()).empty();
      },
      wanted.after);
}

Value ScriptQp::expect(const Arguments& arguments) {
  const Wanted wanted = read_wish(arguments[0]);
  if (!session_.has_bypassed()) {
    need_cause(wanted.kind.key, wanted.about);
  }
  const Instant start = bench_.now();
  const Duration within = wanted.within.value_or(patience());
  const FrameNumber asked = bench_.latest();
  bench_.wait_until([&] { return find(wanted) != nullptr; }, start + within);
  if (const Record* found = find(wanted)) {
    taken_.insert(found->number);
    session_.require(/*holds=*/true, {});
    return seen(*found);
  }
  if (const Duration doubt = bench_.uncertainty();
      bench_.wait_until([&] { return find(wanted) != nullptr; }, start + within + doubt)) {
    throw tester::Stop(Verdict::inconclusive,
                       fmt::format("The {} came late, by no more than the tester's own jitter of {}",
                                   wanted.name, to_string(doubt)));
  }
  // No requirement has the script's deadline.
  if (bench_.wait_until([&] { return find(wanted) != nullptr; }, start + std::max(within, patience()))) {
    const Record& late = *find(wanted);
    bench_.fail(RequirementId(script_expectation),
                {fmt::format("A {}{}", wanted.name, wanted.pattern.show()), "within " + to_string(within),
                 "after " + to_string(late.time - start), late.number});
  }
  // The nearest miss says most.
  Claim claim{fmt::format("A {}{}", wanted.name, wanted.pattern.show()), "within " + to_string(within),
              "none", asked};
  std::size_t fewest = SIZE_MAX;
  for (const Record* record : peer().heard()) {
    if (!wanted.is_candidate(*record) || taken_.contains(record->number)) {
      continue;
    }
    if (const auto wrong = wanted.pattern.mismatches(record->packet());
        !wrong.empty() && wrong.size() <= fewest) {
      fewest = wrong.size();
      claim = {fmt::format("{} of a {}", wrong.front().field, wanted.name), wrong.front().expected,
               fmt::format("{}, and no other came within {}", wrong.front().observed, to_string(within)),
               record->number};
    }
  }
  bench_.fail(session_.requirement(), claim);
}

void ScriptQp::expect_no(const Arguments& arguments) {
  const Wanted wanted = read_wish(arguments[0]);
  wanted.within ? bench_.pause(*wanted.within) : bench_.settle();
  const Record* found = find(wanted);
  session_.require(found == nullptr, {fmt::format("A {}{}", wanted.name, wanted.pattern.show()), "none",
                                      found != nullptr ? summarise(*found) : "",
                                      found != nullptr ? found->number : FrameNumber{}});
}

void ScriptQp::expect_state(const Arguments& arguments) {
  const auto wanted = arguments[0].choice<QpState>("the state");
  const FrameNumber cause = bench_.latest();
  // What it has been sent may yet end a QP that is well.
  if (wanted != QpState::error) {
    bench_.settle();
  }
  QpState state{};
  const bool is_reached = bench_.wait_until([&] { return (state = peer().state()) == wanted; });
  session_.require(is_reached,
                   {"State of the QP", std::string(name(wanted)), std::string(name(state)), cause});
}

void ScriptQp::expect_no_completion(const Arguments& /*arguments*/) {
  const FrameNumber cause = bench_.latest();
  bench_.settle();
  const std::vector<Completion>& all = peer().completions();
  session_.require(all.empty(), conclusive({"Completions", "none", tester::to_string(all), cause}));
}

Value ScriptQp::completions(const Arguments& /*arguments*/) {
  Table all;
  for (const Completion& one : peer().completions()) {
    all.list.emplace_back(Table{.keys = {{"immediate", one.immediate ? Value(*one.immediate) : Value()},
                                         {"status", name(one.status)},
                                         {"wr_id", one.id}}});
  }
  return all;
}

void ScriptQp::close(const Arguments& /*arguments*/) {
  peer().close();
}

}  // namespace mrc::scripts
