// One run of a script, and what endpoints and switches have in common: its functions, and packets.
#pragma once

#include "conformance/scripts/packet_fields.hpp"
#include "conformance/scripts/script.hpp"

namespace mrc::scripts {

/// Something that the script has planned, and to which the device has given no occasion.
struct Unmet : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The script's globals. What it makes lasts as long as this.
class Session : public Object {
 public:
  Session(const Script& script, tester::Recorder& bench, std::string_view encapsulation)
      : script_(script), bench_(bench), encapsulation_(encapsulation) {}

  /// `subject` becomes the variable `device` or `switch`. Throws Stop.
  void run(const std::shared_ptr<Object>& subject);

  const Script& script() const { return script_; }
  tester::Recorder& bench() const { return bench_; }
  /// The one that an expectation now tests.
  RequirementId requirement() const { return requirement_; }
  /// Ends the script unless `holds`.
  void require(bool holds, Claim claim) { bench_.require(requirement_, holds, std::move(claim)); }
  /// Counts bytes that the tester keeps for the script, and throws a Mistake past the limit.
  void spend(std::size_t bytes);
  void set(wire::Packet& packet, const Table& fields);
  Pattern pattern(wire::Opcode opcode, const Table& fields) const;
  /// The script has learnt or chosen a PSN, so a number that it gives for one need not be a slip.
  void note_psn() { knows_a_psn_ = true; }
  /// `check` throws if the script has ended without what this line has asked for.
  void at_end(std::function<void()> check) { checks_.emplace_back(line_, std::move(check)); }
  /// After a raw frame or a call of its own, the QPs no longer know all that the script has done.
  void note_bypass() { has_bypassed_ = true; }
  bool has_bypassed() const { return has_bypassed_; }

  std::string_view kind() const override { return "a script"; }
  const Methods& methods() const override;
  Table properties() override;
  Value get(const Value& key) override;

 private:
  void begin_call(int line);
  void check_end();
  void refuse_blind_psns(wire::Opcode opcode, const Table& fields) const;
  void tests(const Arguments& arguments);
  void assumes(const Arguments& arguments);
  void seed(const Arguments& arguments);
  void wait(const Arguments& arguments);
  void note(const Arguments& arguments);
  void skip(const Arguments& arguments);
  void expect_equal(const Arguments& arguments);
  Value random(const Arguments& arguments);

  const Script& script_;
  tester::Recorder& bench_;
  std::string_view encapsulation_;
  std::weak_ptr<Object> subject_;
  RequirementId requirement_{script_expectation};
  Instant start_ = bench_.now();
  int line_ = 0;
  std::size_t spent_ = 0;
  bool has_bypassed_ = false;
  bool knows_a_psn_ = false;
  std::vector<std::pair<int, std::function<void()>>> checks_;
  std::deque<Buffer> storage_;
};

/// One that is yet to be sent, or one that has been seen. Its properties are its fields.
class ScriptPacket : public Object {
 public:
  ScriptPacket(Session& session, const wire::Packet& content, const tester::Record* seen = nullptr)
      : packet(content), record(seen), session_(session) {}

  /// A copy with these fields, which may include `ce`, `trimmed`, `bad_icrc` and `plane`.
  ScriptPacket with(Table fields) const;

  Buffer encoded() const;
  /// Ends the script at the first field that differs.
  void expect(const Arguments& arguments);

  std::string_view kind() const override { return "a packet"; }
  const Methods& methods() const override;
  Value get(const Value& key) override;

  enum class Trim : std::uint8_t { none, trimmed, last_hop };

  wire::Packet packet;
  const tester::Record* record;
  Trim trim = Trim::none;
  bool has_bad_icrc = false;
  Plane plane{};
  /// Of a switch, from 1.
  std::int64_t output = 1;

 private:
  Value changed(const Arguments& arguments) const;
  Value bytes(const Arguments& arguments) const;

  Session& session_;
};

}  // namespace mrc::scripts
