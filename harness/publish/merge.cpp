// Joins the shards of one job.
#include <fmt/format.h>

#include "harness/publish/document.hpp"
#include "harness/report/headline.hpp"
#include "harness/runner/exit_code.hpp"

namespace mrc::publish {
namespace {

bool is_shard(const Document& document) {
  return !document.json.value("shard", Json()).is_null();
}

/// The value of `device`, and then that of each of `devices`. A shard whose rig broke may have null for some.
std::vector<Json> devices_of(const Json& shard) {
  std::vector<Json> devices;
  devices.push_back(shard.value("device", Json()));
  for (const Json& member : items(shard, "devices")) {
    devices.push_back(member.value("device", Json()));
  }
  return devices;
}

/// What else the shards of one job agree on.
std::string terms_of(const Json& shard) {
  std::string terms = shard.at("shard").at("count").dump();
  for (const char* key : {"schema", "environment", "suite_version", "profile", "seed", "filter", "join",
                          "fleet", "occasion", "planned", "probes", "passive_rules"}) {
    terms += '\n' + shard.value(key, Json()).dump();
  }
  // Their rows are merged by place.
  for (const Json& row : items(shard, "requirements")) {
    terms += '\n' + text(row, "id");
  }
  return terms;
}

/// The shards of one job, or a document that is no shard.
struct Job {
  std::vector<Document> documents;
  /// As far as any of its shards has identified them.
  std::vector<Json> devices;

