// device:responder(): the tester sends just what the script says, and the device answers.
#include <fmt/format.h>

#include "conformance/scripts/qp.hpp"
#include "conformance/tester/requestor_peer.hpp"
#include "reference/wire/fields.hpp"

namespace mrc::scripts {
namespace {

class ResponderQp;

class ScriptMessage : public Object {
 public:
  ScriptMessage(ResponderQp& owner, tester::Message content, std::int64_t first_number)
      : qp(owner), message(std::move(content)), first(first_number) {}

  std::string_view kind() const override { return "a message"; }
  const Methods& methods() const override;
  Table properties() override {
    return {.keys = {{"first", first},
                     {"last", first + std::ssize(message.packets) - 1},
                     {"count", message.packets.size()},
                     {"address", message.address},
                     {"immediate", message.immediate ? Value(*message.immediate) : Value()}}};
  }
  /// A number gives that packet of the message.
  Value get(const Value& key) override;

  ResponderQp& qp;
  tester::Message message;
  std::int64_t first;
};

class ResponderQp : public ScriptQp {
 public:
  ResponderQp(Session& session, tester::Bench& bench, const tester::QpOptions& options)
      : ScriptQp(session, bench), peer_(bench, options) {}

  std::string_view kind() const override { return "a responder"; }
  const Methods& methods() const override {
    static const Methods all = with_shared({{"write", method(&ResponderQp::write)},
                                            {"write_imm", method(&ResponderQp::write_imm)},
                                            {"packet", method(&ResponderQp::packet)},
                                            {"send", method(&ResponderQp::send)},
                                            {"probe", method(&ResponderQp::probe)},
                                            {"is_placed", method(&ResponderQp::is_placed)},
                                            {"expect_placed", method(&ResponderQp::expect_placed)},
                                            {"expect_untouched", method(&ResponderQp::expect_untouched)}});
    return all;
  }
  Table properties() override {
    Table all = ScriptQp::properties();
    all.keys.insert(all.keys.end(), {{"address", peer_.region().address}, {"length", peer_.region().length}});
    return all;
  }

  Value wrap(const wire::Packet& packet) { return std::make_shared<ScriptPacket>(session(), packet); }

  void expect_ack(const tester::Message& message) {
    need_valid(peer_.psn(0), message.last_psn());
    peer_.expect_ack(session().requirement(), message.last_psn());
  }

  void expect_in_memory(const tester::Message& message) {
    need_valid(message[0].bth.psn, message.last_psn());
    peer_.expect_placed(session().requirement(), message);
  }

  void expect_complete(const tester::Message& message) {
    need_valid(peer_.psn(0), message.last_psn());
    // Where a packet without AR has closed the last hole, an ACK need not come until it is asked for.
    const auto is_acknowledged = [&] {
      return peer_.find([&](const tester::Record& r) {
        return is_nak(r) || (is_ack(r) && r.bth().psn - message.last_psn() >= 0);
      }) != nullptr;
    };
    if (!bench().wait_until(is_acknowledged, bench().now() + bench().profile().timing.settle) &&
        is_disordered_) {
      peer_.send(tester::with_ar(peer_.resent(message.packets.back())));
    }
    expect_ack(message);
    expect_in_memory(message);
    if (message.immediate) {
      const bool is_delivered = bench().wait_until([&] {
        return std::ranges::count(peer_.completions(), message.immediate, &Completion::immediate) != 0;
      });
      session().require(is_delivered, {"Completion of a WriteIMM that has been acknowledged",
                                       fmt::format("a receive with immediate {:#x}", *message.immediate),
                                       tester::to_string(peer_.completions()), bench().latest()});
    }
  }

 private:
  tester::Peer& peer() override { return peer_; }

  void need_role(std::string_view kind) const override {
    if (kind == "write" || kind == "probe") {
      throw Mistake(
          fmt::format("a responder sends no '{}', and expect is for the device's packets; expect an ack, a "
                      "sack or a nack",
                      kind));
    }
  }

