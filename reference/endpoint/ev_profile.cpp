#include "reference/endpoint/ev_profile.hpp"

#include <fmt/format.h>

#include <bit>
#include <numeric>

#include "reference/wire/verbs.hpp"

namespace mrc::endpoint {
namespace {

void check_fields(const std::vector<EvField>& fields, EvFormat format) {
  std::size_t total = 0;
  for (const EvField& field : fields) {
    const auto fits = [](std::uint32_t value, int bits) {
      return static_cast<int>(std::bit_width(value)) <= bits;
    };
    if (!fits(field.initial | field.mask, field.width) || !fits(field.max, std::popcount(field.mask)) ||
        field.min > field.max) {
      throw Refused(
          fmt::format("the EV field at bit {} is inconsistent: initial and mask must fit its width, and min "
                      "<= max its mask",
                      total));
    }
    total += field.width;
  }
  if (total == 0 || total > width_in_bits(format)) {
    throw Refused(fmt::format("the EV fields have {} bits, outside 1..{} for the format {}", total,
                              width_in_bits(format), name(format)));
  }
}

/// The field's value with `number` in the bits of its mask.
std::uint32_t overlay(const EvField& field, std::uint64_t number) {
  std::uint32_t value = field.initial & ~field.mask;
  for (std::uint32_t rest = field.mask; rest != 0; rest &= rest - 1, number >>= 1U) {
    value |= static_cast<std::uint32_t>(number & 1U) << std::countr_zero(rest);
  }
  return value;
}

/// `end` is the position of the bit after the field.
void put(Ev& ev, std::size_t end, std::uint32_t value) {
  for (; value != 0; value &= value - 1) {
    const std::size_t bit = end - 1 - static_cast<std::size_t>(std::countr_zero(value));
    ev.value.at(bit / 8) |= static_cast<std::uint8_t>(0x80U >> bit % 8);
  }
}

/// A seeded order of the numbers below `range`.
struct Walk {
  Walk(std::uint64_t count, Random& random) : range(count), start(random.next() % range) {
    do {
      stride = 1 + random.next() % range;
    } while (std::gcd(stride, range) != 1);
  }

  std::uint64_t at(std::uint64_t step) const { return (start + step % range * stride) % range; }

  std::uint64_t range;
  std::uint64_t start;
  std::uint64_t stride = 1;
};

}  // namespace

std::vector<Ev> generate_evs(const std::vector<EvField>& fields, EvFormat format, std::uint16_t count,
                             const std::vector<Plane>& planes, Seed seed) {
  check_fields(fields, format);
  Random random(seed);
  std::vector<Ev> evs(count);
  for (std::size_t turn = 0; turn < planes.size(); ++turn) {
    std::vector<Walk> walks;
    walks.reserve(fields.size());
    for (const EvField& field : fields) {
      walks.emplace_back(std::uint64_t{field.max} - field.min + 1, random);
    }
    for (std::size_t i = turn; i < count; i += planes.size()) {
      evs[i].plane = planes[turn];
      // The EV's number is written in the fields' mixed radix. Each digit adds those before it, so that
      // later fields change from one EV to the next as well.
      std::uint64_t rest = i / planes.size();
      std::uint64_t digits = 0;
      std::size_t end = 0;
      for (std::size_t f = 0; f < fields.size(); ++f) {
        digits += rest % walks[f].range;
        rest /= walks[f].range;
        put(evs[i], end += fields[f].width, overlay(fields[f], fields[f].min + walks[f].at(digits)));
      }
    }
  }
  return evs;
}

std::vector<Path> make_paths(const EvProfile& profile, const NextHops& next_hops, Seed seed) {
  std::vector<Plane> planes;
  for (std::size_t plane = 0; plane < next_hops.size(); ++plane) {
    if (next_hops[plane]) {
      planes.push_back(static_cast<Plane>(plane));
    }
  }
  if (planes.empty()) {
    throw Refused("no plane leads to the peer");
  }
  const std::size_t count = profile.mode == EvMode::listed ? profile.evs.size() : profile.count;
  expect_within("the number of EVs", count, 1, EvProfile::max_evs);
  expect_within("min_active", profile.min_active, 1, count);

  const bool automatic = profile.mode == EvMode::automatic;
  const EvFormat format = automatic ? EvFormat::udp_port : profile.format;
  const std::vector<Ev> evs = profile.mode == EvMode::listed
                                  ? profile.evs
                                  : generate_evs(automatic ? std::vector{dynamic_port_field} : profile.fields,
                                                 format, profile.count, planes, seed);
  std::vector<Path> paths;
  paths.reserve(count);
  for (const Ev& ev : evs) {
    if (std::find(planes.begin(), planes.end(), ev.plane) == planes.end()) {
      throw Refused(fmt::format("an EV is on plane {}, which does not lead to the peer", raw(ev.plane)));
    }
    paths.push_back(
        make_path(ev, format, static_cast<std::uint16_t>(paths.size()), *next_hops[raw(ev.plane)]));
  }
  return paths;
}

}  // namespace mrc::endpoint