  /// False, with nothing changed, if these cannot be its devices.
  bool identify(const std::vector<Json>& more) {
    const auto agree = [](const Json& a, const Json& b) { return a.is_null() || b.is_null() || a == b; };
    if (!std::ranges::equal(devices, more, agree)) {
      return false;
    }
    for (std::size_t i = 0; i < devices.size(); ++i) {
      if (devices[i].is_null()) {
        devices[i] = more[i];
      }
    }
    return true;
  }
};

/// In the order of their first documents.
std::vector<Job> jobs_of(std::vector<Document> documents) {
  std::vector<Job> jobs;
  std::map<std::string, std::vector<std::size_t>> by_terms;
  const auto job_for = [&](const Json& shard) {
    std::vector<std::size_t>& alike = by_terms[terms_of(shard)];
    std::vector<Json> devices = devices_of(shard);
    for (const std::size_t place : alike) {
      if (jobs[place].identify(devices)) {
        return place;
      }
    }
    jobs.emplace_back().devices = std::move(devices);
    return alike.emplace_back(jobs.size() - 1);
  };
  for (Document& document : documents) {
    Job& job = is_shard(document) ? jobs.at(document.reading([&] { return job_for(document.json); }))
                                  : jobs.emplace_back();
    job.documents.push_back(std::move(document));
  }
  return jobs;
}

/// Takes from each shard in turn, which undoes the dealing.
Json interleaved(std::vector<const Json*> shards, const char* key) {
  Json all = Json::array();
  for (std::size_t place = 0; !shards.empty(); ++place) {
    std::erase_if(shards, [&](const Json* shard) { return shard->at(key).size() <= place; });
    for (const Json* shard : shards) {
      all.push_back(shard->at(key).at(place));
    }
  }
  return all;
}

/// Appends those items of the other lists that `list` does not have.
void add_new(Json& list, const std::vector<const Json*>& others) {
  std::set<std::string> known;
  for (const Json& item : list) {
    known.insert(item.dump());
  }
  for (const Json* other : others) {
    for (const Json& item : *other) {
      if (known.insert(item.dump()).second) {
        list.push_back(item);
      }
    }
  }
}

void merge_requirement(Json& row, const std::vector<const Json*>& parts,
                       const std::set<std::string>& cases_run, bool whole_suite) {
  Verdict verdict = Verdict::not_tested;
  std::vector<Json> findings;
  for (const Json* part : parts) {
    verdict = std::max(verdict, verdict_in(*part, "partial_verdict"));
    std::ranges::copy(part->at("findings"), std::back_inserter(findings));
  }
  const Json& cases = row.at("cases");
  std::ranges::stable_sort(findings, std::greater(), [&](const Json& finding) {
    return std::pair(verdict_in(finding), std::count(cases.begin(), cases.end(), finding.at("case")));
  });
  const bool covered =
      cases.empty() ? whole_suite
                    : std::ranges::all_of(cases, [&](const Json& id) { return cases_run.contains(id); });
  const bool partial = verdict == Verdict::pass && !covered;
  row["partial_verdict"] = name(verdict);
  row["verdict"] = name(partial ? Verdict::inconclusive : verdict);
  row["findings"] = findings;
  if (verdict != Verdict::not_tested) {
    row["note"] = partial ? Json("Not all of the cases that it needs were run.") : Json();
  }
}

report::Standing standing_of(const Json& merged) {
  using Scope = report::Standing::Scope;
  report::Standing standing{.code = static_cast<runner::ExitCode>(whole(merged.at("exit_code"))),
                            .complete = merged.at("complete"),
                            .interrupted = merged.at("interrupted"),
                            .lacks_a_shard = !merged.at("shards").at("missing").empty(),
                            .scope = merged.at("filter").is_null() ? Scope::suite : Scope::selection};
  const bool is_switch = std::ranges::any_of(
      merged.at("cases"), [](const Json& one) { return text(one, "id").starts_with("switch."); });
  for (const Json& row : merged.at("requirements")) {
    const Verdict verdict = verdict_in(row);
    if (verdict != Verdict::not_tested || (text(row, "role") == "switch") == is_switch) {
      ++standing.counts[verdict];
      standing.known_failures += verdict == Verdict::fail && !row.at("known_deviation").is_null() ? 1U : 0U;
      standing.undecided += is_undecided(row) ? 1U : 0U;
    }
  }
  return standing;
}

void merge_run(Json& merged, const std::vector<const Json*>& shards) {
  merged["cases"] = interleaved(shards, "cases");
  std::set<std::string> cases_run;
  for (const Json& one : merged["cases"]) {
    if (verdict_in(one) != Verdict::not_tested) {
      cases_run.insert(one.at("id"));
    }
  }
  const bool whole_suite = merged.at("complete") && merged.at("filter").is_null();

  for (std::size_t row = 0; row < merged.at("requirements").size(); ++row) {
    std::vector<const Json*> parts(shards.size());
    std::ranges::transform(shards, parts.begin(),
                           [&](const Json* shard) { return &shard->at("requirements").at(row); });
    merge_requirement(merged["requirements"][row], parts, cases_run, whole_suite);
  }
  for (const Json* shard : shards) {
    for (const char* key : {"device", "error", "first_rqmsn"}) {
      merged[key] = merged[key].is_null() ? shard->at(key) : merged[key];
    }
    merged["interrupted"] = merged.at("interrupted") || shard->at("interrupted");
    for (const auto& [point, readings] : shard->at("readings").items()) {
      add_new(merged["readings"][point], {&readings});
    }
  }
  for (const char* key : {"rig_checks", "encapsulations"}) {
    std::vector<const Json*> lists(shards.size());
    std::ranges::transform(shards, lists.begin(), [&](const Json* shard) { return &items(*shard, key); });
    if (merged.contains(key)) {
      add_new(merged[key], lists);
    }
  }
  merged["headline"] = headline_of(standing_of(merged));
}

void merge_interop(Json& merged, const std::vector<const Json*>& shards) {
  merged["pairs"] = interleaved(shards, "pairs");
  for (const Json* shard : shards) {
    for (std::size_t i = 0; i < merged.at("devices").size(); ++i) {
      Json& device = merged["devices"][i]["device"];
      device = device.is_null() ? shard->at("devices").at(i).at("device") : device;
    }
  }
}

Document merge(const std::vector<Document>& group) {
  const auto count = whole(group.front().json.at("shard").at("count"));
  std::map<std::uint32_t, const Document*> by_index;
  for (const Document& shard : group) {
    const auto index = whole(shard.json.at("shard").at("index"));
    if (index < 1 || index > count || count > 100'000) {
      throw config::InputError(fmt::format("{} is damaged: there is no shard {} of {}",
                                           shard.sources.front().string(), index, count));
    }
    if (const auto [place, is_new] = by_index.emplace(index, &shard); !is_new) {
      throw config::InputError(
          fmt::format("{} and {} are both shard {} of {} of one job; give only one of them",
                      place->second->sources.front().string(), shard.sources.front().string(), index, count));
    }
  }
  Document merged{group.front().kind, group.front().json};
  Json& json = merged.json;
  json["shard"] = nullptr;
  json["shards"] = {{"count", count}, {"missing", Json::array()}};
  std::vector<const Json*> shards;
  std::vector<const Json*> hosts;
  runner::Ending ending;
  double wall = 0;
  for (std::uint32_t index = 1; index <= count; ++index) {
    const auto found = by_index.find(index);
    json["complete"] = json.at("complete") && found != by_index.end() && found->second->json.at("complete");
    if (found == by_index.end()) {
      json["shards"]["missing"].push_back(index);
      ending.broke = true;
      continue;
    }
    const Json& shard = *shards.emplace_back(&found->second->json);
    merged.sources.push_back(found->second->sources.front());
    ending = ending | found->second->ending();
    json["started"] = std::min(text(json, "started"), text(shard, "started"));
    wall += shard.at("wall_s").get<double>();
    hosts.push_back(&shard.at("hosts"));
  }
  add_new(json["hosts"], hosts);
  json["wall_s"] = wall;
  json["exit_code"] = raw(exit_code_of(ending));
  if (merged.kind == Kind::health) {
    json["sheets"] = interleaved(shards, "sheets");
    gather_suspects(json);
  } else {
    merged.kind == Kind::run ? merge_run(json, shards) : merge_interop(json, shards);
  }
  return merged;
}

}  // namespace

std::vector<Document> merge_shards(std::vector<Document> documents) {
  std::vector<Document> merged;
  for (Job& job : jobs_of(std::move(documents))) {
    Document& first = job.documents.front();
    merged.push_back(is_shard(first) ? first.reading([&] { return merge(job.documents); })
                                     : std::move(first));
  }
  return merged;
}

}  // namespace mrc::publish
