#include "harness/report/open_points.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace mrc::report {
namespace {

/// In the manual's order.
std::vector<OpenPoint> all_points() {
  std::vector<OpenPoint> points;
  for (const ReadingInfo& entry : all_readings()) {
    if (points.empty() || points.back() != entry.point) {
      points.push_back(entry.point);
    }
  }
  std::ranges::stable_sort(points, {}, number_of);
  return points;
}

ReadingsSeen of_point(ReadingsSeen seen, OpenPoint point) {
  std::erase_if(seen, [&](Reading reading) { return info(reading).point != point; });
  return seen;
}

}  // namespace

std::optional<Reading> find_reading(std::string_view point, std::string_view name) {
  for (const ReadingInfo& entry : all_readings()) {
    if (entry.name == name && to_string(entry.point) == point) {
      return entry.reading;
    }
  }
  return std::nullopt;
}

std::string meaning_of(std::string_view point, std::string_view name) {
  const std::optional<Reading> reading = find_reading(point, name);
  return std::string(reading ? info(*reading).meaning : name);
}

void note_first_rqmsn(ReadingsSeen& seen, std::uint32_t rqmsn) {
  if (rqmsn <= 1) {
    seen.insert(rqmsn == 0 ? Reading::rqmsn_zero : Reading::rqmsn_one);
  }
}

ReadingsSeen readings_in(const Result& result) {
  ReadingsSeen seen;
  for (const ReadingInfo& entry : all_readings()) {
    const auto names = result.readings.find(number_of(entry.point));
    if (names != result.readings.end() && std::ranges::count(names->second, entry.name) != 0) {
      seen.insert(entry.reading);
    }
  }
  if (result.first_rqmsn) {
    note_first_rqmsn(seen, *result.first_rqmsn);
  }
  return seen;
}

Table readings_table(const std::vector<std::pair<Text, ReadingsSeen>>& devices) {
  Table table{{"Open point", devices.size() == 1 && devices.front().first.empty()
                                 ? "Reading"
                                 : "Readings, and who has each"}};
  for (const OpenPoint point : all_points()) {
    Text readings;
    int count = 0;
    for (const Reading reading : readings_of(point)) {
      Text holders;
      bool is_held = false;
      for (const auto& [title, seen] : devices) {
        is_held = is_held || seen.contains(reading);
        holders += seen.contains(reading) ? Text(holders.empty() ? "" : ", ") + title : Text();
      }
      if (is_held) {
        ++count;
        readings += Text(info(reading).meaning) + " (" + code(info(reading).name) + ") " + note(holders);
      }
    }
    if (count > 0) {
      table.add({Text(Style::strong, to_string(point)) + ": " + subject_of(point) +
                     note({Style::strong, count > 1 && devices.size() > 1 ? "The devices differ." : ""}),
                 readings});
    }
  }
  return table;
}

std::string points_not_seen(const Result& result) {
  const ReadingsSeen seen = readings_in(result);
  std::vector<std::string> parts;
  for (const OpenPoint point : all_points()) {
    const bool is_a_switchs = point >= OpenPoint::trimmed_length && point <= OpenPoint::last_hop_ecn;
    if (is_a_switchs == result.is_of_a_switch() && of_point(seen, point).empty()) {
      parts.push_back(fmt::format("{} ({})", to_string(point), subject_of(point)));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

}  // namespace mrc::report
