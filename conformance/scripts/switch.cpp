// A script's variable `switch`.
#include <fmt/format.h>

#include "conformance/scripts/session.hpp"
#include "conformance/tester/congestion.hpp"
#include "reference/wire/text.hpp"

namespace mrc::scripts {
namespace {

using tester::Field;
using tester::Form;
using tester::ForwardedFrame;
using tester::SwitchBench;

/// What became of one packet.
class Passage : public Object {
 public:
  Passage(Session& session, SwitchBench& bench, const ForwardedFrame& forwarded, std::int64_t output)
      : session_(session), bench_(bench), forwarded_(forwarded), output_(output) {}

  std::string_view kind() const override { return "a packet's passage"; }
  const Methods& methods() const override {
    static const Methods all{{"expect", method(&Passage::expect)},
                             {"expect_intact", method(&Passage::expect_intact)},
                             {"expect_dropped", method(&Passage::expect_dropped)}};
    return all;
  }
  Table properties() override {
    if (!forwarded_.arrived()) {
      return {.keys = {{"arrived", false}, {"output", {}}, {"size", {}}, {"packet", {}}}};
    }
    const auto parsed = wire::parse(forwarded_.out().bytes, bench_.codepoints());
    return {.keys = {{"arrived", true},
                     {"output", raw(forwarded_.out().plane) + 1 - std::ssize(bench_.layout().inputs)},
                     {"size", forwarded_.out().bytes.size()},
                     {"packet", parsed ? Value(std::make_shared<ScriptPacket>(session_, parsed->packet,
                                                                              &forwarded_.out()))
                                       : Value()}}};
  }

 private:
  /// Ends the script unless it has come out, once.
  void expect_exit() {
    session_.require(forwarded_.copies.size() == 1,
                     {"Copies of the packet that come out", "1", fmt::to_string(forwarded_.copies.size()),
                      forwarded_.frame()});
  }

  void expect(const Arguments& arguments) {
    expect_exit();
    const Value packet = get("packet");
    session_.require(!packet.is_nil(), {"The frame that comes out", "an MRC packet",
                                        summarise(forwarded_.out()), forwarded_.frame()});
    packet.object<ScriptPacket>()->expect(arguments);
  }

  /// But for what forwarding changes. Marks are for expect().
  void expect_intact(const Arguments& arguments) {
    const std::int64_t output =
        arguments[0].is_nil() ? output_
                              : arguments[0].integer("the output", 1, std::ssize(bench_.layout().outputs));
    if (!bench_.check_exit(session_.requirement(), forwarded_, static_cast<tester::Output>(output - 1),
                           "the packet")) {
      throw tester::Stop(Verdict::inconclusive,
                         "The script stopped early, at a packet that did not come out as it should");
    }
    tester::Changes changes = forwarded_.changes();
    changes.erase(Field::hop_limit);
    changes.erase(Field::ecn);
    if (forwarded_.head().envelope.outer) {
      changes.erase(Field::destination);
      changes.erase(Field::segments_left);
    }
    bench_.check_unchanged(session_.requirement(), changes, forwarded_, "the packet");
  }

  void expect_dropped(const Arguments& /*arguments*/) {
    session_.require(!forwarded_.arrived(), {"The packet", "dropped", "forwarded", forwarded_.frame()});
  }

  Session& session_;
  SwitchBench& bench_;
  const ForwardedFrame& forwarded_;
  /// The one that the packet was made for.
  std::int64_t output_;
};

class ScriptSwitch : public Object {
 public:
  ScriptSwitch(Session& session, SwitchBench& bench, Form form)
      : session_(session), bench_(bench), form_(form) {}

