// Legal switches and labs unlike the reference's. Those named after a product follow its public description.
#include "conformance/devices/switch_models.hpp"
#include "reference/wire/ip.hpp"

namespace mrc::devices {
namespace {

using namespace wire;
using switching::Hold;
using switching::SwitchConfig;
using tester::Layout;
using tester::Profile;

SwitchAlteration trims_to(std::uint32_t claimed, std::uint32_t kept) {
  return {.claim = [claimed](Profile& p) { p.as_switch->trimming->bytes = claimed; },
          .configure = [kept](SwitchConfig& s) { s.queues.trim_bytes = kept; }};
}

void leave_stale(SwitchConfig& config) {
  config.queues.ip_length = config.routing->ip_length = IpLength::stale;
}

/// RFC 8986, 4.16.1.
void pop_last_segment(Crossing& c) {
  const std::optional<Srv6> outer = c.head().envelope.outer;
  if (outer && outer->srh && outer->srh->segments_left == 0 &&
      c.original_head().envelope.outer->srh->segments_left == 1) {
    const std::size_t at = c.head().offsets.network;
    ipv6::NextHeader::store(&c.frame[at], srh::NextHeader::load(&c.frame[at + ipv6::size]));
    const auto first = c.frame.begin() + static_cast<std::ptrdiff_t>(at + ipv6::size);
    c.frame.erase(first, first + static_cast<std::ptrdiff_t>(outer->srh->size()));
    c.set_end(c.frame.size());
  }
}

void like_tomahawk(SwitchConfig& config) {
  leave_stale(config);
  config.queues.trim_bytes = 206;
  config.routing->carries_trim_mark = false;
}

void tag_every_port(Layout& layout) {
  for (tester::Host& host : layout.inputs) {
    host.vlan = {.id = 100};
  }
  for (tester::Host& host : layout.outputs) {
    host.vlan = {.id = 100};
  }
}

}  // namespace

const std::vector<SwitchVariant>& all_switch_variants() {
  static const std::vector<SwitchVariant> all{
      {"switch-trim-206", "Trims to 206 bytes, as Tomahawk 5 does.", trims_to(206, 206)},
      {"switch-trim-256", "Trims to 256 bytes, as Spectrum does, here with the FCS counted in.",
       trims_to(256, 252)},
      {"switch-trim-392", "Trims to 392 bytes.", trims_to(392, 392)},
      {"switch-stale-length",
       "Leaves the IP length of a packet that it trims (A13).",
       {.configure = leave_stale}},
      {"switch-pipe-mode",
       "Decapsulation loses the trim mark (A14).",
       {.configure = [](SwitchConfig& s) { s.routing->carries_trim_mark = false; }}},
      {"switch-last-hop-ecn-off",
       "Does not mark on the last hop (A16).",
       {.configure = [](SwitchConfig& s) { s.queues.ecn_on_last_hop = false; }},
       {"MRC-9.3.1-3"}},
      {"switch-leaky", "One frame in 25 gets past a blocked port.", {.leak_interval = 25}},
      {"switch-queue-brake", "The hook blocks only the data queue.", {.hold = Hold::data}},
      {"switch-no-brake",
       "There is no hook, so congestion comes from two ports into one.",
       {.hold = Hold::nothing}},
      {"switch-like-sonic",
       "206 bytes, stale lengths, pipe mode, and a leaky hook on the data queue.",
       {.claim = [](Profile& p) { p.as_switch->trimming->bytes = 206; },
        .configure = like_tomahawk,
        .hold = Hold::data,
        .leak_interval = 40}},
      {"switch-trimmed-share",
       "Trimmed packets get a quarter of a busy link.",
       {.configure = [](SwitchConfig& s) { s.queues.trimmed_share = 25; }}},
      {"switch-small-trimmed-queue",
       "The queue for trimmed packets holds 16.",
       {.configure = [](SwitchConfig& s) { s.queues.trimmed_bytes = 16ULL * s.queues.trim_bytes; }}},
      {"switch-one-threshold",
       "Marks everything above one threshold.",
       {.claim = [](Profile& p) { p.as_switch->ecn->min_bytes = p.as_switch->ecn->max_bytes = 100'000; }}},
      {"switch-counts-cells",
       "Its ECN thresholds are a tenth lower than claimed.",
       {.configure =
            [](SwitchConfig& s) {
              s.queues.ecn_min_bytes = s.queues.ecn_min_bytes * 9 / 10;
              s.queues.ecn_max_bytes = s.queues.ecn_max_bytes * 9 / 10;
            }}},
      {"switch-lingering-average",
       "Its average depth falls only as packets pass, so it marks 20 more, as Linux's RED does.",
       on_egress(
           [left = 0](const Crossing& c) mutable {
             left = c.was_marked() ? 21 : std::max(left - 1, 0);
             return left > 0 && c.ip().ecn != Ecn::not_ect;
           },
           [](Crossing& c) { c.set_ecn(Ecn::ce); })},
      {"switch-whole-retransmissions",
       "DSCP_TRIMMABLE_RETX is not trimmable.",
       {.claim = [](Profile& p) { p.as_switch->trimming->retransmissions = false; }}},
      {"switch-psp", "Removes the SRH with its last segment.", {.egress = pop_last_segment}},
      {"switch-no-trimming", "Only drops.", {.claim = [](Profile& p) { p.as_switch->trimming.reset(); }}},
      {"switch-pmtu-1024", "The cases use a PMTU of 1024.", {.claim = [](Profile& p) { p.pmtu = 1024; }}},
      {"switch-vlan", "Every link is tagged.", {.arrange = tag_every_port}},
  };
  return all;
}

}  // namespace mrc::devices
