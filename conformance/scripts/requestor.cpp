// device:requestor(): the device sends, and the tester answers as a correct responder but for what the script
// says.
#include <fmt/format.h>

#include <utility>

#include "conformance/scripts/qp.hpp"
#include "conformance/tester/responder_peer.hpp"

namespace mrc::scripts {
namespace {

using tester::Record;
using tester::ResponderPeer;

class RequestorQp : public ScriptQp {
 public:
  RequestorQp(Session& session, tester::Bench& bench, const tester::QpOptions& options)
      : ScriptQp(session, bench), peer_(bench, options) {
    peer_.lose_if([this](const Record& request) { return meets_harm(request); });
    peer_.filter_replies([this](wire::Packet& reply) { return lets_through(reply); });
    peer_.edit_sacks([this](const Record& trigger, wire::Sack& sack) {
      if (trigger.as<wire::Write>() != nullptr && marks_.erase(raw(trigger.bth().psn)) != 0) {
        sack.m = wire::PathMark::skip_once;
      }
    });
  }

  std::string_view kind() const override { return "a requestor"; }
  const Methods& methods() const override {
    static const Methods all = with_shared({{"write", method(&RequestorQp::write)},
                                            {"write_imm", method(&RequestorQp::write_imm)},
                                            {"trim", method(&RequestorQp::trim)},
                                            {"lose", method(&RequestorQp::lose)},
                                            {"mark", method(&RequestorQp::mark)},
                                            {"drop", method(&RequestorQp::drop)},
                                            {"edit", method(&RequestorQp::edit)},
                                            {"answer", method(&RequestorQp::answer)},
                                            {"await", method(&RequestorQp::await)},
                                            {"deliver", method(&RequestorQp::deliver)},
                                            {"ack", method(&RequestorQp::ack)},
                                            {"nak", method(&RequestorQp::nak)},
                                            {"nack", method(&RequestorQp::nack)},
                                            {"send", method(&RequestorQp::send)}});
    return all;
  }

  void expect_complete(const tester::Work& work, const Value& status) {
    const bool is_any_error = status == Value("error");
    const Status wanted = status.is_nil()
                              ? Status::success
                              : (is_any_error ? Status::other_error : status.choice<Status>("the status"));
    if (wanted == Status::retry_exceeded) {
      peer_.expect_retries_to_run_out();
    }
    const std::int32_t end = work.first_psn - peer_.psn(0) + work.count;
    if (wanted == Status::success && !answers_all_ && end > acknowledged_ && !session().has_bypassed()) {
      throw Mistake(
          R"(the tester sends no ACK now, so the request cannot succeed; add qp:answer "everything")");
    }
    std::optional<Completion> its;
    const auto is_complete = [&] {
      const std::vector<Completion>& all = peer_.completions();
      const auto found = std::ranges::find(all, work.request.id, &Completion::id);
      its = found != all.end() ? std::optional(*found) : std::nullopt;
      return its.has_value();
    };
    // Each new packet, each hole that closes and each harm that is done renews the wait.
    const auto progress = [&] {
      return std::tuple(peer_.highest_seen(), peer_.first_missing(), harms_done_);
    };
    const auto wait = [&] { return wanted == Status::retry_exceeded ? 8 * patience() : patience(); };
    for (auto before = progress();
         !is_complete() &&
         bench().wait_until([&] { return progress() != before || is_complete(); }, bench().now() + wait());) {
      before = progress();
    }
    const std::int32_t missing = peer_.first_missing() - peer_.psn(0);
    const tester::Records& copies = peer_.copies(peer_.first_missing());
    const std::string none = fmt::format(
        "none; {}", missing < peer_.packets_posted() ? fmt::format("packet {} has not arrived", missing + 1)
                                                     : "every packet has arrived");
    // A lost frame can fail a request or flush it, but not give it another outcome.
    const bool is_beyond_loss = its && wanted != Status::success && its->status != Status::retry_exceeded &&
                                its->status != Status::flushed;
    session().require(its && (is_any_error ? its->status != Status::success : its->status == wanted),
                      conclusive({fmt::format("Completion of request {}", work.request.id),
                                  is_any_error ? "an error" : std::string(name(wanted)),
                                  its ? std::string(name(its->status)) : none,
                                  its || copies.empty() ? bench().latest() : copies.back()->number},
                                 is_beyond_loss));
  }