  void need_cause(std::string_view kind, std::optional<Psn> about) override {
    if (kind == "nack" && has_trimmed_) {
      bench().need(tester::Capability::trim_nack);
    }
    if (!has_sent_ && kind != "request") {
      throw Mistake("nothing has been sent, so the device has nothing to answer; add qp:send(...) first");
    }
    if (about && kind != "nack") {
      need_sent(peer_.psn(0), *about);
    }
  }

  /// Otherwise the script would fail a device for its own omission.
  void need_sent(Psn first, Psn last) {
    for (std::int32_t position = first - peer_.psn(0); position <= last - peer_.psn(0); ++position) {
      if (!sent_whole_.contains(position) && !session().has_bypassed()) {
        throw Mistake(
            fmt::format("packet {0} has not been sent whole and within the window, so the device cannot be "
                        "done; add qp:send({0})",
                        position + 1));
      }
    }
  }

  /// The same for what the script has done to a message, or left undone.
  void need_valid(Psn first, Psn last) {
    need_sent(first, last);
    const auto fault = faults_.lower_bound(first - peer_.psn(0));
    if (fault != faults_.end() && fault->first <= last - peer_.psn(0) && !session().has_bypassed()) {
      throw Mistake(fmt::format(
          "packet {} {}, so the message need not succeed; say what should happen with qp:expect{{}}",
          fault->first + 1, fault->second));
    }
  }

  /// Those that decide what a responder does with a write.
  static auto decisive_fields(const wire::Packet& write) {
    constexpr auto decisive = std::to_array<std::string_view>(
        {"bth.opcode", "bth.p_key", "bth.tver", "meth.msn", "meth.rqmsn", "reth.va", "reth.r_key",
         "reth.dmalen", "immdt.value", "payload.length", "udp.dport", "ip.src", "ip.dst"});
    auto kept = fields(write);
    std::erase_if(kept,
                  [&](const wire::Field& field) { return std::ranges::count(decisive, field.name) == 0; });
    return kept;
  }

  void note_sent(const wire::Packet& write) {
    const std::int32_t position = write.bth.psn - peer_.psn(0);
    if (write.bth.dqp != peer_.device_qpn() || position - in_order_ >= peer_.range() ||
        position < in_order_ || !sent_whole_.insert(position).second) {
      return;
    }
    is_disordered_ = is_disordered_ || position != in_order_;
    if (position < std::ssize(packets_) &&
        decisive_fields(write) != decisive_fields(packets_[static_cast<std::size_t>(position)])) {
      faults_.emplace(position, "was sent with other fields");
    }
    if (has_immediate(write.bth.opcode) &&
        std::count_if(packets_.begin() + std::min<std::ptrdiff_t>(in_order_, std::ssize(packets_)),
                      packets_.begin() + std::min<std::ptrdiff_t>(position, std::ssize(packets_)),
                      [](const wire::Packet& each) { return has_immediate(each.bth.opcode); }) >=
            peer_.connection().max_wimm_dest) {
      faults_.emplace(position, "was one WriteIMM more in flight than max_wimm allows");
    }
    while (sent_whole_.contains(in_order_)) {
      ++in_order_;
    }
  }

