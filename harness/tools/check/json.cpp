// report.json of a capture. It has the keys of a run's, and more (docs/reports.md).
#include "harness/report/json_parts.hpp"
#include "harness/tools/check/report.hpp"

namespace mrc::check {
namespace {

using report::Json;
using report::list;
using report::or_null;

Json address(const std::optional<IpAddress>& value) {
  return value ? Json(to_string(*value)) : Json();
}

Json connection(const Analysis& analysis, const monitor::Statistics& each) {
  const auto qpn = [](const std::optional<Qpn>& value) { return value ? Json(raw(*value)) : Json(); };
  Json json{{"requestor", to_string(each.ends.requestor)},
            {"requestor_qpn", qpn(each.ends.requestor_qpn)},
            {"responder", to_string(each.ends.responder)},
            {"responder_qpn", qpn(each.ends.responder_qpn)},
            {"duration_s", each.last > each.first ? report::seconds(each.last - each.first) : 0},
            {"goodput_gbps", or_null(goodput_gbps(each))}};
  for (const auto& [key, member] : monitor::count_names) {
    json[key] = each.*member;
  }
  json["reordering_depth"] = each.reordering;
  json["rtt_us"] = each.trips == 0 ? Json()
                                   : Json{{"samples", each.trips},
                                          {"min", report::in_us(each.shortest_trip)},
                                          {"mean", mean_trip_us(each)},
                                          {"max", report::in_us(each.longest_trip)}};
  const auto [fewest, most] = ev_spread(each);
  json["evs"] = {{"count", each.by_ev.size()}, {"fewest_writes", fewest}, {"most_writes", most}};
  json["planes"] = list(each.by_interface, [&](const auto& entry) {
    return Json{{"interface", analysis.interfaces.at(entry.first)}, {"writes", entry.second}};
  });
  for (const auto& [point, reading] : readings_seen(each)) {
    json["readings"][point].push_back(reading);
  }
  return json;
}

Json capture(const Analysis& analysis) {
  const FrameCounts& counts = analysis.counts;
  Json others = Json::object();
  for (const auto& [kind, count] : counts.others) {
    others[to_string(kind)] = count;
  }
  return {{"files", analysis.files},
          {"frames", counts.frames},
          {"mrc_frames", counts.mrc_frames},
          {"trimmed", counts.trimmed},
          {"snapped", counts.snapped},
          {"cut_by_mirror", counts.cut_by_mirror},
          {"cut_in_headers", counts.stubs},
          {"joined", counts.joined},
          {"damaged", counts.damaged},
          {"resized", counts.resized},
          {"rewritten", counts.rewritten},
          {"filled_checksums", counts.filled_checksums},
          {"malformed_srhs", counts.malformed_srhs},
          {"other_frames", others},
          {"encapsulations", wrappers_seen(counts)},
          {"vantage", name(analysis.request.vantage)},
          {"at", address(analysis.request.at)},
          {"complete", analysis.request.complete},
          {"device", address(analysis.request.device)},
          {"warnings", analysis.warnings}};
}

}  // namespace

std::string to_json(const Analysis& analysis) {
  Json json = report::to_json(analysis.result);
  json.update({{"peak_memory_bytes", analysis.peak_memory},
               {"capture", capture(analysis)},
               {"connections", list(analysis.connections, [&](const monitor::Statistics& each) {
                  return connection(analysis, each);
                })}});
  // The longest list comes last.
  Json rows = std::move(json["requirements"]);
  json.erase("requirements");
  json["requirements"] = std::move(rows);
  return report::to_text(json);
}

}  // namespace mrc::check