  std::string_view kind() const override { return "the switch"; }
  const Methods& methods() const override {
    static const Methods all{{"packet", method(&ScriptSwitch::packet)},
                             {"pass", method(&ScriptSwitch::pass)},
                             {"congest", method(&ScriptSwitch::congest)}};
    return all;
  }
  Table properties() override {
    const std::optional<tester::TrimClaim>& trimming = bench_.claims().trimming;
    return {.keys = {{"outputs", bench_.layout().outputs.size()},
                     {"trim_size", trimming ? Value(trimming->bytes) : Value()}}};
  }

 private:
  Value packet(const Arguments& arguments) {
    Table fields = arguments[1].table("the fields");
    const Value output = fields.take("output");
    const std::int64_t number =
        output.is_nil() ? 1 : output.integer("output", 1, std::ssize(bench_.layout().outputs));
    const wire::Packet made =
        bench_.packet(opcode_named(arguments[0]), form_, static_cast<tester::Output>(number - 1));
    ScriptPacket packet(session_, made);
    packet.output = number;
    return std::make_shared<ScriptPacket>(packet.with(fields));
  }

  static const ScriptPacket& packet_in(const Value& value, bool is_for_a_queue) {
    const auto* packet = value.object<ScriptPacket>();
    if (packet == nullptr) {
      value.refuse("the packet", R"(one from switch:packet("write_only"))");
    }
    if (packet->has_bad_icrc || packet->plane != Plane{} ||
        (is_for_a_queue && (packet->trim != ScriptPacket::Trim::none || packet->output != 1))) {
      throw Mistake(
          "a switch's packet takes no bad_icrc or plane, and only pass() takes one that is trimmed or for "
          "another output; leave "
          "that out");
    }
    return *packet;
  }

  Value passage_of(const ForwardedFrame& forwarded, std::int64_t output = 1) {
    return std::make_shared<Passage>(session_, bench_, forwarded, output);
  }

  Value pass(const Arguments& arguments) {
    const ScriptPacket& packet = packet_in(arguments[0], /*is_for_a_queue=*/false);
    if (packet.trim == ScriptPacket::Trim::none) {
      return passage_of(bench_.pass(packet.packet), packet.output);
    }
    const wire::Codepoints& points = bench_.codepoints();
    const ForwardedFrame& forwarded =
        bench_.inject(packet.packet, {},
                      packet.trim == ScriptPacket::Trim::last_hop ? points.trimmed_lasthop : points.trimmed);
    bench_.await(std::array{&forwarded});
    return passage_of(forwarded, packet.output);
  }

  Value congest(const Arguments& arguments) {
    constexpr std::size_t most_listed = 64;
    tester::CongestionPlan plan{packet_in(arguments[0], /*is_for_a_queue=*/true).packet};
    for (const Value& extra : arguments[1].each()) {
      plan.extras.push_back(packet_in(extra, /*is_for_a_queue=*/true).packet);
    }
    const tester::Congestion congestion(bench_, plan);
    congestion.need_overflow();
    const auto list = [&](const tester::ForwardedFrames& frames, std::size_t most) {
      Table passages;
      for (const ForwardedFrame* each : std::span(frames).last(std::min(frames.size(), most))) {
        passages.list.push_back(passage_of(*each));
      }
      return passages;
    };
    return Table{.keys = {{"extras", list(congestion.extras(), SIZE_MAX)},
                          {"lost", congestion.lost()},
                          {"trimmed", list(congestion.trimmed(), most_listed)},
                          {"whole", list(congestion.whole(), most_listed)}}};
  }

  Session& session_;
  SwitchBench& bench_;
  Form form_;
};

}  // namespace

void run_on_switch(const Script& script, SwitchBench& bench) {
  for (const Form form : bench.forms()) {
    if (form != Form::decapsulated) {
      bench.set_circumstance(fmt::format(" (over {})", name(form)));
      Session session(script, bench, std::array{"ip", "ip", "srv6", "srv6_srh"}.at(raw(form)));
      session.run(std::make_shared<ScriptSwitch>(session, bench, form));
    }
  }
}

}  // namespace mrc::scripts
