#include "harness/tools/run/reading_survey.hpp"

#include "conformance/tester/requestor_peer.hpp"
#include "conformance/tester/responder_peer.hpp"

namespace mrc::runner {

using namespace tester;
using namespace wire;

namespace {

/// The NACK, if any, for the write in frame `sent`. A write that must be acknowledged shows when to stop
/// waiting.
const Record* nack_for(RequestorPeer& peer, FrameNumber sent, const Packet& acknowledged) {
  const FrameNumber after = peer.send(with_rtx(acknowledged));
  if (peer.await(is_ack, after) == nullptr) {
    throw Stop(Verdict::inconclusive, "no ACK");
  }
  return peer.find(is_nack, sent);
}

}  // namespace

void survey_replies(Bench& bench, std::set<Reading>& readings_seen) {
  const Profile& profile = bench.profile();
  RequestorPeer peer(bench);
  const Record& answer = peer.probe("MRC-7.4.6-1");
  readings_seen.insert(reading_of_port(answer.packet().udp.dport));
  readings_seen.insert(answer.bth().p_key == profile.p_key ? Reading::qp_p_key : Reading::provisioned_p_key);
  if (answer.as<Sack>()->sack_offset == 0) {
    readings_seen.insert(answer.as<Sack>()->sack_bitmap == 0 ? Reading::first_bit_clear
                                                             : Reading::first_bit_set);
  }

  Packet ev_probe = peer.make_endpoint_request({.op = EndpointOp::ev_probe}, 1);
  ev_probe.ip.dscp = profile.codepoints.no_trim;
  bench.send(ev_probe);

  const Packet first = peer.write(8)[0];
  peer.send(first);
  Packet next = peer.packets(1)[0];
  if (bench.device().has(Capability::trim_nack)) {
    const FrameNumber sent = peer.send_trimmed(next, profile.codepoints.trimmed, IpLength::stale);
    bench.settle();
    readings_seen.insert(nack_for(peer, sent, first) != nullptr ? Reading::stale_trim_nacked
                                                                : Reading::stale_trim_ignored);
  }
  next.bth.psn = peer.psn(2 * peer.range());
  if (const Record* nack = nack_for(peer, peer.send(next), first)) {
    readings_seen.insert(nack->packet().udp.stated_length ? Reading::copied_nack_length
                                                          : Reading::own_nack_length);
  }
  if (const Record* response = peer.find([](const Record& r) { return r.as<Eeth>() != nullptr; })) {
    readings_seen.insert(response->packet().ip.dscp == profile.codepoints.control
                             ? Reading::answers_as_control
                             : Reading::answers_as_data);
  }
}

void survey_requests(Bench& bench, std::set<Reading>& readings_seen) {
  ResponderPeer peer(bench);
  peer.answer(ResponderPeer::Answers::nothing);
  const bool solicits = bench.device().controller && bench.device().max_wimm > 0;
  std::array<Bth, 2> sent;
  for (const bool solicited : {false, true}) {
    Work work = peer.prepare(8, solicits && solicited);
    work.request.solicited = solicits && solicited;
    peer.post(work);
    sent.at(solicited ? 1 : 0) = peer.await_packet(work.first_psn).bth();
  }
  if (solicits && (sent[0].se != sent[1].se) != (sent[0].m != sent[1].m)) {
    readings_seen.insert(sent[1].se != sent[0].se ? Reading::se_first : Reading::m_first);
  }
  if (const Record* probe = peer.await([](const Record& r) { return r.as<Peth>() != nullptr; })) {
    readings_seen.insert(probe->packet().ip.dscp == bench.profile().codepoints.control
                             ? Reading::probes_as_control
                             : Reading::probes_as_data);
  }
  peer.close();
}

void survey_srv6(Bench& bench, std::set<Reading>& readings_seen) {
  RequestorPeer peer(bench);
  Packet probe = peer.make_probe();
  probe.outer->ip.flow_label ^= 0x0F0FU;
  if (const Record* answer = peer.try_probe(probe)) {
    const std::uint32_t field = answer->as<Sack>()->entropy;
    if (reflects(field, entropy_of(probe))) {
      readings_seen.insert(Reading::inner_label);
    } else if (reflects(field, {static_cast<std::uint16_t>(probe.outer->ip.flow_label), probe.udp.sport})) {
      readings_seen.insert(Reading::outer_label);
    }
  }

  const Packet first = peer.write(8)[0];
  peer.send(first);
  const auto counts_in = [&](bool outer) {
    Packet marked = peer.write(8)[0];
    (outer ? marked.outer->ip : marked.ip).dscp = bench.profile().codepoints.trimmed;
    return nack_for(peer, peer.send(marked), first) != nullptr;
  };
  const bool outer = counts_in(true);
  if (counts_in(false)) {
    readings_seen.insert(outer ? Reading::either_mark : Reading::inner_mark);
  } else if (outer) {
    readings_seen.insert(Reading::outer_mark);
  }
}

}  // namespace mrc::runner
