// A script's QP on the device. This has what both roles share: packet numbers, and expecting packets.
#pragma once

#include <set>

#include "conformance/scripts/session.hpp"
#include "conformance/tester/peer.hpp"

namespace mrc::scripts {

/// A script counts a QP's packets from 1.
class ScriptQp : public Object {
 public:
  ScriptQp(Session& session, tester::Bench& bench) : session_(session), bench_(bench) {}

  Table properties() override;

 protected:
  virtual tester::Peer& peer() = 0;
  /// How long something that must happen may take, unless the script says.
  virtual Duration patience() { return bench_.profile().timing.reply; }
  /// Throws a Mistake if a QP in this role never sends that kind of packet, as its key in expect{} names it.
  virtual void need_role(std::string_view kind) const = 0;
  /// Likewise if the script has given it no cause.
  virtual void need_cause(std::string_view kind, std::optional<Psn> about) = 0;
  /// `own` and those of both roles.
  static Methods with_shared(Methods own);

  Session& session() const { return session_; }
  tester::Bench& bench() const { return bench_; }
  Psn psn_of(const Value& number);
  /// Ends as NOT_APPLICABLE if the QP allows none in flight.
  static void need_immediates(std::uint16_t allowed);
  /// It counts against the script's memory.
  std::uint32_t length_in(const Value& value) const;
  Value seen(const tester::Record& record) const {
    return std::make_shared<ScriptPacket>(session_, record.packet(), &record);
  }
  /// Addresses the packet for its plane.
  ScriptPacket on_its_plane(ScriptPacket packet) const;

 private:
  struct Wanted;
  Wanted read_wish(const Value& argument);
  /// The first that fits and that no expectation has taken.
  const tester::Record* find(const Wanted& wanted);

  Value psn(const Arguments& arguments);
  Value expect(const Arguments& arguments);
  void expect_no(const Arguments& arguments);
  void expect_state(const Arguments& arguments);
  void expect_no_completion(const Arguments& arguments);
  Value completions(const Arguments& arguments);
  void close(const Arguments& arguments);

  Session& session_;
  tester::Bench& bench_;
  std::set<FrameNumber> taken_;
};

/// The device sends on the first, and receives on the second.
std::shared_ptr<ScriptQp> make_requestor(Session& session, tester::Bench& bench,
                                         const tester::QpOptions& options);
std::shared_ptr<ScriptQp> make_responder(Session& session, tester::Bench& bench,
                                         const tester::QpOptions& options);

}  // namespace mrc::scripts