 private:
  enum class Harm : std::uint8_t { trim, loss };
  /// A reply's opcode, and its number among those, from 1.
  using ReplyNumber = std::pair<wire::Opcode, std::int64_t>;

  tester::Peer& peer() override { return peer_; }
  /// What the script has lost, only the timer may bring back, and each expiry in a row may double it.
  Duration patience() override {
    constexpr Duration longest_timer = ack_timeout(RetryPolicy::max_timeout);
    const RetryPolicy& retry = peer_.connection().retry;
    const int doublings = std::clamp(harms_in_a_row_ - retry.linear, 0, int{RetryPolicy::max_timeout});
    return peer_.patience() +
           (harms_done_ == 0 ? Duration::zero()
                             : 4 * std::min(longest_timer, ack_timeout(retry.timeout) * (2 << doublings)));
  }

  void note_harm() {
    harms_in_a_row_ =
        std::exchange(harmed_at_, peer_.first_missing()) == peer_.first_missing() ? harms_in_a_row_ + 1 : 1;
    ++harms_done_;
  }

  /// A script whose harm never happened has not tested what it says.
  void insist_on(std::string what, std::optional<Psn> psn, std::function<bool()> has_happened) {
    session().at_end([this, what = std::move(what), psn, has_happened = std::move(has_happened)] {
      if (has_happened()) {
        return;
      }
      if (psn && !session().has_bypassed()) {
        need_posted(*psn);
      }
      throw Unmet(fmt::format("the script ended before {}, so it has not tested that", what));
    });
  }

  void need_cause(std::string_view kind, std::optional<Psn> about) override {
    if (kind == "write") {
      need_posted(about.value_or(peer_.psn(0)));
    }
  }

  void need_role(std::string_view kind) const override {
    if (kind != "write" && kind != "probe" && kind != "request") {
      throw Mistake(fmt::format(
          "a requestor sends no '{}', and expect is for the device's packets; expect a write or a probe",
          kind));
    }
  }

  void need_posted(Psn psn) {
    if (psn - peer_.psn(0) >= peer_.packets_posted()) {
      throw Mistake(fmt::format(
          "there is no packet {}, as the writes so far end at {}; post more first, or check the pmtu",
          psn - peer_.psn(0) + 1, peer_.packets_posted()));
    }
  }

  bool meets_harm(const Record& request) {
    const auto next = harms_.lower_bound(raw(request.bth().psn));
    if (request.as<wire::Write>() == nullptr || next == harms_.end() ||
        next->first != raw(request.bth().psn)) {
      return false;
    }
    note_harm();
    if (harms_.extract(next).mapped() == Harm::trim) {
      peer_.send_nack(request, wire::NackReason::trimmed);
    }
    return true;
  }

  bool lets_through(wire::Packet& reply) {
    const ReplyNumber number{reply.bth.opcode, ++replies_[reply.bth.opcode]};
    if (edits_.contains(number)) {
      session().set(reply, edits_.at(number));
    }
    if (drops_.contains(number)) {
      note_harm();
    }
    return !drops_.contains(number);
  }

  /// Takes the keys `sack`, `ack` and `nack` from `table`.
  std::vector<ReplyNumber> take_replies(Table& table) {
    std::vector<ReplyNumber> replies;
    for (const char* key : {"sack", "ack", "nack"}) {
      const wire::Opcode opcode = opcode_named(key);
      for (const Value& number : table.take(key).each()) {
        if (replies.emplace_back(opcode, number.integer(key, 1, INT32_MAX)).second <= replies_[opcode]) {
          throw Mistake(
              fmt::format("{} {} has been sent already; say this before the write", key, number.show()));
        }
        session().spend(sizeof(wire::Packet));
        insist_on(fmt::format("the tester's {} number {}", key, number.show()), std::nullopt,
                  [this, reply = replies.back()] { return replies_[reply.first] >= reply.second; });
      }
    }
    return replies;
  }

