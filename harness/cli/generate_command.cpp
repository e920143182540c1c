#include <fmt/format.h>

#include "harness/cli/commands.hpp"
#include "harness/cli/dut.hpp"
#include "harness/cli/interfaces.hpp"
#include "harness/cli/sending.hpp"
#include "harness/io/capture/pcapng_writer.hpp"
#include "harness/io/ports/interrupt.hpp"
#include "harness/io/ports/live_link.hpp"
#include "harness/report/output_file.hpp"
#include "harness/testbed/testbed.hpp"
#include "harness/tools/traffic/generator.hpp"

namespace mrc::cli {
namespace {

using config::InputError;
using traffic::Description;
using traffic::Impairment;

void read_network(const Arguments& arguments, Description& traffic) {
  const tester::Addressing usual = testbed::default_addressing();
  const std::optional<IpAddress> sid = arguments.address("sid");
  traffic.source = arguments.address("source").value_or(usual.tester);
  traffic.destination = arguments.address("destination").value_or(usual.device);
  if (traffic.source.is_v4() != traffic.destination.is_v4()) {
    throw InputError("--source and --destination are of different IP versions; give both, of one");
  }
  if ((sid && sid->is_v4()) || (!sid && arguments.has("srh"))) {
    throw InputError("SRv6 needs --sid, with an IPv6 address");
  }
  if (sid) {
    traffic.sid = *sid;
    traffic.encapsulation =
        arguments.has("srh") ? tester::Encapsulation::srv6_srh : tester::Encapsulation::srv6;
  }
}

Description describe_traffic(const Arguments& arguments) {
  const tester::Profile profile = resolve_dut(arguments.text("dut").value_or("reference"));
  Description traffic{.udp_port = profile.udp_port,
                      .p_key = profile.p_key,
                      .codepoints = profile.codepoints,
                      .pmtu = profile.pmtu,
                      .seed = arguments.seed()};
  const auto update = [&]<class T>(T& value, const char* name, std::uint64_t least, std::uint64_t most) {
    value = T(static_cast<decltype(raw(value))>(arguments.number(name, least, most).value_or(raw(value))));
  };
  read_network(arguments, traffic);
  update(traffic.qps, "qps", 1, 1'000'000);
  update(traffic.first_qpn, "qpn", 0, (1U << 24U) - traffic.qps);
  update(traffic.first_psn, "psn", 0, Psn::modulus - 1);
  update(traffic.address, "address", 0, UINT64_MAX - UINT32_MAX);
  update(traffic.r_key, "r-key", 0, UINT32_MAX);
  update(traffic.evs, "evs", 1, EvProfile::max_evs);
  update(traffic.pmtu, "pmtu", 256, 4096);
  if (!is_valid_pmtu(traffic.pmtu)) {
    throw InputError(fmt::format("--pmtu is {}; it should be 256, 512, 1024, 2048 or 4096", traffic.pmtu));
  }
  traffic.messages = arguments.has("seconds") ? UINT64_MAX : traffic.messages;
  update(traffic.messages, "messages", 1, UINT64_MAX);
  if (const std::vector<std::uint64_t> sizes = arguments.numbers("size", 0, 1U << 31U); !sizes.empty()) {
    traffic.sizes.assign(sizes.begin(), sizes.end());
  }
  traffic.immediate = arguments.has("immediate");
  double together = 0;
  for (const std::string_view name : names_of(Impairment{})) {
    if (const std::optional<double> chance = arguments.real(std::string(name), 0, 1)) {
      together += traffic.impairments[*named<Impairment>(name)] = *chance;
    }
  }
  if (together > 1 + 1e-9) {
    throw InputError("a packet suffers at most one impairment, so their chances must add up to 1 or less");
  }
  return traffic;
}

std::optional<MacAddress> mac_given(const Arguments& arguments) {
  const std::optional<std::string> text = arguments.text("next-hop-mac");
  if (text && !MacAddress::parse(*text)) {
    throw InputError(fmt::format("--next-hop-mac is '{}'; write it like 02:00:00:00:00:02", *text));
  }
  return text ? MacAddress::parse(*text) : std::nullopt;
}

int finish(const Arguments& arguments, const traffic::Totals& totals, const traffic::Generator& generator) {
  report::Json counts = report::Json::object();
  for (const std::string_view name : names_of(Impairment{})) {
    const auto found = generator.impaired().find(*named<Impairment>(name));
    counts[std::string(name)] = found == generator.impaired().end() ? 0 : found->second;
  }
  return report_totals(arguments, totals, counts);
}

int to_file(const Arguments& arguments, Description description) {
  const std::optional<traffic::Pace> pace = pace_given(arguments);
  if (!pace && arguments.has("seconds") && !arguments.has("messages")) {
    throw InputError(
        "a file is timed at 100 Gb/s, so --seconds alone would fill the disk; add --mbps, --pps or "
        "--messages");
  }
  const Duration limit = limit_given(arguments).value_or(Duration::max());
  description.planes = {{mac_given(arguments).value_or(MacAddress{{2, 0, 0, 0, 0, 2}}),
                         {{2, 0, 0, 0, 0, 1}},
                         vlan_given(arguments)}};
  traffic::Generator generator(std::move(description));
  traffic::Schedule schedule(pace.value_or(gigabits(100)));
  report::OutputFile file(*arguments.text("out"));
  capture::PcapngWriter writer("Made by mrc generate. It is from no device.");
  const auto interface = writer.add_interface("generated");
  traffic::Totals totals;
  Buffer frame;
  for (auto next = generator.next(); next; next = generator.next()) {
    ports::throw_if_interrupted();
    const Duration due = schedule.next(next->size);
    if (due > limit) {
      break;
    }
    frame.resize(next->size);
    generator.write(frame, due);
    writer.add(Instant(due), interface, capture::PcapngWriter::Direction::outbound, frame);
    file.append(writer.take_bytes());
    totals = {totals.frames + 1, totals.bytes + frame.size(), due};
  }
  file.commit();
  return finish(arguments, totals, generator);
}

int to_ports(const Arguments& arguments, Description description) {
  if (!arguments.has("source") || !arguments.has("destination")) {
    throw InputError("traffic on a port needs --source and --destination, which have no default there");
  }
  const IpAddress neighbour = arguments.address("gateway").value_or(description.destination);
  if (neighbour.is_v4() != description.source.is_v4()) {
    throw InputError("--gateway and --source are of different IP versions; change one");
  }
  traffic::Schedule schedule(pace_given(arguments).value_or(traffic::TopSpeed{}));
  const std::optional<Duration> limit = limit_given(arguments);
  const std::optional<MacAddress> given = mac_given(arguments);
  ports::LiveLink link(
      open_ports(
          backend_given(arguments), interface_options(arguments),
          {.patience = traffic::send_timeout, .receives = !given, .longest_frame = ports::longest_mrc_frame}),
      description.source, vlan_given(arguments));
  std::vector<ports::RawPort*> raw_ports;
  raw_ports.reserve(link.planes());
  for (std::size_t plane = 0; plane < link.planes(); ++plane) {
    raw_ports.push_back(&link.raw_port(static_cast<Plane>(plane)));
  }
  traffic::Sender sender(raw_ports, limit);
  description.planes.clear();
  for (const ports::RawPort* port : raw_ports) {
    const std::optional<MacAddress> next_hop =
        given ? given : link.resolve(static_cast<Plane>(description.planes.size()), neighbour);
    if (!next_hop) {
      throw InputError(fmt::format("nothing on {} answers for {}; give --gateway or --next-hop-mac",
                                   port->name(), to_string(neighbour)));
    }
    description.planes.push_back({*next_hop, port->mac(), vlan_given(arguments)});
  }

  traffic::Generator generator(std::move(description));
  for (auto next = generator.next(); next; next = generator.next()) {
    const Duration due = schedule.next(next->size);
    const std::optional<MutableBytes> room = sender.claim(raw(next->plane), due, next->size);
    if (!room) {
      break;
    }
    generator.write(*room, sender.elapsed(), traffic::Generator::Room::of_a_port);
  }
  return finish(arguments, sender.finish(), generator);
}

int generate(const Arguments& arguments) {
  if (arguments.has("out") == arguments.has("interface")) {
    throw InputError(
        "mrc generate needs either --out FILE or --interface NAME; it sends on no interface that you do not "
        "name");
  }
  return arguments.has("out") ? to_file(arguments, describe_traffic(arguments))
                              : to_ports(arguments, describe_traffic(arguments));
}

}  // namespace

Command generate_command() {
  return {
      "generate",
      "",
      "Make MRC writes from a description, into a file or onto a port. It stops by itself.",
      with_backend(with_pace(
          {{"out", "FILE", "Write a pcapng file, timed at 100 Gb/s unless a rate is given"},
           {"interface", "NAME", "Send on it, at top speed unless a rate is given; repeat it for each plane",
            /*repeats=*/true},
           {"size", "BYTES", "Of a message (default 65536); repeat it for sizes that take turns",
            /*repeats=*/true},
           {"messages", "N", "For each QP (default 100, or with --seconds no limit)"},
           {"immediate", "", "Make each a WriteIMM"},
           {"qps", "N", "How many QPs take turns (default 1)"},
           {"evs", "N", "How many EVs each sprays over (default 64)"},
           {"pmtu", "BYTES", "Default: the profile's"},
           {"dut", "NAME_OR_FILE", "A profile, for the UDP port, P_Key, PMTU and DSCPs"},
           {"drop", "CHANCE", "Leave a packet out, and send it again later"},
           {"trim", "CHANCE", "Trim a packet, and send it again later"},
           {"corrupt", "CHANCE", "Give a packet a wrong iCRC, and send it again later"},
           {"duplicate", "CHANCE", "Send a packet again needlessly"},
           {"reorder", "CHANCE", "Let up to 16 others overtake a packet"},
           {"mark", "CHANCE", "Set CE on a packet"},
           {"source", "IP", "The sender's address; required on a port"},
           {"destination", "IP", "The receiver's address; required on a port"},
           {"gateway", "IP", "The router towards the destination"},
           {"next-hop-mac", "MAC", "The next hop's address, in place of asking for it"},
           {"vlan", "ID", "Tag every frame"},
           {"sid", "IP", "Use SRv6, with this outer destination"},
           {"srh", "", "With an SRH too"},
           {"qpn", "N", "The first destination QP (default 0x1000)"},
           {"psn", "N", "The first PSN (default 0)"},
           {"address", "N", "Where each message is written (default 0x10000000)"},
           {"r-key", "N", "Its key (default 0x100)"},
           {"seed", "N", "Decides EVs, payload and impairments (default 1)"},
           {"json", "", "Print the totals as one JSON object and nothing else"}})),
      {"mrc generate --out writes.pcapng --size 4096 --size 100000 --qps 4 --trim 0.01",
       "mrc generate --interface eth1 --source 2001:db8::1 --destination 2001:db8::2 --mbps 500 --seconds "
       "10"},
      generate};
}

}  // namespace mrc::cli
