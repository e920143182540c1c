#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "harness/cli/commands.hpp"
#include "harness/cli/interfaces.hpp"
#include "harness/config/port_name.hpp"
#include "harness/io/ports/host.hpp"
#include "harness/io/ports/live_switch.hpp"
#include "harness/io/ports/wall_time.hpp"
#include "harness/report/escape.hpp"
#include "harness/report/json_parts.hpp"

namespace mrc::cli {
namespace {

using config::InputError;
using report::Json;

config::SwitchSetup choose_setup(const Arguments& arguments) {
  if (arguments.operand && (arguments.has("interface") || arguments.has("mbps"))) {
    throw InputError("a switch file names its own ports and rates; leave out --interface and --mbps");
  }
  if (arguments.operand) {
    return config::load_switch(*arguments.operand, ports::interface_names());
  }
  const std::vector<std::string> interfaces = interface_options(arguments);
  if (interfaces.size() < 2) {
    throw InputError("mrc switch needs a switch file, or --interface at least twice; see mrc switch --help");
  }
  const std::optional<std::uint64_t> mbps = arguments.number("mbps", 1, 3'200'000);
  return config::default_bridge(interfaces, mbps ? BitRate{*mbps * 1'000'000} : config::default_switch_rate);
}

Json counters(const config::SwitchSetup& setup, ports::LiveSwitch& live) {
  Json json{{"schema", "mrc-switch-counters/1"}};
  for (std::size_t i = 0; i < setup.ports.size(); ++i) {
    const switching::PortCounters& port = live.model().counters(static_cast<switching::PortId>(i));
    json["ports"].push_back({{"interface", setup.ports[i].interface},
                             {"received", live.received(i)},
                             {"sent", port.frames},
                             {"sent_bytes", port.bytes},
                             {"marked", port.marked},
                             {"trimmed", port.trimmed},
                             {"dropped", port.dropped},
                             {"lost", live.lost(i)}});
  }
  if (setup.model.routing) {
    const switching::RouterCounters router = live.model().router_counters();
    json["router"] = {{"shifted", router.shifted},
                      {"promoted", router.promoted},
                      {"decapsulated", router.decapsulated},
                      {"no_route", router.no_route},
                      {"out_of_hops", router.out_of_hops},
                      {"malformed", router.malformed},
                      {"no_neighbour", live.model().unresolved()}};
  }
  json["fault_hits"] = live.model().script_hits();
  return json;
}

std::string line(const std::string& label, const Json& numbers) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : numbers.items()) {
    if (value.is_number()) {
      parts.push_back(key + " " + value.dump());
    }
  }
  return fmt::format("{}: {}\n", report::printable(label), fmt::join(parts, ", "));
}

std::string to_text(const Json& json) {
  std::string text;
  for (const Json& port : json["ports"]) {
    text += line(port["interface"], port);
  }
  text += json.contains("router") ? line("router", json["router"]) : "";
  for (std::size_t i = 0; i < json["fault_hits"].size(); ++i) {
    text += fmt::format("fault {}: hit {}\n", i + 1, json["fault_hits"][i].dump());
  }
  return text;
}

int serve_switch(const Arguments& arguments) {
  const config::SwitchSetup setup = choose_setup(arguments);
  const std::optional<std::uint64_t> seconds = arguments.number("seconds", 1, 1'000'000);
  const std::vector<std::string> names = config::interfaces_of(setup.ports);
  ports::LiveSwitch live(setup, open_ports(backend_given(arguments), names), arguments.seed());
  std::cerr << fmt::format("Forwarding as a {} on {} ports. Ctrl-C ends it and prints the counters.\n",
                           setup.model.routing ? "router" : "bridge", setup.ports.size());

  // The counters are printed even if an interface goes away.
  const auto print = [&] {
    const Json json = counters(setup, live);
    std::cout << (arguments.has("json") ? report::to_text(json) : to_text(json));
  };
  try {
    live.run(seconds ? std::optional(ports::wall_now() + std::chrono::seconds(*seconds)) : std::nullopt);
  } catch (const tester::RigError&) {
    print();
    throw;
  }
  print();
  for (std::size_t i = 0; i < setup.ports.size(); ++i) {
    const std::string interface = report::printable(setup.ports[i].interface);
    if (live.unresolved(i)) {
      std::cerr << fmt::format("mrc: {} never answered on {}, so nothing was sent there\n",
                               to_string(*setup.ports[i].neighbour), interface);
    }
    if (live.lost(i) > 0) {
      std::cerr << fmt::format("mrc: this host lost frames on {}; check its MTU, or lower the rates\n",
                               interface);
    }
  }
  return 0;
}

}  // namespace

Command switch_command() {
  return {
      "switch",
      "[FILE]",
      "Run the trimming switch between real interfaces, with the routes and faults of a TOML file.",
      with_backend({{"interface", "NAME", "Instead of a file: a port of a plain bridge; repeat it for each",
                     /*repeats=*/true},
                    {"mbps", "N", "The rate of those ports (default 1000)"},
                    {"seconds", "N", "Stop after so long"},
                    {"seed", "N", "Decides hashes, marks and random faults (default 1)"},
                    {"json", "", "Print the counters as one JSON object and nothing else"}}),
      {"mrc switch --interface eth1 --interface eth2 --mbps 200", "mrc switch lossy.toml --seconds 60"},
      serve_switch};
}

}  // namespace mrc::cli
