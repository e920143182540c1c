#include "harness/dev/fuzz/json_mutator.hpp"

#include <nlohmann/json.hpp>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace mrc::fuzz {
namespace {

using Json = nlohmann::ordered_json;

std::vector<Json*> values_in(Json& root) {
  std::vector<Json*> values{&root};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i]->is_structured()) {
      for (Json& child : *values[i]) {
        values.push_back(&child);
      }
    }
  }
  return values;
}

}  // namespace

std::string mutate_json(std::string_view text, Random& random) {
  static const Json awkward =
      Json::parse(R"([null, true, [], {}, [null], [[]], [{}], 0, 1, 2, -1, 0.5, 255, 256,
      65535, 65536, 16777216, 2147483648, 4294967295, 4294967296, -9223372036854775808, 18446744073709551615,
      1e300, "", " ", "0x", "0x0", "0xffffffffffffffff", "../x.pcapng", "::", "<script>", "{}", "\u0000", "é\n",
      "PASS", "FAIL", "WARN", "ERROR", "INCONCLUSIVE"])");
  Json root = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (root.is_discarded()) {
    return std::string(text);
  }
  const auto index_in = [&](const auto& list) {
    return random.below(static_cast<std::uint32_t>(list.size()));
  };
  const std::vector<Json*> values = values_in(root);
  Json& chosen = *values[index_in(values)];
  if (chosen.is_structured() && !chosen.empty() && random.below(3) != 0) {
    const auto child = std::next(chosen.begin(), index_in(chosen));
    if (chosen.is_array() && random.below(2) == 0) {
      chosen.push_back(Json(*child));
    } else {
      chosen.erase(child);
    }
  } else {
    chosen = Json(random.below(3) == 0 ? *values[index_in(values)] : awkward[index_in(awkward)]);
  }
  return root.dump();
}

std::size_t put_back(const std::string& changed, MutableBytes room, std::size_t size) {
  if (changed.size() > room.size() || changed == as_text(room.data(), size)) {
    return LLVMFuzzerMutate(room.data(), size, room.size());
  }
  std::ranges::copy(changed, room.begin());
  return changed.size();
}

}  // namespace mrc::fuzz
