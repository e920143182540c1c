#include "conformance/explorer/sender.hpp"

#include "reference/wire/encode.hpp"
#include "reference/wire/text.hpp"
#include "reference/wire/trim.hpp"

namespace mrc::explorer {

using wire::Opcode;
using wire::Packet;

void Sender::take(const Step& step) {
  switch (step.action) {
    case Action::write:
    case Action::write_imm:
      add(step);
      break;
    case Action::duplicate:
      repeat(step);
      break;
    case Action::probe:
      await(Wait::answers);
      probe(step);
      await(Wait::everything);
      break;
    case Action::drain:
      drain();
      break;
    case Action::fill:
      fill(step);
      break;
    case Action::bad:
      send_void(step);
      break;
    case Action::fault:
      send_fault(step);
      break;
    case Action::volume:
      send_volume(step);
      break;
    default:
      decide(step);
  }
  if (has(step, "wait=yes")) {
    await(Wait::answers);
  }
}

std::int64_t Sender::first_missing() const {
  return waiting_.empty() ? made_ : std::ranges::min(waiting_, {}, &Item::position).position;
}

State Sender::state() const {
  const std::int64_t missing = first_missing();
  const Psn first = qp_.connection.rq_psn;
  if (missing < made_ && raw(first + made_) < raw(first + (missing - 1))) {
    return State::wrap;
  }
  if (missing > highest_sent_) {
    return State::in_order;
  }
  if (open_immediates_ > 0 && open_immediates_ == qp_.connection.max_wimm_dest) {
    return State::immediates;
  }
  return highest_sent_ - missing > wire::bitmap_bits ? State::deep_hole : State::hole;
}

void Sender::post_receive() {
  bench_.agent().call(tester::PostReceive{qp_.qpn, receives_++});
}

void Sender::note_written(std::uint64_t address, std::uint32_t length) {
  written_ = {std::min(address, written_ ? written_->first : address),
              std::max(address + length, written_ ? written_->second : 0)};
}

std::vector<Sender::Item> Sender::make_message(const Step& step, std::uint32_t length,
                                               std::optional<std::uint64_t> address) {
  const bool immediate = step.action == Action::write_imm;
  const std::uint32_t shift = has(step, "region=odd") ? 1 + bench_.random().below(7) : 0;
  wire::Reth reth{address ? *address : qp_.arena.take(length + shift) + shift, qp_.arena.r_key(), length};
  note_written(reth.va, length);
  if (has(step, "region=null") && length == 0) {
    reth = {};
  } else if (has(step, "region=exact") && length > 0) {
    if (const auto keys = qp_.arena.add_key({{reth.va, length}, /*remote_write=*/true})) {
      reth.r_key = keys_.emplace_back(*keys).r_key;
    }
  }
  wire::Meth meth{.msn = bench_.first_msn() + messages_++};
  if (immediate || has(step, "rqmsn=any")) {
    meth.rqmsn = immediate ? bench_.first_rqmsn() + immediates_++
                           : Msn(static_cast<std::uint32_t>(bench_.random().next()));
  }

  const Bytes data = qp_.arena.payload(length);
  const wire::ImmDt value{qp_.immediate_of(step)};
  const std::size_t pmtu = qp_.connection.pmtu;
  std::vector<Item> items(wire::packet_count(length, qp_.connection.pmtu));
  for (std::size_t part = 0; part < items.size(); ++part) {
    const Opcode opcode = wire::write_opcode(part, items.size(), immediate);
    Packet& packet = items[part].packet;
    items[part].position = made_;
    packet.bth = {.se = has_immediate(opcode) && has(step, "solicited=yes"),
                  .p_key = bench_.profile().p_key,
                  .dqp = qp_.qpn,
                  .a = ends_message(opcode),
                  .psn = qp_.connection.rq_psn + made_++};
    set_write(packet, opcode,
              {.meth = meth,
               .reth = {reth.va + part * pmtu, reth.r_key, length},
               .immdt = has_immediate(opcode) ? std::optional(value) : std::nullopt,
               .payload = data.subspan(part * pmtu, std::min(pmtu, length - part * pmtu))});
  }
  return items;
}

/// Software must keep to the responder's WriteIMM limit (6.3.3).
void Sender::add(const Step& step) {
  Step possible = step;
  if (step.action == Action::write_imm && qp_.connection.max_wimm_dest == 0) {
    possible.action = Action::write;
  }
  if (possible.action == Action::write_imm) {
    if (open_immediates_ == qp_.connection.max_wimm_dest) {
      drain();
    }
    ++open_immediates_;
    post_receive();
  }
  const std::vector<Item> items = make_message(possible, has(step, "region=null") ? 0 : qp_.length_of(step));
  waiting_.insert(waiting_.end(), items.begin(), items.end());
}

Plane Sender::plane_of(const Step& step) const {
  return static_cast<Plane>(has(step, "plane=other") ? bench_.planes() - 1 : 0);
}

/// Every copy has a TSETH if the first had one.
Packet Sender::dress(Item& item, const Step& step) {
  Packet& kept = item.packet;
  const wire::Codepoints& points = bench_.profile().codepoints;
  if (auto* write = kept.as<wire::Write>(); write != nullptr && (!item.was_sent || kept.bth.ts)) {
    const std::optional<wire::Tseth> stamp = timestamp_of(step, bench_.random());
    write->tseth = stamp || !item.was_sent ? stamp : timestamp_of(with(step, "stamp=any"), bench_.random());
    kept.bth.ts = write->tseth.has_value();
  }
  Packet packet = kept;
  packet.bth.rtx = std::exchange(item.was_sent, true) != has(step, "rtx=flipped");
  packet.bth.a = pick(step, "ar", {packet.bth.a, true, false});
  // RoCE devices set MigReq.
  packet.bth.m = has(step, "bits=set");
  packet.bth.p_key &= has(step, "member=limited") ? std::uint16_t{0x7FFF} : std::uint16_t{0xFFFF};

  const Dscp usual = packet.bth.rtx ? points.trimmable_retx : points.trimmable;
  static_cast<wire::Envelope&>(packet) =
      bench_.packet(packet.bth.opcode, pick(step, "class", {usual, points.no_trim, points.trimmable, usual}),
                    qp_.qpn, plane_of(step));
  set_path(packet, step);
  packet.ip.ecn = pick(step, "ecn", {wire::Ecn::ect0, wire::Ecn::not_ect, wire::Ecn::ect1, wire::Ecn::ect0});
  packet = qp_.wrap(packet, step);
  if (step.action == Action::mark || has(step, "ecn=ce")) {
    (packet.outer ? packet.outer->ip : packet.ip).ecn = wire::Ecn::ce;
  }
  return packet;
}

bool Sender::fits(std::int64_t position) const {
  return position < model().received() + model().window();
}

void Sender::deliver_before(std::int64_t end) {
  const auto is_later = [end](const Item& item) { return item.position >= end; };
  const auto first = std::stable_partition(waiting_.begin(), waiting_.end(), is_later);
  std::vector<Item> earlier(first, waiting_.end());
  waiting_.erase(first, waiting_.end());
  std::ranges::sort(earlier, {}, &Item::position);
  for (auto item = earlier.begin(); item != earlier.end(); ++item) {
    try {
      transmit(*item, {});
    } catch (const QpOver&) {
      waiting_.insert(waiting_.end(), item, earlier.end());
      throw;
    }
  }
}

void Sender::make_room(std::int64_t position) {
  if (!fits(position)) {
    deliver_before(position - model().window() / 2);
    await(Wait::account);
  }
  if (!fits(position)) {
    throw QpOver();
  }
}

void Sender::transmit(Item item, const Step& step) {
  constexpr int longest_burst = 64;
  constexpr std::size_t most_kept = 512;
  make_room(item.position);
  item.plane = plane_of(step);
  bench_.send(dress(item, step), item.plane);
  highest_sent_ = std::max(highest_sent_, item.position);
  open_.erase(open_.begin(), open_.lower_bound(model().acked()));
  open_.insert_or_assign(item.position, item);
  arrived_.push_back(item);
  if (arrived_.size() > most_kept) {
    arrived_.erase(arrived_.begin() + 1);
  }
  if (++burst_ >= longest_burst) {
    await(Wait::answers);
  }
}

void Sender::decide(const Step& step) {
  if (waiting_.empty()) {
    return;
  }
  if (step.action != Action::overtake && step.action != Action::lose) {
    make_room(waiting_.front().position);
  }
  Item item = waiting_.front();
  waiting_.pop_front();
  if (step.action == Action::overtake) {
    waiting_.insert(waiting_.begin() + std::min<std::ptrdiff_t>(step.amount, std::ssize(waiting_)), item);
  } else if (step.action == Action::lose) {
    bench_.remark(summarise(item.packet), /*is_lost_frame=*/true);
    item.was_sent = true;
    waiting_.push_back(item);
  } else if (step.action == Action::trim) {
    const Packet packet = dress(item, step);
    Buffer frame = encode(packet);
    const std::size_t after_bth = wire::parse_envelope(frame)->offsets.bth + wire::Bth::size;
    const std::size_t to_tseth = wire::Meth::size + (packet.bth.ts ? wire::Tseth::size : 0);
    const wire::Codepoints& points = bench_.profile().codepoints;
    wire::trim(frame,
               after_bth + pick<std::size_t>(step, "keep",
                                             {100, packet.bth.ts ? to_tseth : 0, to_tseth + wire::Reth::size,
                                              frame.size()}),
               pick(step, "mark", {points.trimmed, points.trimmed_lasthop}),
               pick(step, "ip_length", {wire::IpLength::corrected, wire::IpLength::stale}));
    bench_.send(std::move(frame), plane_of(step));
    waiting_.push_back(item);
  } else {
    transmit(item, step);
  }
}

/// A duplicate may be trimmed too. Where one is aimed at memory that is settled, the host has put newer data
/// there.
void Sender::repeat(const Step& step) {
  if (has(step, "age=settled")) {
    drain();
  }
  if (arrived_.empty()) {
    return;
  }
  const std::size_t back =
      std::min<std::size_t>(has(step, "age=oldest") ? SIZE_MAX : step.amount, arrived_.size() - 1);
  Item item = arrived_[arrived_.size() - 1 - back];
  const wire::Write& write = *item.packet.as<wire::Write>();
  const bool is_over_newer = item.position < settled_ && !write.payload.empty() && !has(step, "age=given");
  if (is_over_newer) {
    bench_.agent().call(tester::WriteMemory{write.reth.va, Buffer(write.payload.size(), 0x5A)});
  }
  // On another plane it could overtake the first copy, and take its place.
  const Step safe = item.position < model().received()
                        ? step
                        : with(step, item.plane == Plane{} ? Choice("plane=first") : Choice("plane=other"));
  Buffer frame = encode(dress(item, safe));
  if (has(step, "copy=trimmed")) {
    wire::trim(frame, wire::parse_envelope(frame)->offsets.bth + 100, bench_.profile().codepoints.trimmed);
  }
  bench_.send(std::move(frame), plane_of(safe));
  if (is_over_newer) {
    await(Wait::answers);
    bench_.pause(qp_.moment());
    qp_.arena.show(write.reth.va, write.reth.va + write.payload.size());
  }
}

Packet Sender::make_probe(const Step& step) {
  const wire::Codepoints& points = bench_.profile().codepoints;
  Packet packet =
      bench_.packet(Opcode::probe,
                    pick(step, "class", {points.trimmable, points.no_trim, points.trimmable, points.control}),
                    qp_.qpn, plane_of(step));
  set_path(packet, step);
  if (points.is_data(packet.ip.dscp)) {
    packet.ip.ecn = pick(step, "ecn", {wire::Ecn::ect0, wire::Ecn::not_ect, wire::Ecn::ect1, wire::Ecn::ce});
  }
  // An odd step takes the ids through all values, and the vendor's byte tells apart those that are chosen
  // again.
  const auto any = static_cast<std::uint16_t>(++probes_ * 0x9E37U);
  const std::optional<wire::Tseth> stamp = timestamp_of(step, bench_.random());
  packet.body =
      wire::Peth{.vendor_info = has(step, "id=any") ? std::uint8_t{0} : static_cast<std::uint8_t>(probes_),
                 .probe_id = pick<std::uint16_t>(step, "id", {any, 0, 0x8000, 0xFFFF}),
                 .spdcid = wire::pdcid(qp_.connection.peer_qpn),
                 .dpdcid = wire::pdcid(qp_.qpn),
                 .tx_timestamp = stamp ? stamp->tx_timestamp : std::uint16_t{0},
                 .tsr = stamp && stamp->tsr,
                 .ftype = stamp ? wire::ftype_timestamp : std::uint8_t{0}};
  if (has(step, "bits=set")) {
    set_ignored_bits(packet);
    packet.bth.psn = qp_.connection.rq_psn + first_missing() + 1;
  }
  return qp_.wrap(packet, step);
}

void Sender::probe(const Step& step) {
  bench_.send(make_probe(step), plane_of(step));
}

bool Sender::resend_refused() {
  const std::vector<monitor::Index> refused = model().refused();
  for (const monitor::Index position : refused) {
    if (const auto item = open_.find(position); item != open_.end()) {
      bench_.send(dress(item->second, {}));
    }
  }
  return !refused.empty();
}

void Sender::show_memory() {
  if (written_) {
    qp_.arena.show(written_->first, written_->second);
  }
}

void Sender::await(Wait wait) {
  constexpr int most_refusals = 24;
  constexpr std::uint64_t longest_snapshot = 128ULL * 1024;
  burst_ = 0;
  const auto is_answered = [&] {
    return !model().owed().answers || qp_.model().is_over() || model().has_refused();
  };
  const auto is_done = [&] {
    const monitor::Owed owed = model().owed();
    return qp_.model().is_over() || model().has_refused() ||
           (!owed.answers && (wait == Wait::answers || !owed.account) &&
            (wait != Wait::everything || (!owed.completions && !owed.memory)));
  };
  // A probe's answer would pass for any SACK that is owed, so those come first.
  const auto look = [&] {
    if (wait != Wait::answers && is_answered() && model().owed().account) {
      probe();
      bench_.wait_until(is_answered, bench_.now() + qp_.moment());
    }
    if (wait == Wait::everything) {
      const std::uint64_t length = written_ ? written_->second - written_->first : 0;
      qp_.poll(length > 0 && length <= longest_snapshot
                   ? std::optional<tester::Extent>({written_->first, static_cast<std::uint32_t>(length)})
                   : std::nullopt);
      if (model().owed().memory) {
        show_memory();
      }
    }
  };
  const Duration reply = bench_.profile().timing.reply;
  for (int refusals = 0; refusals < most_refusals; ++refusals) {
    if (!bench_.wait_until(is_answered, bench_.now() + reply + bench_.profile().timing.settle) ||
        !qp_.await(is_done, look, reply)) {
      give_up();
    }
    qp_.expect_alive();
    if (!model().has_refused()) {
      return;
    }
    bench_.pause(std::min(bench_.profile().timing.settle, qp_.moment() * (1 << refusals)));
    resend_refused();
  }
  throw QpOver();
}

/// Only cack_psn shows whether a packet was accepted, so the holes before it are filled.
void Sender::give_up() {
  const Duration time = bench_.profile().timing.reply + bench_.profile().timing.settle;
  const auto ask = [&] {
    const FrameNumber asked = bench_.latest();
    probe();
    bench_.wait_until([&] { return model().last_probe_answer() > asked; }, bench_.now() + time);
  };
  ask();
  std::erase_if(waiting_, [&](const Item& item) { return item.position > highest_sent_; });
  if (!waiting_.empty() && !qp_.model().is_over()) {
    for (Item& item : waiting_) {
      bench_.send(dress(item, {}));
    }
    bench_.pause(time);
    ask();
  }
  show_memory();
  qp_.give_up(Role::responder);
}

void Sender::drain() {
  deliver_before(made_);
  await(Wait::account);
  // No ACK is due unless a packet asks for one.
  for (int tries = 0; tries < 4 && model().acked() < made_; ++tries) {
    bench_.send(dress(open_.at(made_ - 1), with({}, "ar=set")));
    await(Wait::account);
  }
  await(Wait::everything);
  if (model().acked() < made_) {
    throw QpOver();
  }
  open_immediates_ = 0;
  settled_ = made_;
  written_.reset();
}

void Sender::send_in_vain() {
  Item fresh = make_message({}, 8).front();
  bench_.send(dress(fresh, {}));
  if (!waiting_.empty()) {
    bench_.send(dress(waiting_.front(), {}));
  }
}

void Sender::remove_keys() {
  for (const tester::Keys& keys : std::exchange(keys_, {})) {
    qp_.arena.remove_key(keys);
  }
}

}  // namespace mrc::explorer
