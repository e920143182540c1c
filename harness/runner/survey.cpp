#include "harness/runner/survey.hpp"

#include "conformance/bench/requestor_peer.hpp"
#include "conformance/bench/responder_peer.hpp"

namespace mrc::runner {

using namespace bench;

namespace {

/// Adopts the one reading of `point` that fits, unless the profile has pinned another.
void learn(Readings& dialect, OpenPoint point, const std::function<bool(Reading)>& fits) {
  std::vector<Reading> fitting = dialect.of(point);
  std::erase_if(fitting, [&](Reading reading) { return !fits(reading); });
  if (fitting.size() == 1) {
    dialect.choose(fitting.front());
  }
}

}  // namespace

void survey_requestor(Bench& bench, Knowledge& knowledge) {
  ResponderPeer peer(bench);
  peer.answer(ResponderPeer::Answers::nothing);
  const Work work = knowledge.device.max_wimm > 0 ? peer.post_write_imm(8) : peer.post_write(8);
  const wire::Write& write = *peer.await_packet(work.first_psn).as<wire::Write>();
  learn(knowledge.dialect, OpenPoint::first_msn,
        [&](Reading reading) { return write.meth.msn == Msn(reading == Reading::msn_one ? 1 : 0); });
  if (write.immdt) {
    knowledge.first_rqmsn = write.meth.rqmsn;
  }
  peer.close();
}

void survey_responder(Bench& bench, Readings& dialect) {
  RequestorPeer peer(bench);
  Message message = peer.packets(4);
  message.packets.erase(message.packets.begin() + 1);
  message.packets.push_back(peer.make_probe());
  const wire::Entropy entropy = entropy_of(message[0]);
  for (wire::Packet& packet : message.packets) {
    set_entropy(packet, entropy);
  }
  bench.send(peer.make_endpoint_request(
      {.op = wire::EndpointOp::port_status, .port_status_mask = bench.all_planes_mask()}, 1));
  peer.send(message);
  peer.await([](const Record& record) {
    return record.as<wire::Sack>() != nullptr && record.as<wire::Sack>()->ooo_count >= 2;
  });

  for (const Record* record : peer.heard()) {
    if (const auto* eeth = record->as<wire::Eeth>()) {
      learn(dialect, OpenPoint::eeth_size,
            [&](Reading size) { return (size == Reading::eeth_32) == eeth->is_short; });
    }
    const auto* sack = record->as<wire::Sack>();
    if (sack == nullptr) {
      continue;
    }
    learn(dialect, OpenPoint::entropy_halves,
          [&](Reading halves) { return sack->entropy == reflect(entropy, halves); });
    learn(dialect, OpenPoint::pdcid_order, [&](Reading order) {
      return sack->spdcid ==
             wire::pdcid(order == Reading::requestor_first ? peer.tester_qpn() : peer.device_qpn());
    });
    // The wrong order would have the bitmap claim packets that were never sent.
    learn(dialect, OpenPoint::bitmap_order, [&](Reading order) {
      for (std::int32_t i = 0; i < wire::bitmap_bits; ++i) {
        if ((sack->sack_bitmap & wire::bitmap_bit(i, order)) != 0 &&
            sack->cack_psn + sack->sack_offset + i - peer.psn(3) > 0) {
          return false;
        }
      }
      return true;
    });
  }
}

}  // namespace mrc::runner
