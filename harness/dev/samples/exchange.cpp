#include "harness/dev/samples/exchange.hpp"

#include "reference/wire/encode.hpp"
#include "reference/wire/parse.hpp"
#include "reference/wire/trim.hpp"

namespace mrc::samples {
namespace {

using namespace std::chrono_literals;

/// Between two frames of one device. It is longer than a timestamp's tick.
constexpr Duration gap = 300ns;
constexpr std::uint32_t buffer_size = 1 << 20;
constexpr wire::Codepoints codepoints;

}  // namespace

Exchange::Exchange(const std::string& model, Connection connection, bool ipv4, Seed seed) {
  const auto mac = [](std::size_t side) {
    return MacAddress{{2, 0, 0, 0, 0, static_cast<std::uint8_t>(side + 1)}};
  };
  for (std::size_t side = 0; side < ends_.size(); ++side) {
    End& end = ends_[side];
    end.attachment = {
        .address = *IpAddress::parse((ipv4 ? "192.0.2." : "2001:db8::") + std::to_string(side + 1)),
        .macs = {mac(side)},
        .resolver = [peer = mac(1 - side)](const IpAddress&) { return endpoint::NextHops{peer}; }};
    tester::Profile profile = devices::default_profile(model);
    profile.capabilities[tester::Capability::service_time] =
        false;  // As most devices, unless the model insists.
    end.device = make_device(profile, end.attachment, derive(seed, std::to_string(side)));
    end.qpn = end.device->call(tester::CreateQp{}).qpn;
    end.address = end.device->call(tester::AllocateBuffer{buffer_size, 0x5A}).address;
    end.keys = end.device->call(tester::RegisterMemory{{end.address, buffer_size}, /*remote_write=*/true});
  }
  const tester::DeviceInfo info = ends_[0].device->call(tester::QueryDevice{});
  connection.mpr = connection.mpr_dest = std::min(connection.mpr, info.max_mpr);
  connection.max_wimm = connection.max_wimm_dest = info.max_wimm;
  connection.peer_trim_nack =
      info.has(tester::Capability::trim_nack) || info.api_lacks(tester::capability_flags);
  has_immediates_ = info.max_wimm > 0;
  for (std::size_t side = 0; side < ends_.size(); ++side) {
    connection.peer_address = ends_[1 - side].attachment.address;
    connection.peer_qpn = ends_[1 - side].qpn;
    ends_[side].device->call(tester::ConnectQp{ends_[side].qpn, connection});
  }
  using enum monitor::Vantage;
  for (const auto& [from, to] : {std::pair{requestor, responder}, std::pair{responder, requestor}}) {
    const bool is_request = from == requestor;
    sim::Link second = hop(path);
    second.to = {ends_[is_request ? 1 : 0].device.get()};
    second.at_end = [this, place = to](Instant now, Bytes frame) {
      taps_[raw(place)].push_back({now, {frame.begin(), frame.end()}});
    };
    sim::Link first = hop(from);
    first.from = {ends_[is_request ? 0 : 1].device.get()};
    // Replies are short.
    first.occupancy = [is_request](Instant /*now*/, std::size_t /*size*/) {
      return is_request ? gap : gap / 10;
    };
    first.at_end = [this, next = world_.add(second)](Instant /*now*/, Bytes frame) {
      world_.send(next, {frame.begin(), frame.end()});
    };
    const sim::World::LinkId id = world_.add(first);
    first_hop_ = is_request ? id : first_hop_;
  }
}

void Exchange::write(std::uint32_t length, bool immediate) {
  const auto& [from, to] = ends_;
  SendRequest request{++posted_,    from.address, length, from.keys.l_key, to.address + posted_ % 64 * 4096,
                      to.keys.r_key};
  if (immediate && has_immediates_) {
    request.immediate = static_cast<std::uint32_t>(posted_);
    to.device->call(tester::PostReceive{to.qpn, posted_});
  }
  from.device->call(tester::PostSend{from.qpn, request});
}

void Exchange::inject(wire::Opcode opcode, Psn psn, const wire::Body& body) {
  const auto& [from, to] = ends_;
  wire::Packet packet{{.ethernet = {to.attachment.macs[0], from.attachment.macs[0]},
                       .ip = {from.attachment.address, to.attachment.address, codepoints.control},
                       .udp = {.sport = wire::first_dynamic_port}},
                      {.opcode = opcode, .dqp = wire::endpoint_qpn, .psn = psn},
                      body};
  if (auto* probe = packet.as<wire::Peth>()) {
    packet.bth.dqp = to.qpn;
    probe->spdcid = wire::pdcid(from.qpn);
    probe->dpdcid = wire::pdcid(to.qpn);
  }
  world_.send(first_hop_, encode(packet));
}

sim::Link Exchange::hop(monitor::Vantage from) {
  const auto impair = [this, from](Instant /*now*/, std::vector<sim::Transit>& transits) {
    Buffer& frame = transits.front().frame;
    const wire::Packet packet = wire::parse(frame, codepoints)->packet;
    const Impairment harm = impairer ? impairer(packet, from == monitor::Vantage::path) : Impairment{};
    if (harm.mark) {
      wire::IpFrame::of(frame)->mark_congestion();
    }
    if (harm.trim &&
        (packet.ip.dscp == codepoints.trimmable || packet.ip.dscp == codepoints.trimmable_retx)) {
      wire::trim(frame, 128, codepoints.trimmed);
    }
    transits.front().delay = harm.delay;
    transits.resize(harm.drop ? 0 : 1);
  };
  return {.latency = 1us, .filter = impair, .at_start = [this, from](Instant now, Bytes frame) {
            taps_[raw(from)].push_back({now, {frame.begin(), frame.end()}});
          }};
}

void Exchange::run_until(Duration time) {
  while (world_.advance(Instant(time))) {
  }
}

}  // namespace mrc::samples
