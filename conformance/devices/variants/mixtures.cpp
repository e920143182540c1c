// Several variants at once. A suite can accept each alone and still fail two together.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "conformance/devices/variants/variants.hpp"

namespace mrc::devices {

Variant mixture(std::uint64_t number) {
  constexpr std::size_t size = 10;
  Random random(derive(Seed{number}, "mixture"));
  Variant mixed{fmt::format("mixture-{}", number)};
  std::set<std::string> taken{std::string(alone)};
  // Later variants come first, so that the hooks that copy a packet see it as the others leave it.
  std::set<std::uint32_t, std::greater<>> chosen;
  while (chosen.size() < size) {
    const std::uint32_t index = random.below(static_cast<std::uint32_t>(single_variants().size()));
    if (const Variant& part = single_variants().at(index);
        taken.insert(part.group.empty() ? part.name : part.group).second) {
      chosen.insert(index);
    }
  }
  std::vector<std::string_view> names;
  for (const std::uint32_t index : chosen) {
    const Variant& part = single_variants().at(index);
    names.push_back(part.name);
    mixed.configure = [earlier = mixed.configure, next = part.configure](endpoint::Settings& s) {
      for (const auto& configure : {earlier, next}) {
        configure ? configure(s) : void();
      }
    };
    mixed.alteration = mixed.alteration + part.alteration;
    mixed.warns.insert(mixed.warns.end(), part.warns.begin(), part.warns.end());
  }
  mixed.summary = fmt::format("All of {}.", fmt::join(names, ", "));
  return mixed;
}

const std::vector<Variant>& all_variants() {
  static const std::vector<Variant> all = [] {
    std::vector<Variant> variants = single_variants();
    for (std::uint64_t number = 1; number <= listed_mixtures; ++number) {
      variants.push_back(mixture(number));
    }
    return variants;
  }();
  return all;
}

}  // namespace mrc::devices
