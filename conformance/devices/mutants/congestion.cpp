// Defects in a requestor's congestion window.
#include "conformance/devices/mutants/mutants.hpp"

namespace mrc::devices {

using namespace wire;

namespace {

/// `change(NsccConfig&)` for each CC profile.
Alteration on_nscc(auto change) {
  return on_connect([change](Connection& connection) {
    if (connection.nscc) {
      change(*connection.nscc);
    }
  });
}

/// Each NACK is followed by the latest SACK, with as many more bytes as if the packet had arrived.
Alteration frees_nacked_bytes_twice() {
  return {.ingress = {[latest = std::optional<Packet>()](Transit& t) mutable {
            if (t.packet.as<Sack>() != nullptr) {
              latest = t.packet;
              latest->outer.reset();
            } else if (t.packet.as<Neth>() != nullptr && latest && latest->bth.dqp == t.packet.bth.dqp) {
              latest->as<Sack>()->rcvd_bytes += 1 + t.qp.connection.pmtu / 256;
              latest->ethernet = t.packet.ethernet;
              t.extra.emplace_back(*latest, Duration::zero());
            }
          }}};
}

// 8.3.1, 8.4. With the window full, deliver a new SACK, an older one, and then one as new as the first.
// The last frees bytes that were freed already.
Alteration stale_sack_rewinds_count() {
  using Units = Serial<struct BlindUnitsTag, 24>;
  struct Count {
    Units previous;
    Units credited;
  };
  return on_ingress<Sack>([counts = std::map<Qpn, Count>()](Transit& t, Sack& sack) mutable {
    if (!t.sound) {
      return;
    }
    Count& count = counts[t.qp.qpn];
    const Units reported(sack.rcvd_bytes);
    if (const std::int32_t more = reported - count.previous; more > 0) {
      count.credited = count.credited + more;
    }
    count.previous = reported;
    sack.rcvd_bytes = count.credited.value();
  });
}

}  // namespace

std::vector<Mutant> congestion_mutants() {
  return {
      {"no-nscc", "MRC-8.2-4", "NSCC is not on offer.",
       on_result<tester::DeviceInfo>([](const QpFacts& /*qp*/, tester::DeviceInfo& device) {
         std::erase(device.capabilities, tester::Capability::nscc);
       })},
      {"no-decrease", "MRC-8.2-2", "There is no multiplicative decrease.",
       on_nscc([](NsccConfig& nscc) { nscc.gamma = 0; })},
      {"no-fair-increase", "MRC-8.2-1", "The window grows only while the delay is below the target.",
       on_nscc([](NsccConfig& nscc) { nscc.fi = 0; })},
      {"any-mark-shrinks", "MRC-8.2-3", "A mark shrinks the window whatever the delay.",
       on_ingress<Sack>([](Transit& /*t*/, Sack& sack) {
         if (sack.m == PathMark::skip_once && !sack.r_c) {
           sack.rcv_cwnd_pen = 8;
         }
       })},
      {"window-not-restored", "MRC-7.5.1-2", "restore_cwnd is ignored.",
       on_ingress<Sack>([](Transit& /*t*/, Sack& sack) { sack.r_c = false; })},
      {"flight-without-headers", "MRC-8.3.1-1", "Bytes in flight leave out the 40 of each packet.",
       on_nscc([](NsccConfig& nscc) {
         const std::uint32_t udp = write_datagram_size(256, /*tseth=*/true);
         nscc.max_cwnd = nscc.max_cwnd.value_or(0) / udp * (udp + nominal_header_size);
       })},
      {"stale-bytes-unsigned", "MRC-8.3.1-2", "A smaller rcvd_bytes is taken for one that has wrapped.",
       on_ingress<Sack>([highest = std::map<Qpn, std::uint32_t>()](Transit& t, Sack& sack) mutable {
         std::uint32_t& most = highest[t.qp.qpn];
         most = std::max(most, sack.rcvd_bytes);
         sack.rcvd_bytes = sack.rcvd_bytes + 16 < most ? most + 0x400000 : sack.rcvd_bytes;
       })},
      {"retransmissions-free", "MRC-7.4.4-12", "Retransmissions are not charged to the window.",
       frees_nacked_bytes_twice()},
      {"blind-stale-sack-rewinds-count", "MRC-8.3.1-2",
       "A stale SACK overwrites prev_rcvd_bytes, so the next one frees the same bytes again.",
       stale_sack_rewinds_count()},
  };
}

}  // namespace mrc::devices
