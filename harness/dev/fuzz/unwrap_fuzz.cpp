// Any bytes as a frame of each link type.
#include <cstdlib>

#include "harness/io/capture/unwrap.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace mrc::capture;
  for (const LinkType link : {LinkType::ethernet, LinkType::raw, LinkType::cooked, LinkType::cooked2,
                              LinkType::ppi, LinkType::erf}) {
    Unwrapped result;
    unwrap({.bytes = {data, size}, .length = static_cast<std::uint32_t>(size + size % 3 * 100), .link = link},
           result);
    mrc::Buffer room;
    if (!result.other) {
      strip_extensions(result, room);
    }
    if (!result.other && (result.network > result.frame.size() || result.frame.size() > result.length ||
                          kind_of_ip(result.frame.subspan(result.network)).name.empty())) {
      std::abort();
    }
  }
  return 0;
}