  /// Each argument is a packet's number, or a list of them.
  std::vector<Psn> psns_in(const Arguments& arguments) {
    std::vector<Psn> psns;
    for (const Value& argument : arguments.all) {
      for (const Value& number : argument.each()) {
        psns.push_back(psn_of(number));
        session().spend(sizeof(wire::Packet));
      }
    }
    return psns;
  }

  void plan(Harm harm, const Arguments& arguments) {
    for (const Psn psn : psns_in(arguments)) {
      if (psn - peer_.first_missing() < 0) {
        throw Mistake(
            fmt::format("packet {} has arrived already; say this before the write", psn - peer_.psn(0) + 1));
      }
      harms_.emplace(raw(psn), harm);
      insist_on(fmt::format("packet {} came often enough to meet that harm", psn - peer_.psn(0) + 1), psn,
                [this, psn] { return !harms_.contains(raw(psn)); });
    }
  }

  const Record& latest_copy(const Value& number) {
    const Psn psn = psn_of(number);
    need_posted(psn);
    return peer_.await_packet(psn);
  }

  Value post(const Arguments& arguments, bool immediate);
  Value write(const Arguments& arguments) { return post(arguments, /*immediate=*/false); }
  Value write_imm(const Arguments& arguments) { return post(arguments, /*immediate=*/true); }
  void trim(const Arguments& arguments) { plan(Harm::trim, arguments); }
  void lose(const Arguments& arguments) { plan(Harm::loss, arguments); }

  void mark(const Arguments& arguments) {
    for (const Psn psn : psns_in(arguments)) {
      marks_.insert(raw(psn));
      insist_on(fmt::format("packet {} was marked", psn - peer_.psn(0) + 1), psn,
                [this, psn] { return !marks_.contains(raw(psn)); });
    }
  }

  void drop(const Arguments& arguments) {
    Table table = arguments[0].table("what to drop (the keys are sack, ack, nack and write)");
    lose({{table.take("write")}});
    std::ranges::copy(take_replies(table), std::inserter(drops_, drops_.end()));
    table.expect_no_more({"sack", "ack", "nack", "write"});
  }

  void edit(const Arguments& arguments) {
    Table fields = arguments[0].table("what to edit");
    const std::vector<ReplyNumber> replies = take_replies(fields);
    if (replies.empty()) {
      throw Mistake("say which reply to edit, like { sack = 2, mpr = 0 }; the others are ack and nack");
    }
    for (const ReplyNumber& reply : replies) {
      // A wrong name is found on this line, and not when the reply is due.
      session().pattern(reply.first, fields);
      edits_[reply] = fields;
    }
  }

  void answer(const Arguments& arguments) {
    const auto answers = static_cast<ResponderPeer::Answers>(
        arguments[0].choice("what to answer", {"everything", "sacks_only", "nothing", "probes_only"}));
    if (answers_all_) {
      acknowledged_ = std::max(acknowledged_, peer_.first_missing() - peer_.psn(0));
    }
    answers_all_ = answers == ResponderPeer::Answers::everything;
    answers_all_ ? peer_.resume() : peer_.answer(answers);
  }

  Value await(const Arguments& arguments) {
    if (arguments[0].is_nil()) {
      peer_.await_stop(peer_.psn(peer_.packets_posted() - 1));
      return {};
    }
    return seen(latest_copy(arguments[0]));
  }

  void deliver(const Arguments& arguments) {
    for (const Value& number : arguments.all) {
      peer_.accept(latest_copy(number));
      acknowledged_ = std::max(acknowledged_, peer_.first_missing() - peer_.psn(0));
    }
  }

