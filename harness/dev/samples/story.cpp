#include "harness/dev/samples/story.hpp"

#include "reference/wire/encode.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::samples {

using namespace std::chrono_literals;
using wire::Opcode;
using wire::Packet;

Story::Story(const Setup& setup) {
  Exchange exchange("variant:sack-every-packet", {.pmtu = 256, .rq_psn = first_psn, .sq_psn = first_psn},
                    setup.ipv4, Seed{1});
  exchange.impairer = [&](const Packet& packet, bool last_hop) {
    const int number =
        is_write(packet.bth.opcode) && !packet.bth.rtx && last_hop ? packet.bth.psn - first_psn : -1;
    return Exchange::Impairment{.trim = std::ranges::count(setup.trimmed, number) != 0,
                                .mark = number == 10,
                                .delay = number == 4 ? 750ns : 0ns};
  };
  exchange.write(600);
  exchange.run_until(100us);
  exchange.write(701, /*immediate=*/true);
  exchange.write(400);
  exchange.write(100, /*immediate=*/true);
  exchange.write(1280);
  for (std::uint16_t round = 1; round <= 3; ++round) {
    exchange.run_until(round * 5ms);
    exchange.inject(Opcode::probe, Psn(), wire::Peth{.probe_id = static_cast<std::uint16_t>(100 + round)});
    exchange.inject(Opcode::endpoint_request, Psn(200U + round),
                    wire::Erth{.op = wire::EndpointOp::ev_probe});
    exchange.inject(Opcode::endpoint_request, Psn(300U + round),
                    wire::Erth{.op = wire::EndpointOp::port_status, .port_status_mask = 2});
  }
  for (const Duration time : {2s, 4s}) {
    exchange.run_until(time);
    exchange.write(100);
  }
  exchange.run_until(5s);

  original_ = exchange.seen_at(setup.vantage);
  for (const Shot& shot : original_) {
    lines.push_back({shot.time, wire::parse(shot.frame, {})->packet});
  }
}

Story::Line& Story::find(const std::function<bool(const Packet&)>& matches) {
  const auto found = std::ranges::find_if(lines, matches, &Line::packet);
  if (found == lines.end()) {
    throw std::out_of_range("the story has no such packet");
  }
  return *found;
}

Story::Line& Story::write(int number, bool again) {
  return find([&](const Packet& p) {
    return is_write(p.bth.opcode) && p.bth.psn == first_psn + number && p.bth.rtx == again;
  });
}

Story::Line& Story::sack(int number, bool again) {
  return find([&](const Packet& p) {
    const auto* body = p.as<wire::Sack>();
    return body != nullptr && !body->pr && body->cack_psn + body->ack_psn_offset == first_psn + number &&
           p.bth.rtx == again;
  });
}

Story::Line& Story::nack(int number) {
  return find(
      [&](const Packet& p) { return p.bth.opcode == Opcode::nack && p.bth.psn == first_psn + number; });
}

Story::Line& Story::ack(int number) {
  return find(
      [&](const Packet& p) { return p.bth.opcode == Opcode::ack && p.bth.psn - first_psn >= number; });
}

Story::Line& Story::first(Opcode opcode) {
  return find([&](const Packet& p) { return p.bth.opcode == opcode; });
}

void Story::remove(const Line& line) {
  lines.remove_if([&](const Line& each) { return &each == &line; });
}

void Story::silence(Opcode opcode, Duration from, Duration to) {
  lines.remove_if([&](const Line& line) {
    return line.packet.bth.opcode == opcode && line.time >= Instant(from) && line.time < Instant(to);
  });
}

Shots Story::shots() const {
  Shots all;
  for (const Line& line : lines) {
    Shot& shot = all.emplace_back(Shot{line.time, encode(line.packet)});
    if (line.rewrite) {
      line.rewrite(shot.frame);
    }
  }
  std::stable_sort(all.begin(), all.end(), [](const Shot& a, const Shot& b) { return a.time < b.time; });
  return all;
}

}  // namespace mrc::samples