  Value add(const Arguments& arguments, bool immediate) {
    Table options = arguments[1].table("the options");
    const Value receive = options.take("receive");
    options.expect_no_more({"receive"});
    const std::uint32_t length = length_in(arguments[0]);
    if (immediate) {
      need_immediates(peer_.connection().max_wimm_dest);
    }
    if (!peer_.has_room_for(length)) {
      throw Mistake(
          fmt::format("the QP's memory is used up; ask for more, like device:responder{{ room = {} }}",
                      2 * (std::size_t{peer_.region().length} + length)));
    }
    const bool lacks_receive = immediate && !receive.is_nil() && !receive.flag("receive");
    peer_.post_receives(immediate && !lacks_receive ? 1 : 0);
    const auto made = std::make_shared<ScriptMessage>(
        *this, immediate ? peer_.write_imm(length) : peer_.write(length), std::ssize(packets_) + 1);
    packets_.insert(packets_.end(), made->message.packets.begin(), made->message.packets.end());
    if (lacks_receive) {
      faults_.emplace(std::ssize(packets_) - 1, "has no receive");
    }
    return made;
  }
  Value write(const Arguments& arguments) { return add(arguments, /*immediate=*/false); }
  Value write_imm(const Arguments& arguments) { return add(arguments, /*immediate=*/true); }

  /// From a message, a packet, a packet's number, or a list of those.
  void collect(const Value& item, std::vector<ScriptPacket>& into) {
    if (const auto* whole = item.object<ScriptMessage>()) {
      if (&whole->qp != this) {
        throw Mistake("that message is another QP's; use the QP that made it");
      }
      for (const wire::Packet& each : whole->message.packets) {
        into.emplace_back(session(), each);
      }
    } else if (const auto* one = item.object<ScriptPacket>()) {
      into.push_back(*one);
    } else if (const auto* list = item.get_if<Table>(); list != nullptr && list->keys.empty()) {
      for (const Value& each : list->list) {
        collect(each, into);
      }
    } else if (const auto position = static_cast<std::size_t>(psn_of(item) - peer_.psn(0));
               position < packets_.size()) {
      into.emplace_back(session(), packets_[position]);
    } else {
      throw Mistake(fmt::format(
          "there is no packet {}, as the writes so far end at {}; make more with qp:write() first",
          position + 1, packets_.size()));
    }
    if (into.size() > tester::Recorder::max_frames / 2) {
      throw Mistake("that is too many packets at once; send fewer");
    }
  }

  std::vector<ScriptPacket> packets_in(std::span<const Value> items) {
    std::vector<ScriptPacket> all;
    for (const Value& item : items) {
      collect(item, all);
    }
    if (all.empty()) {
      throw Mistake("say which packets: a message, a packet, or a packet's number");
    }
    return all;
  }

  Value packet(const Arguments& arguments) {
    if (arguments[0].get_if<std::string>() == nullptr) {
      return std::make_shared<ScriptPacket>(packets_in(arguments.all).front());
    }
    if (arguments[0].choice("the packet's kind", {"probe", "endpoint_request"}) == 0) {
      return wrap(peer_.make_probe());
    }
    return wrap(peer_.make_endpoint_request(
        {.op = wire::EndpointOp::port_status, .port_status_mask = bench().all_planes_mask()}, ++requests_));
  }

  Value send(const Arguments& arguments) {
    const auto* last = arguments.all.empty() ? nullptr : arguments.all.back().get_if<Table>();
    const bool has_fields = last != nullptr && !last->keys.empty();
    const Table fields = has_fields ? *last : Table();
    for (const ScriptPacket& each :
         packets_in(std::span(arguments.all).first(arguments.all.size() - (has_fields ? 1 : 0)))) {
      const ScriptPacket changed = on_its_plane(each.with(fields));
      peer_.send(changed.packet, changed.encoded(), changed.plane);
      has_sent_ = true;
      has_trimmed_ = has_trimmed_ || changed.trim != ScriptPacket::Trim::none;
      if (changed.packet.as<wire::Write>() != nullptr && changed.trim == ScriptPacket::Trim::none &&
          !changed.has_bad_icrc) {
        note_sent(changed.packet);
      }
    }
    return raw(bench().latest());
  }

