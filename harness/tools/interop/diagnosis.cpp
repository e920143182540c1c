#include "harness/tools/interop/diagnosis.hpp"

#include <fmt/format.h>

namespace mrc::interop {
namespace {

using tester::Direction;
using tester::Record;
using Kind = Symptom::Kind;

/// A write that is not what was posted.
std::optional<Finding> wrong_write(const Exercise& exercise) {
  for (const Record& record : exercise.traces[Side::requestor]) {
    const wire::Write* write = whole_write(record, Direction::from_device);
    if (write == nullptr || write->payload.empty()) {
      continue;
    }
    const std::uint64_t offset = write->reth.va - exercise.target;
    const auto message = std::ranges::find_if(exercise.messages, [&](const Posted& m) {
      return offset >= m.offset && offset - m.offset < m.bytes;
    });
    const bool fits = message != exercise.messages.end() &&
                      offset + write->payload.size() <= message->offset + message->bytes;
    for (const auto& [right, part] :
         {std::pair{fits && write->reth.dmalen == message->bytes &&
                        write->payload.size() <= exercise.connections[Side::requestor].pmtu,
                    "address or length"},
          std::pair{
              !fits || std::equal(write->payload.begin(), write->payload.end(), &exercise.source[offset]),
              "payload"},
          std::pair{!fits || !write->immdt || write->immdt->value == message->immediate, "immediate"},
          std::pair{write->reth.r_key == exercise.r_key, "r_key"},
          std::pair{std::ranges::count(exercise.receiving_qps, record.bth().dqp) != 0, "QPN"}}) {
      if (!right) {
        return finding_at(Side::requestor, record.number,
                          fmt::format("This write's {} is not what was posted", part));
      }
    }
  }
  return std::nullopt;
}

/// What the responder got and said.
struct Delivery {
  std::uint64_t bytes = 0;
  const Record* last_write = nullptr;
  const Record* last_reply = nullptr;
  const Record* last_ack = nullptr;
  const Record* nak = nullptr;
  /// The latest NACK for lack of resources that was not the first for its packet.
  const Record* repeated_refusal = nullptr;
  /// By the responder's QP: the PSNs that it has.
  std::map<Qpn, std::set<std::uint32_t>> psns;
};

Delivery delivery_of(const Exercise& exercise) {
  Delivery delivery;
  std::set<std::pair<Qpn, std::uint32_t>> refused;
  for (const Record& record : exercise.traces[Side::responder]) {
    if (const wire::Write* write = whole_write(record, Direction::to_device)) {
      delivery.last_write = &record;
      delivery.bytes +=
          delivery.psns[record.bth().dqp].insert(raw(record.bth().psn)).second ? write->payload.size() : 0;
    } else if (record.direction == Direction::from_device && *record.parsed) {
      delivery.last_reply = &record;
      delivery.last_ack = is_ack(record) ? &record : delivery.last_ack;
      delivery.nak = delivery.nak == nullptr && is_nak(record) ? &record : delivery.nak;
      if (const auto* nack = record.as<wire::Neth>();
          nack != nullptr && !is_trim(nack->nack_reason) &&
          !refused.emplace(record.bth().dqp, raw(nack->nack_psn)).second) {
        delivery.repeated_refusal = &record;
      }
    }
  }
  return delivery;
}

/// The last copy of the first packet that was sent and never arrived whole.
const Record* first_undelivered(const Exercise& exercise, Delivery& delivery) {
  const Record* found = nullptr;
  for (const Record& record : exercise.traces[Side::requestor]) {
    if (whole_write(record, Direction::from_device) != nullptr &&
        !delivery.psns[record.bth().dqp].contains(raw(record.bth().psn)) &&
        (found == nullptr ||
         (record.bth().psn == found->bth().psn && record.bth().dqp == found->bth().dqp))) {
      found = &record;
    }
  }
  return found;
}

/// Whether some packet was sent so often, or its QP got so many NACKs, that the requestor was right to give
/// up. One counter may serve a packet or a whole QP (7.4.2).
bool has_spent_retries(const Exercise& exercise) {
  const RetryPolicy& retry = exercise.connections[Side::requestor].retry;
  const int limit = exercise.has_own_retries ? 1 : retry.linear + retry.exponential;
  std::map<std::pair<Qpn, std::uint32_t>, int> resends;
  std::map<Qpn, int> nacks;
  return std::ranges::any_of(exercise.traces[Side::requestor], [&](const Record& r) {
    if (whole_write(r, Direction::from_device) != nullptr) {
      return r.bth().rtx && ++resends[{r.bth().dqp, raw(r.bth().psn)}] >= limit;
    }
    return retry.exponential != RetryPolicy::forever && r.direction == Direction::to_device && *r.parsed &&
           is_nack(r) && ++nacks[r.bth().dqp] >= limit;
  });
}

/// The last write, if the requestor had had an ACK for it long before it sent that.
const Record* needless_write(const Exercise& exercise, Duration patience) {
  const tester::Trace& trace = exercise.traces[Side::requestor];
  const auto last = std::find_if(trace.rbegin(), trace.rend(), [](const Record& r) {
    return whole_write(r, Direction::from_device) != nullptr;
  });
  const bool needless =
      exercise.receiving_qps.size() == 1 && std::any_of(last, trace.rend(), [&](const Record& r) {
        return *r.parsed && is_ack(r) && r.bth().psn - last->bth().psn >= 0 && r.time + patience < last->time;
      });
  return needless ? &*last : nullptr;
}

}  // namespace

Diagnosis diagnose(const Exercise& exercise, const Members& members) {
  if (const std::optional<Finding> wrong = wrong_write(exercise)) {
    return {Side::requestor, *wrong, /*is_plain=*/true};
  }
  Delivery delivery = delivery_of(exercise);
  const Record* missing = first_undelivered(exercise, delivery);
  const auto at = [](Side side, const Record* record, std::string message) {
    return finding_at(side, record == nullptr ? std::nullopt : std::optional(record->number),
                      std::move(message));
  };
  const auto sure = [&](Side side) { return exercise.is_complete ? std::optional(side) : std::nullopt; };
  std::uint64_t posted = 0;
  for (const Posted& message : exercise.messages) {
    posted += message.bytes;
  }
  const tester::Trace& sent = exercise.traces[Side::requestor];
  const Record* last = sent.empty() ? nullptr : &sent.back();
  const Kind kind = exercise.symptom->kind;
  if (kind == Kind::wrong_send) {
    return {Side::requestor,
            at(Side::requestor, last, "The order of its completions is the requestor's alone")};
  }
  if (delivery.nak != nullptr) {
    return {sure(Side::responder),
            at(Side::responder, delivery.nak, "This NAK refuses a request in which nothing wrong was found")};
  }
  if (kind == Kind::wrong_receive || (kind == Kind::wrong_memory && delivery.bytes == posted)) {
    return {sure(Side::responder), at(Side::responder, delivery.last_write,
                                      "The writes up to this one reached the responder as they were posted, "
                                      "so the wrong result arose inside it")};
  }
  if (delivery.last_write != nullptr && delivery.last_reply == nullptr) {
    return {std::nullopt,
            at(Side::responder, delivery.last_write, "The responder answered nothing, not even this")};
  }
  const Duration patience =
      std::max(members.front().profile.timing.reply, members.back().profile.timing.reply);
  const auto heard = std::find_if(sent.rbegin(), sent.rend(),
                                  [](const Record& r) { return r.direction == Direction::to_device; });
  if (delivery.last_reply != nullptr &&
      (heard == sent.rend() || heard->time + patience < delivery.last_reply->time)) {
    return {std::nullopt,
            at(Side::responder, delivery.last_reply,
               "The responder's answers, up to this one, did not get through"),
            /*is_plain=*/true};
  }
  const tester::Trace& answered = exercise.traces[Side::responder];
  if (const Record* sack = false_bitmap(answered, Reading::lsb_first);
      sack != nullptr && false_bitmap(answered, Reading::msb_first) != nullptr) {
    return {sure(Side::responder), at(Side::responder, sack,
                                      "This bitmap has a packet that had not arrived whole, and the other "
                                      "bit order does not fit all SACKs either")};
  }
  if (delivery.repeated_refusal != nullptr) {
    return {std::nullopt, at(Side::responder, delivery.repeated_refusal,
                             "The responder refused this packet more than once, as it may. That can use up "
                             "the requestor's retries")};
  }
  if (missing != nullptr) {
    // A requestor may wait for a responder that has fallen silent, or may have been stopped with packets
    // under way.
    const bool is_alive =
        delivery.last_reply == nullptr || answered.back().time < delivery.last_reply->time + patience / 2;
    return {is_alive && kind != Kind::rejected && !has_spent_retries(exercise) ? sure(Side::requestor)
                                                                               : std::nullopt,
            at(Side::requestor, missing,
               "No copy of this packet reached the responder whole, and it was not sent again")};
  }
  if (const Record* write = needless_write(exercise, patience)) {
    return {sure(Side::requestor),
            at(Side::requestor, write, "This packet was acknowledged long before, and is still sent again")};
  }
  if (delivery.bytes == posted && delivery.last_write != nullptr && delivery.last_write->bth().rtx &&
      (delivery.last_ack == nullptr || delivery.last_ack->time + patience < delivery.last_write->time)) {
    return {sure(Side::responder),
            at(Side::responder, delivery.last_write,
               "The responder has all of the data, and acknowledges no retransmission up to this one")};
  }
  return {std::nullopt, at(Side::requestor, last, "This is the requestor's last frame")};
}

}  // namespace mrc::interop
