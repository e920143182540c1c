// The sender's steps that take more than one packet, or break a rule.
#include "conformance/explorer/sender.hpp"
#include "reference/wire/encode.hpp"

namespace mrc::explorer {

void Sender::fill(const Step& step) {
  drain();
  const std::int64_t window = model().window();
  const std::int64_t limit = qp_.connection.max_wimm_dest;
  const auto count = pick<std::int64_t>(
      step, "depth",
      {8, wire::bitmap_bits - 1 + bench_.random().below(4), window - 1, limit, window / 2 + 7});
  add({Action::write, 8});
  for (std::int64_t i = 0; i < std::min(count, window - 1); ++i) {
    add({has(step, "depth=immediates") ? Action::write_imm : Action::write, 4});
  }
  // The farthest comes first, while the window is as it was agreed.
  if (has(step, "depth=window")) {
    std::swap(waiting_[1], waiting_.back());
  }
  decide({Action::overtake, static_cast<std::uint32_t>(waiting_.size())});
  if (has(step, "depth=window")) {
    decide({Action::trim});
    std::rotate(waiting_.begin(), std::prev(waiting_.end()), waiting_.end());
  }
  while (waiting_.size() > 1) {
    decide(with({Action::deliver}, waiting_.size() % 16 == 0 ? Choice("ar=usual") : Choice("ar=clear")));
  }
  await(Wait::everything);
}

/// It has the next PSN and another target, so that it would shut the valid packet out.
void Sender::send_void(const Step& step) {
  await(Wait::account);
  wire::Packet packet;
  if (has(step, "drop=probe_icrc") || has(step, "drop=probe_tver")) {
    packet = make_probe({});
  } else {
    const std::int64_t position =
        waiting_.empty() || !fits(waiting_.front().position) ? first_missing() : waiting_.front().position;
    const std::int64_t window = std::int64_t{qp_.connection.mpr_dest} * wire::mpr_unit;
    const std::int64_t missing = first_missing();
    Item item = make_message({}, 8).front();
    --made_;
    --messages_;
    item.packet.bth.psn =
        qp_.connection.rq_psn +
        pick<std::int64_t>(step, "drop",
                           {position, position, position, position, missing + window,
                            missing + 2 * window + bench_.random().below(0x10000), missing - Psn::modulus / 2,
                            -1 - std::int64_t{bench_.random().below(0x1000)}});
    packet = dress(item, {});
  }
  packet.bth.tver = has(step, "drop=tver") || has(step, "drop=probe_tver")
                        ? static_cast<std::uint8_t>(1U << bench_.random().below(4))
                        : 0;
  packet.bth.p_key ^= has(step, "drop=p_key") ? static_cast<std::uint16_t>(1U << bench_.random().below(15))
                                              : std::uint16_t{0};
  packet.bth.dqp =
      Qpn{raw(packet.bth.dqp) ^ (has(step, "drop=qpn") ? 0x10000U << bench_.random().below(8) : 0)};
  bench_.send(has(step, "drop=icrc") || has(step, "drop=probe_icrc")
                  ? with_wrong_icrc(packet, bench_.random())
                  : encode(packet));
  // If later packets overtook it, they would move the window over it.
  if (has(step, "drop=beyond") || has(step, "drop=far_beyond")) {
    bench_.settle();
  }
  probe();
  await(Wait::answers);
  show_memory();
}

/// The last packet is the faulty one.
std::vector<Sender::Item> Sender::make_faulty(const Step& step) {
  const std::uint32_t pmtu = qp_.connection.pmtu;
  const auto reshaped = [&](std::uint32_t dmalen, std::size_t part, wire::Opcode opcode, std::uint32_t size) {
    std::vector<Item> items = make_message({}, dmalen);
    qp_.arena.take(2 * pmtu);
    items.resize(part + 1);
    wire::Write write = *items.back().packet.as<wire::Write>();
    write.payload = qp_.arena.payload(size);
    set_write(items.back().packet, opcode, write);
    return items;
  };
  using enum wire::Opcode;
  if (has(step, "fault=short_only") || has(step, "fault=long_only")) {
    return reshaped(
        16, 0, write_only,
        has(step, "fault=short_only") ? 15 - bench_.random().below(16) : 17 + bench_.random().below(4));
  }
  if (has(step, "fault=over_pmtu") || has(step, "fault=long_last")) {
    // Larger packets need not cross the path.
    const std::uint32_t size = pmtu < bench_.profile().pmtu ? pmtu + 1 : 0;
    return has(step, "fault=over_pmtu") ? reshaped(pmtu + 1, 0, write_only, size)
                                        : reshaped(2 * pmtu + 1, 1, write_last, size);
  }
  if (has(step, "fault=short_first") || has(step, "fault=short_middle")) {
    const bool is_first = has(step, "fault=short_first");
    return reshaped(2 * pmtu + 8, is_first ? 0 : 1, is_first ? write_first : write_middle,
                    pmtu - 1 - bench_.random().below(4));
  }
  if (has(step, "fault=empty_last")) {
    return reshaped(pmtu + 4, 1, write_last, 0);
  }
  if (has(step, "fault=opcode")) {
    // A METH and a RETH are all of a Read, and with 12 more bytes they are as long as an AtomicETH.
    constexpr auto codes = std::to_array<std::uint8_t>({0xC2, 0xC3, 0xC4, 0xC5, 0xCC, 0xD3, 0xD4, 0xD5});
    const wire::Opcode opcode{codes.at(bench_.random().below(codes.size()))};
    std::vector<Item> items = make_message({}, opcode == wire::Opcode{0xCC} ? 0 : 12);
    items.back().packet.bth.opcode = opcode;
    return items;
  }
  const std::uint32_t length = std::clamp(qp_.length_of(step), 2U, 4 * pmtu);
  if (has(step, "fault=no_receive")) {
    return make_message({Action::write_imm}, length);
  }

  std::vector<Item> items = make_message({}, length);
  if (has(step, "fault=qp_access") || has(step, "fault=below")) {
    items.resize(1);
  }
  wire::Reth& reth = items.back().packet.as<wire::Write>()->reth;
  const std::uint64_t start = items.front().packet.as<wire::Write>()->reth.va;
  const bool is_cut = has(step, "fault=below") || has(step, "fault=above");
  const tester::RegisterMemory region{{start + (has(step, "fault=below") ? 1 : 0), length - (is_cut ? 1 : 0)},
                                      !has(step, "fault=no_right"),
                                      has(step, "fault=other_domain")};
  const std::optional<tester::Keys> keys = has(step, "fault=key") ? std::nullopt : qp_.arena.add_key(region);
  reth.r_key = keys ? keys->r_key : MemoryKey{raw(reth.r_key) ^ 0x4000'0001U};
  if (keys && has(step, "fault=gone_key")) {
    // The key works first, so that the device may have it in a cache.
    std::vector<Item> again = make_message({}, length, start);
    for (Item& item : again) {
      item.packet.as<wire::Write>()->reth.r_key = keys->r_key;
    }
    made_ -= std::ssize(again);
    waiting_.insert(waiting_.end(), items.begin(), items.end());
    drain();
    made_ += std::ssize(again);
    note_written(start, length);
    qp_.arena.remove_key(*keys);
    again.resize(1);
    return again;
  }
  if (keys) {
    keys_.push_back(*keys);
  }
  return items;
}

void Sender::send_fault(const Step& step) {
  constexpr int most_tries = 12;
  drain();
  const bool takes_immediates = has(step, "fault=too_many") || has(step, "fault=no_receive");
  if (takes_immediates &&
      (qp_.connection.max_wimm_dest == 0 || qp_.connection.max_wimm_dest + 2 > model().window())) {
    return;
  }
  const bool overtakes =
      has(step, "fault=too_many") ||
      (has(step, "order=late") && !has(step, "fault=gone_key") && !has(step, "fault=qp_access"));
  std::vector<Item> hole = overtakes ? make_message({}, 8) : std::vector<Item>();
  std::vector<Item> items = has(step, "fault=too_many") ? std::vector<Item>() : make_faulty(step);
  while (has(step, "fault=too_many") && items.size() <= qp_.connection.max_wimm_dest) {
    post_receive();
    items.push_back(make_message({Action::write_imm}, 4).front());
  }
  if (!takes_immediates) {
    post_receive();
  }
  items.back().packet.bth.a = true;

  const auto send = [&](Item& item) {
    bench_.send(dress(item, {}));
    open_.insert_or_assign(item.position, item);
  };
  std::ranges::for_each(items, send);
  if (overtakes) {
    bench_.pause(qp_.moment());
    send(hole.front());
    bench_.pause(qp_.moment());
  }
  // The NAK may come at once, when the hole is filled, or when the packet comes again.
  const auto is_decided = [&] { return qp_.model().is_over() || model().acked() > items.back().position; };
  for (int tries = 0; tries < most_tries && !is_decided(); ++tries) {
    if (resend_refused() || (overtakes && !model().owed().answers)) {
      bench_.pause(bench_.profile().timing.settle / 4);
      send(items.back());
    }
    if (!bench_.wait_until([&] { return is_decided() || model().has_refused(); },
                           bench_.now() + bench_.profile().timing.reply + bench_.profile().timing.settle)) {
      break;
    }
  }
  if (!qp_.model().is_over()) {
    qp_.await([&] { return !model().owed().completions; }, [&] { qp_.poll(); },
              bench_.profile().timing.reply);
    show_memory();
    qp_.give_up(Role::responder);
  }
  throw QpOver();
}

/// The bytes are the same each time and go to the same place, which spares reading them back.
void Sender::send_volume(const Step& step) {
  drain();
  const bool counts_messages = has(step, "counter=messages");
  const std::uint32_t length = counts_messages ? 8 : Arena::longest_message;
  const std::uint64_t address = qp_.arena.take(length);
  const Bytes data = qp_.arena.payload(length);
  const std::int64_t batch =
      counts_messages && qp_.connection.max_wimm_dest > 0 ? qp_.connection.max_wimm_dest : 8;
  const Action action =
      counts_messages && qp_.connection.max_wimm_dest > 0 ? Action::write_imm : Action::write;
  for (std::int64_t done = 0; done < messages_to_wrap(step) && !bench_.monitor().has_violations();
       done += batch) {
    bench_.forget_frames();
    for (std::int64_t i = 0; i < batch; ++i) {
      if (action == Action::write_imm) {
        post_receive();
      }
      for (Item& item : make_message({action}, length, address)) {
        wire::Write& write = *item.packet.as<wire::Write>();
        write.payload = data.subspan(write.reth.va - address, write.payload.size());
        transmit(item, {});
      }
    }
    drain();
  }
}

}  // namespace mrc::explorer
