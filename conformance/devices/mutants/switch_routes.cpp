// Defects in a switch's ECMP, structured EVs and uSIDs.
#include "conformance/devices/mutants/crossings.hpp"
#include "conformance/devices/switch_models.hpp"
#include "reference/wire/ip.hpp"

namespace mrc::devices {
namespace {

using namespace wire;
using switching::Route;
using switching::SwitchConfig;
using tester::Output;

/// Chooses the port of the ECMP routes by `key`.
SwitchAlteration hashing(const std::function<std::uint64_t(Crossing&)>& key) {
  return {.egress = [key](Crossing& c) {
    if (c.ip().dst == c.layout.ecmp_ipv6 || c.ip().dst == c.layout.ecmp_ipv4) {
      c.leave_by(static_cast<Output>(Random(Seed{key(c)}).next() % c.layout.outputs.size()));
    }
  }};
}

std::uint64_t ev_of(Crossing& c) {
  return reflect(entropy_of(c.head().envelope), Reading::label_high);
}

SwitchAlteration routes_changed(switching::Choice choice, const std::function<void(Route&)>& change) {
  return {.configure = [=](SwitchConfig& config) {
    for (Route& route : config.routing->routes) {
      if (route.choice == choice && route.ports.size() > 1) {
        change(route);
      }
    }
  }};
}

SwitchAlteration on_shifts(CrossingHook change) {
  return on_egress(&Crossing::was_shifted, std::move(change));
}

MutableBytes destination(Crossing& c) {
  return IpFrame::of(c.frame)->destination();
}

/// The uSIDs of the container as it reached the switch, the active one first.
std::vector<Usid> usids(const Crossing& c) {
  const IpAddress address = c.original_ip().dst;
  const Bytes octets = address.octets();
  std::vector<Usid> list;
  for (const auto& [format, block] : c.layout.blocks) {
    for (std::size_t at = block.size(); block.active(octets) && at < octets.size();
         at += UsidBlock::usid_size) {
      if (const std::uint64_t value = Octets<0, 1>::load(&octets[at]); value != 0) {
        list.push_back(from_raw<Usid>(value));
      }
    }
  }
  return list;
}

bool came_to_adjacency(const Crossing& c) {
  const std::vector<Usid> list = usids(c);
  return !list.empty() && std::ranges::any_of(c.layout.outputs, [&](const auto& output) {
    return output.adjacency == list.front();
  });
}

/// The frames miss the rule for the hop field, and fall through to ECMP.
SwitchAlteration hashed_instead(Condition applies) {
  const auto misses = [=](const Crossing& c) {
    return c.original_ip().dst == c.layout.structured && c.layout.ecmp_ipv6 && applies(c);
  };
  return {.ingress =
              [=](Crossing& c) {
                if (misses(c)) {
                  c.set_destination(*c.layout.ecmp_ipv6);
                }
              },
          .egress =
              [=](Crossing& c) {
                if (misses(c)) {
                  c.set_destination(*c.layout.structured);
                }
              }};
}

/// ECMP sees another source port in these frames.
SwitchAlteration hashed_apart(Condition applies) {
  const auto flip = [=](Crossing& c) {
    const IpAddress to = c.original_ip().dst;
    if ((to == c.layout.ecmp_ipv6 || to == c.layout.ecmp_ipv4) && applies(c)) {
      udp::SourcePort::store(c.udp(), ~udp::SourcePort::load(c.udp()));
    }
  };
  return {.ingress = flip, .egress = flip};
}

std::vector<SwitchMutant> entropy_mutants() {
  using switching::Choice;
  return {
      {"switch-hash-ignores-port", "MRC-9.3.3-1", "ECMP does not hash the UDP source port.",
       hashing([](Crossing& c) { return c.ip().flow_label; })},
      {"switch-hash-ignores-label", "MRC-9.3.3-1", "ECMP does not hash the flow label.",
       hashing([](Crossing& c) { return c.head().envelope.udp.sport; })},
      {"switch-hash-uneven", "MRC-9.3.3-1", "One next hop gets twice the share of each other.",
       routes_changed(Choice::hash, [](Route& route) { route.ports.push_back(route.ports.front()); })},
      {"switch-hash-has-length", "MRC-9.3.3-1", "ECMP hashes the packet's length too.",
       hashing([](Crossing& c) { return ev_of(c) ^ c.frame.size() << 32U; })},
      {"switch-hash-has-ecn", "MRC-9.3.3-1", "ECMP hashes the ECN bits too.",
       hashing([](Crossing& c) { return ev_of(c) ^ std::uint64_t{raw(c.ip().ecn)} << 32U; })},
      {"switch-sprays", "MRC-9.3.3-1", "Chooses a next hop anew for each packet.",
       hashing([](Crossing& c) { return c.random.next(); })},
      {"switch-hop-field-off-by-one", "MRC-9.1-2", "Reads the hop field one bit too far on.",
       routes_changed(Choice::hop_field, [](Route& route) { ++route.offset; })},
      {"switch-hop-field-narrow", "MRC-9.1-2", "Reads only the low two bits of the hop field.",
       routes_changed(Choice::hop_field,
                      [](Route& route) {
                        route.offset = static_cast<std::uint8_t>(route.offset + route.width - 2);
                        route.width = 2;
                      })},
      {"switch-hop-field-minds-label-top",
       "MRC-9.1-2",
       "The flow label's top bit, which is no part of the EV, moves a packet.",
       {.egress =
            [](Crossing& c) {
              if (c.ip().dst == c.layout.structured && c.ip().flow_label >> 19U != 0) {
                c.leave_by({});
              }
            }}},
      {"switch-blind-hop-needs-short-label", "MRC-9.1-2",
       "The hop field is ignored unless the top 4 bits of the flow label are 0.",
       hashed_instead([](const Crossing& c) { return c.original_ip().flow_label > 0xFFFF; })},
      {"switch-blind-hop-skips-trimmed", "MRC-9.1-2",
       "A packet that arrives trimmed is hashed, whatever its hop field.",
       hashed_instead(
           [](const Crossing& c) { return c.profile.codepoints.is_trimmed(c.original_ip().dscp); })},
      {"switch-blind-hash-takes-ce", "MRC-9.3.3-1", "A CE mark moves an EV to another next hop.",
       hashed_apart([](const Crossing& c) { return c.original_ip().ecn == Ecn::ce; })},
      {"switch-blind-ipv4-group-short",
       "MRC-9.3.3-1",
       "The IPv4 ECMP group lacks its last next hop.",
       {.configure =
            [](switching::SwitchConfig& config) {
              for (switching::Route& route : config.routing->routes) {
                if (route.prefix.is_v4() && route.ports.size() > 1) {
                  route.ports.pop_back();
                }
              }
            }}},
  };
}

std::vector<SwitchMutant> usid_mutants() {
  return {
      {"switch-no-zero-fill", "MRC-9.3.5-2", "The last uSID of a full container stays where it was, too.",
       on_shifts([](Crossing& c) {
         if (!c.was_promoted()) {
           const IpAddress before = c.original_ip().dst;
           std::ranges::copy(before.octets().last(2), destination(c).end() - 2);
         }
       })},
      {"switch-shift-spoils-payload",
       "MRC-9.3.5-2",
       "Flips the last bit of each SRv6 packet that is not trimmed.",
       on_egress([](Crossing& c) { return c.head().envelope.outer && !c.was_trimmed(); },
                 [](Crossing& c) { c.frame.back() ^= 1U; }),
       {"MRC-9.3.5-3"}},
      {"switch-shift-clears-ce", "MRC-9.3.1-3", "A shift takes away an earlier switch's mark.",
       on_shifts([](Crossing& c) {
         if (c.original_ip().ecn == Ecn::ce) {
           c.set_ecn(Ecn::ect0);
         }
       })},
      {"switch-shifts-one-usid", "MRC-9.3.5-2",
       "Moves the next uSID up, and leaves the others where they were.", on_shifts([](Crossing& c) {
         const std::ptrdiff_t moved = c.layout.blocks.at(UsidFormat::f3216).active(destination(c)) ? 6 : 4;
         if (const IpAddress before = c.original_ip().dst;
             !c.was_promoted() && before.octets()[8] + before.octets()[9] != 0) {
           std::ranges::copy(before.octets().subspan(static_cast<std::size_t>(moved)),
                             destination(c).begin() + moved);
         }
       })},
      {"switch-ua-looks-up",
       "MRC-9.3.5-2",
       "A uA acts as a uN.",
       {.configure =
            [](SwitchConfig& s) {
              for (auto& [usid, port] : s.routing->sids) {
                port.reset();
              }
            }},
       {"MRC-9.3.5-3"}},
      {"switch-needs-srh",
       "MRC-9.3.5-2",
       "Drops a packet for its uSID that has no SRH.",
       {.egress =
            [](Crossing& c) {
              c.drop =
                  c.original_head().envelope.outer && c.ip().dst != c.original_ip().dst && !c.original_srh();
            }}},
      {"switch-shift-spends-segment", "MRC-9.3.5-2", "Counts Segments Left down on every shift.",
       on_shifts([](Crossing& c) {
         if (c.srh() && !c.was_promoted()) {
           c.set_segments_left(0);
         }
       })},
      {"switch-shift-keeps-hop-limit", "MRC-9.3.5-2", "A shift costs no hop.",
       on_shifts([](Crossing& c) { c.set_hop_limit(c.original_ip().ttl); })},
      {"switch-forwards-last-hop",
       "MRC-9.3.5-2",
       "Forwards a packet whose hop limit is 1.",
       {.ingress = [](Crossing& c) { c.set_hop_limit(std::max<std::uint8_t>(c.ip().ttl, 2)); }}},
      {"switch-no-promotion", "MRC-9.3.5-3", "Drops a packet whose container is used up.",
       on_shifts([](Crossing& c) { c.drop = c.was_promoted(); })},
      {"switch-promotion-keeps-count", "MRC-9.3.5-3", "Promotes a segment and leaves Segments Left.",
       on_shifts([](Crossing& c) {
         if (c.was_promoted()) {
           c.set_segments_left(c.original_srh()->segments_left);
         }
       })},
      {"switch-no-reduced-srh", "MRC-9.3.5-3", "Refuses an SRH that leaves out the first container.",
       on_shifts([](Crossing& c) {
         const std::uint8_t* header = &c.frame.at(c.head().offsets.network + ipv6::size);
         c.drop = c.was_promoted() && srh::SegmentsLeft::load(header) == srh::LastEntry::load(header);
       })},
      {"switch-blind-seventh-usid-stays", "MRC-9.3.5-2",
       "A full F1616 container is filled with its last uSID, not with zeros.",
       on_egress([](const Crossing& c) { return c.was_shifted() && usids(c).size() == 7; },
                 [](Crossing& c) {
                   Octets<14, 15>::store(&c.frame.at(c.head().offsets.network + ipv6::dst),
                                         raw(usids(c).back()));
                 })},
      {"switch-blind-ua-ipv4-no-shift", "MRC-9.3.5-2", "uA does not shift when the inner packet is IPv4.",
       on_egress(
           [](const Crossing& c) {
             return c.was_shifted() && !c.was_promoted() && came_to_adjacency(c) &&
                    c.head().envelope.ip.src.is_v4();
           },
           [](Crossing& c) { c.set_destination(c.original_ip().dst); })},
      {"switch-blind-ua-keeps-segments-left", "MRC-9.3.5-3",
       "uA takes the next container but leaves Segments Left as it was.",
       on_egress([](const Crossing& c) { return c.was_promoted() && came_to_adjacency(c); },
                 [](Crossing& c) { c.set_segments_left(c.original_srh()->segments_left); })},
      {"switch-blind-drops-reduced-srh", "MRC-9.3.5-3",
       "An SRH that omits the first container is refused when it is needed.",
       on_egress(&Crossing::was_promoted,
                 [](Crossing& c) {
                   const Srh before = *c.original_srh();
                   c.drop = before.segments_left == before.segments.size() / Srh::segment_size;
                 })},
  };
}

}  // namespace

std::vector<SwitchMutant> switch_route_mutants() {
  std::vector<SwitchMutant> all = entropy_mutants();
  std::ranges::move(usid_mutants(), std::back_inserter(all));
  return all;
}

}  // namespace mrc::devices
