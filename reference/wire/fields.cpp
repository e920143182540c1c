#include "reference/wire/fields.hpp"

#include <fmt/format.h>

namespace mrc::wire {
namespace {

class Lister {
 public:
  explicit Lister(std::vector<Field>& list) : list_(list) {}

  void number(std::string_view name, auto value) { put(name, static_cast<std::int64_t>(raw(value))); }
  void address(std::string_view name, const auto& value) { put(name, to_string(value)); }

  void add(const Ethernet& ethernet) {
    address("eth.dst", ethernet.dst);
    address("eth.src", ethernet.src);
    if (ethernet.vlan) {
      number("vlan.priority", ethernet.vlan->priority);
      number("vlan.dei", ethernet.vlan->drop_eligible);
      number("vlan.id", ethernet.vlan->id);
    }
  }

  void add(const Srv6& outer) {
    number("outer.dscp", outer.ip.dscp);
    number("outer.ecn", outer.ip.ecn);
    number("outer.flow_label", outer.ip.flow_label);
    number("outer.hop_limit", outer.ip.ttl);
    address("outer.src", outer.ip.src);
    address("outer.dst", outer.ip.dst);
    add(outer.srh);
  }

  void add(const Srh& srh) {
    number("srh.length", srh.size());
    number("srh.segments_left", srh.segments_left);
    number("srh.flags", srh.flags);
    number("srh.tag", srh.tag);
    std::vector<std::string> segments;
    for (std::size_t at = 0; at < srh.segments.size(); at += Srh::segment_size) {
      segments.push_back(to_string(IpAddress(srh.segments.subspan(at, Srh::segment_size))));
    }
    put("srh.segments", std::move(segments));
  }

  void add(const IpHeader& ip) {
    number("ip.version", ip.src.is_v4() ? 4 : 6);
    number("ip.dscp", ip.dscp);
    number("ip.ecn", ip.ecn);
    if (ip.src.is_v4()) {
      number("ip.id", ip.identification);
      number("ip.df", ip.dont_fragment);
    } else {
      number("ip.flow_label", ip.flow_label);
    }
    number("ip.ttl", ip.ttl);
    address("ip.src", ip.src);
    address("ip.dst", ip.dst);
  }

  void add(const Write& write) {
    add(write.meth);
    add(write.tseth);
    add(write.reth);
    add(write.immdt);
    number("payload.length", write.payload.size());
  }

  void add(const Trimmed& trimmed) {
    add(trimmed.meth);
    add(trimmed.tseth);
    add(trimmed.reth);
  }

  void add(const Opaque& opaque) { number("body.length", opaque.bytes.size()); }

  template <class Header>
  void add(const std::optional<Header>& header) {
    if (header) {
      add(*header);
    }
  }

  template <class Header>
  void add(const Header& header) {
    Header::layout(header, [this]<class At>(std::string_view name, At /*bits*/, auto value) {
      if constexpr (At::width == 64) {
        this->put(name, fmt::format("{:#018x}", value));
      } else {
        this->number(name, value);
      }
    });
  }

 private:
  void put(std::string_view name, auto value) {
    Field& field = list_.emplace_back();
    field.name = name;
    field.value = std::move(value);
  }

  std::vector<Field>& list_;
};

}  // namespace

std::vector<Field> fields(const Packet& packet) {
  std::vector<Field> list;
  Lister lister(list);
  lister.add(packet.ethernet);
  lister.add(packet.outer);
  lister.add(packet.ip);
  lister.number("udp.sport", packet.udp.sport);
  lister.number("udp.dport", packet.udp.dport);
  lister.number("udp.length", udp_length(packet));
  lister.number("udp.checksum", packet.udp.checksum);
  lister.add(packet.bth);
  std::visit([&](const auto& body) { lister.add(body); }, packet.body);
  if (const auto* sack = packet.as<Sack>(); sack != nullptr && sack->pr) {
    lister.number("seth.probe_id", sack->probe_id());
  }
  return list;
}

}  // namespace mrc::wire