  /// An ACK and a NAK both acknowledge what comes before.
  Value send_aeth(Psn psn, wire::Syndrome syndrome) {
    acknowledged_ = std::max(acknowledged_, psn - peer_.psn(0) + 1);
    return raw(peer_.send_ack(psn, syndrome));
  }

  Value ack(const Arguments& arguments) { return send_aeth(psn_of(arguments[0]), wire::Syndrome::ack); }

  Value nak(const Arguments& arguments) {
    const auto syndrome =
        plain_value("aeth.syndrome", arguments[1]).number<std::uint8_t>("the syndrome", 0, 255);
    return send_aeth(latest_copy(arguments[0]).bth().psn, wire::Syndrome{syndrome});
  }

  Value nack(const Arguments& arguments) {
    const auto reason =
        plain_value("neth.nack_reason", arguments[1]).number<std::uint8_t>("the reason", 0, 255);
    return raw(peer_.send_nack(latest_copy(arguments[0]), wire::NackReason{reason}));
  }

  /// The SACK that a packet would get now, with other fields.
  Value send(const Arguments& arguments) {
    Table fields = arguments[0].table("what to send");
    const Value number = fields.take("sack");
    if (number.is_nil()) {
      throw Mistake("say which packet the SACK is for, like { sack = 2, mpr = 0 }");
    }
    const Record& trigger = latest_copy(number);
    ScriptPacket sack(session(), peer_.make_sack(trigger));
    sack.plane = trigger.plane;
    sack.packet.ethernet = bench().envelope({}).ethernet;
    const ScriptPacket changed = on_its_plane(sack.with(fields));
    return raw(bench().send(changed.encoded(), changed.plane));
  }

  ResponderPeer peer_;
  /// By PSN. Each is for one copy, in the order given.
  std::multimap<std::uint32_t, Harm> harms_;
  std::set<std::uint32_t> marks_;
  std::map<wire::Opcode, std::int64_t> replies_;
  std::set<ReplyNumber> drops_;
  std::map<ReplyNumber, Table> edits_;
  int harms_done_ = 0;
  /// While `harmed_at_` has been the first packet missing.
  int harms_in_a_row_ = 0;
  Psn harmed_at_;
  bool answers_all_ = true;
  /// The packets that an ACK may have covered, if the tester does not answer all.
  std::int32_t acknowledged_ = 0;
};

class PostedRequest : public Object {
 public:
  PostedRequest(RequestorQp& qp, const tester::Work& work, std::int32_t first)
      : qp_(qp), work_(work), first_(first) {}

  std::string_view kind() const override { return "a request"; }
  const Methods& methods() const override {
    static const Methods all{{"expect_complete", method(&PostedRequest::expect_complete)}};
    return all;
  }
  Table properties() override {
    const SendRequest& request = work_.request;
    return {.keys = {{"first", first_},
                     {"last", first_ + work_.count - 1},
                     {"count", work_.count},
                     {"address", request.remote_address},
                     {"r_key", raw(request.r_key)},
                     {"immediate", request.immediate ? Value(*request.immediate) : Value()}}};
  }

 private:
  void expect_complete(const Arguments& arguments) { qp_.expect_complete(work_, arguments[0]); }

  RequestorQp& qp_;
  tester::Work work_;
  std::int32_t first_;
};

Value RequestorQp::post(const Arguments& arguments, bool immediate) {
  if (immediate) {
    need_immediates(peer_.connection().max_wimm);
  }
  tester::Work work = peer_.prepare(length_in(arguments[0]), immediate);
  peer_.post(work);
  return std::make_shared<PostedRequest>(*this, work, work.first_psn - peer_.psn(0) + 1);
}

}  // namespace

std::shared_ptr<ScriptQp> make_requestor(Session& session, tester::Bench& bench,
                                         const tester::QpOptions& options) {
  return std::make_shared<RequestorQp>(session, bench, options);
}

}  // namespace mrc::scripts
