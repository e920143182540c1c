#include <fmt/format.h>

#include "harness/tools/health/fabric.hpp"
#include "reference/wire/bits.hpp"

namespace mrc::health {
namespace {

std::string cable(std::uint32_t plane, const std::string& leaf, const std::string& far_end) {
  return fmt::format("plane{}/{}{}{}", plane, leaf, leaf.empty() ? "" : "/", far_end);
}

}  // namespace

Pairing::Pairing(const Fleet& fleet) : fleet_(fleet) {
  for (const Node& node : fleet.nodes) {
    leaves_[node.leaf].push_back(&node);
  }
}

std::vector<const Node*> Pairing::peers_of(const Node& node) const {
  const auto own = static_cast<std::size_t>(&node - fleet_.nodes.data());
  std::vector<const Node*> peers;
  if (leaves_.size() == 1) {
    for (std::size_t step = 1; step < fleet_.nodes.size() && peers.size() < fleet_.peers; ++step) {
      peers.push_back(&fleet_.nodes[(own + step) % fleet_.nodes.size()]);
    }
    return peers;
  }
  // Nodes at the same place on their leaves probe each other, so that every node is some other's peer.
  auto leaf = leaves_.find(node.leaf);
  const auto place = static_cast<std::size_t>(std::ranges::find(leaf->second, &node) - leaf->second.begin());
  const Node* neighbour = leaf->second[(place + 1) % leaf->second.size()];
  while (peers.size() < std::min<std::size_t>(fleet_.peers, leaves_.size() - 1)) {
    leaf = std::next(leaf) == leaves_.end() ? leaves_.begin() : std::next(leaf);
    peers.push_back(leaf->second[place % leaf->second.size()]);
  }
  if (neighbour != &node) {
    peers.push_back(neighbour);
  }
  return peers;
}

std::vector<Path> paths_between(const Fleet& fleet, const Fabric& fabric, const Node& from, const Node& to) {
  const bool hashed = fleet.format == EvFormat::udp_port;
  const bool crosses = !hashed && from.leaf != to.leaf;
  const std::size_t count =
      hashed ? fleet.ports : std::max<std::size_t>(1, crosses ? fleet.spines.size() : 0);
  std::vector<Path> paths;
  for (std::uint32_t plane = 0; plane < fleet.planes; ++plane) {
    for (std::size_t way = 0; way < count; ++way) {
      Path& path =
          paths.emplace_back(Path{&to,
                                  fleet.format,
                                  {},
                                  {cable(plane, from.leaf, from.name), cable(plane, to.leaf, to.name)},
                                  from.leaf == to.leaf});
      if (hashed) {
        wire::Octets<0, 1>::store(path.ev.value.data(), wire::first_dynamic_port + way);
      } else {
        path.ev = fabric.ev(from, to, crosses ? std::optional(way) : std::nullopt);
      }
      path.ev.plane = static_cast<Plane>(plane);
      if (crosses) {
        const std::string& spine = fleet.spines[way].name;
        path.links.insert(path.links.begin() + 1,
                          {cable(plane, from.leaf, spine), cable(plane, to.leaf, spine)});
      }
    }
  }
  return paths;
}

}  // namespace mrc::health