  Value probe(const Arguments& arguments) {
    has_sent_ = true;
    if (arguments[0].is_nil()) {
      // A probe may overtake data inside the device.
      if (!sent_whole_.empty()) {
        bench().settle();
      }
      return seen(peer_.probe(session().requirement()));
    }
    const ScriptPacket changed =
        ScriptPacket(session(), peer_.make_probe()).with(arguments[0].table("the fields"));
    const tester::Record* answer = peer_.try_probe(changed.packet);
    session().require(answer != nullptr, {"Answer to a probe with " + arguments[0].show(), "a SACK",
                                          "none in three tries", bench().latest()});
    return seen(*answer);
  }

  /// Those that `arguments` name, each of which aims at the QP's memory.
  std::vector<wire::Packet> writes_in(const Arguments& arguments) {
    const tester::Extent region = peer_.region();
    std::vector<wire::Packet> writes;
    for (const ScriptPacket& each : packets_in(arguments.all)) {
      const auto* write = writes.emplace_back(each.packet).as<wire::Write>();
      if (write == nullptr || write->reth.va - region.address > region.length - write->payload.size()) {
        throw Mistake("that packet has no place in the QP's memory; name a write that has");
      }
    }
    return writes;
  }

  bool reaches_memory(const wire::Packet& write) {
    if (!sent_whole_.contains(write.bth.psn - peer_.psn(0)) && !session().has_bypassed()) {
      throw Mistake("that packet has not been sent whole; send it first");
    }
    return bench().wait_until([&] { return peer_.is_placed(write); });
  }

  std::string payload_of(const wire::Packet& write) const {
    return fmt::format("Payload of packet {}", write.bth.psn - peer_.psn(0) + 1);
  }

  Value is_placed(const Arguments& arguments) {
    return std::ranges::all_of(writes_in(arguments),
                               [&](const wire::Packet& write) { return reaches_memory(write); });
  }

  void expect_placed(const Arguments& arguments) {
    for (const wire::Packet& write : writes_in(arguments)) {
      const bool is_there = reaches_memory(write);
      session().require(is_there,
                        {payload_of(write), "in memory", "not there", peer_.frame_of(write.bth.psn)});
    }
  }

  void expect_untouched(const Arguments& arguments) {
    const FrameNumber cause = bench().latest();
    bench().settle();
    for (const wire::Packet& write : writes_in(arguments)) {
      session().require(peer_.is_untouched(write),
                        conclusive({payload_of(write), "not in memory", "there", cause}));
    }
  }

  tester::RequestorPeer peer_;
  /// By position. A packet beyond the window does not count as sent.
  std::vector<wire::Packet> packets_;
  std::set<std::int32_t> sent_whole_;
  std::map<std::int32_t, std::string_view> faults_;
  std::int32_t in_order_ = 0;
  bool has_sent_ = false;
  bool has_trimmed_ = false;
  bool is_disordered_ = false;
  std::uint16_t requests_ = 0;
};

const Methods& ScriptMessage::methods() const {
  const auto on_its_qp = [](void (ResponderQp::*check)(const tester::Message&)) {
    return [check](Object& object, const Arguments& /*arguments*/) {
      auto& self = dynamic_cast<ScriptMessage&>(object);
      (self.qp.*check)(self.message);
      return Value();
    };
  };
  static const Methods all{{"expect_ack", on_its_qp(&ResponderQp::expect_ack)},
                           {"expect_placed", on_its_qp(&ResponderQp::expect_in_memory)},
                           {"expect_complete", on_its_qp(&ResponderQp::expect_complete)}};
  return all;
}

Value ScriptMessage::get(const Value& key) {
  return key.get_if<std::int64_t>() == nullptr
             ? Object::get(key)
             : qp.wrap(message[key.number<std::size_t>("the packet's place in the message", 1,
                                                       std::ssize(message.packets)) -
                               1]);
}

}  // namespace

std::shared_ptr<ScriptQp> make_responder(Session& session, tester::Bench& bench,
                                         const tester::QpOptions& options) {
  return std::make_shared<ResponderQp>(session, bench, options);
}

}  // namespace mrc::scripts
