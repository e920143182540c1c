#include "harness/tools/interop/blame.hpp"

#include <fmt/format.h>

#include "conformance/tester/monitor_trace.hpp"
#include "harness/tools/interop/clash.hpp"
#include "harness/tools/interop/diagnosis.hpp"

namespace mrc::interop {
namespace {

using tester::Record;
using Kind = Symptom::Kind;

struct Breach {
  Finding finding;
  Instant time;
  /// It is none if the peer has broken the rules first, or is misunderstood.
  bool needs_fair_peer;
};

std::vector<Breach> breaches_of(Side side, const Exercise& exercise, const Members& members) {
  const config::Member& member = members[side];
  const Connection& terms = exercise.connections[Side::requestor];
  monitor::Monitor monitor({.codepoints = member.profile.codepoints,
                            .readings = side == Side::responder ? member.profile.readings : Readings::any(),
                            .trim_nack = terms.peer_trim_nack ? std::optional(true) : std::nullopt,
                            .dynamic_mpr = terms.dynamic_mpr,
                            .reply = member.profile.timing.reply,
                            .settle = member.profile.timing.settle,
                            .at = exercise.is_complete ? std::optional(member.address) : std::nullopt,
                            .complete = exercise.is_complete,
                            .device = member.address,
                            .may_reconnect = false});
  const tester::Trace& trace = exercise.traces[side];
  tester::monitor_trace(monitor, trace);
  std::vector<Breach> breaches;
  for (const monitor::RuleResult& rule_result : monitor.finish()) {
    const monitor::Rule& rule = *rule_result.rule;
    // When and how a requestor sends again depends on its window and its paths, which a sick responder
    // spoils.
    const bool is_excused = side == Side::requestor && rule.needs.fair_peer &&
                            (rule.blames == monitor::Rule::Blames::receiver || !rule.requirement->binds());
    if (is_violation(rule_result.verdict) && rule.blames != monitor::Rule::Blames::a_switch && !is_excused) {
      const Finding& first = rule_result.findings.at(0);
      breaches.push_back({finding_at(side, first.claim.frame, first.message(), rule.requirement),
                          trace.at(raw(first.claim.frame.value()) - 1).time, rule.needs.fair_peer});
    }
  }
  return breaches;
}

/// Whether the exercise had anything that the difference is about.
bool reaches(const Difference& difference, const Exercise& exercise) {
  // A probe that is dropped for its P_Key brings no SACK.
  const bool probes_count = difference.point == OpenPoint::control_p_key;
  const auto tells_of_loss = [&](const Record& r) {
    return *r.parsed && (is_nack(r) || (r.as<wire::Sack>() != nullptr && r.as<wire::Sack>()->ooo_count > 0) ||
                         (probes_count && r.as<wire::Peth>() != nullptr));
  };
  switch (difference.reach) {
    case Reach::recovery:
      return std::ranges::any_of(exercise.traces[Side::responder], tells_of_loss);
    case Reach::immediates:
      return std::ranges::any_of(exercise.messages, [](const Posted& m) { return m.immediate.has_value(); });
    default:
      return difference.reach == Reach::everything;
  }
}

/// Those of the worst outlook that could have caused the symptom. None could spoil memory.
std::vector<const Difference*> suspects_among(const std::vector<Difference>& differences,
                                              const Exercise& exercise) {
  const Kind kind = exercise.symptom->kind;
  std::vector<const Difference*> suspects;
  for (const Difference& difference : differences) {
    const bool fits = difference.reach == Reach::recovery ? kind == Kind::stall : kind != Kind::wrong_memory;
    if (fits && reaches(difference, exercise) &&
        (suspects.empty() || suspects.front()->outlook == difference.outlook)) {
      suspects.push_back(&difference);
    }
  }
  return suspects;
}

/// Both sides' breaches, less those that the peer may have brought about.
std::vector<Finding> fair_breaches(const Exercise& exercise, const Members& members, bool misunderstood) {
  std::vector<Breach> all = breaches_of(Side::requestor, exercise, members);
  std::ranges::move(breaches_of(Side::responder, exercise, members), std::back_inserter(all));
  std::ranges::stable_sort(all, {}, &Breach::time);
  std::vector<Finding> findings;
  for (const Breach& breach : all) {
    const bool provoked = std::ranges::any_of(all, [&](const Breach& by) {
      return side_of(by.finding) != side_of(breach.finding) && (!by.needs_fair_peer || by.time < breach.time);
    });
    if (!breach.needs_fair_peer || !(misunderstood || provoked)) {
      findings.push_back(breach.finding);
    }
  }
  return findings;
}

void blame_breaches(Judgement& judgement, std::vector<Finding> breaches, Verdict verdict) {
  std::erase_if(breaches, [&](const Finding& one) { return violation_of(one.requirement) != verdict; });
  const Finding& first = breaches.front();
  const bool alone = std::ranges::count(breaches, side_of(first), side_of) == std::ssize(breaches);
  judgement.verdict = verdict;
  judgement.cause = alone ? static_cast<Cause>(side_of(first)) : Cause::both;
  judgement.reason += fmt::format("The {} breaks {}{}.", name(side_of(first)), first.requirement->id,
                                  alone ? "" : ", and its peer a requirement too");
}

}  // namespace

Judgement judge(const Exercise& exercise, const Members& members,
                const std::vector<Difference>& differences) {
  const std::optional<Diagnosis> diagnosis =
      exercise.symptom ? std::optional(diagnose(exercise, members)) : std::nullopt;
  const std::vector<const Difference*> suspects = diagnosis && !diagnosis->is_plain
                                                      ? suspects_among(differences, exercise)
                                                      : std::vector<const Difference*>();
  const bool misunderstood = !suspects.empty() || (diagnosis && diagnosis->is_plain) ||
                             std::ranges::any_of(differences, [&](const Difference& one) {
                               return one.outlook == Outlook::clash && reaches(one, exercise);
                             });
  Judgement judgement{.verdict = Verdict::pass,
                      .findings = fair_breaches(exercise, members, misunderstood),
                      .reason = exercise.symptom ? exercise.symptom->what + ". " : "",
                      .data_moved = !exercise.symptom};
  if (std::ranges::any_of(judgement.findings, [](const Finding& one) { return one.requirement->binds(); })) {
    blame_breaches(judgement, judgement.findings, Verdict::fail);
    return judgement;
  }
  if (!exercise.symptom) {
    if (!judgement.findings.empty()) {
      blame_breaches(judgement, judgement.findings, Verdict::warn);
    }
    return judgement;
  }

  judgement.verdict = Verdict::fail;
  const auto& [culprit, finding, is_plain] = *diagnosis;
  if (finding.claim.frame) {
    judgement.findings.insert(judgement.findings.begin(), finding);
  }
  if (!suspects.empty()) {
    judgement.cause = Cause::open_point;
    for (const Difference* difference : suspects) {
      judgement.open_points.push_back(to_string(difference->point));
      judgement.reason += fmt::format(
          "The two differ on open point {} ({}). For the requestor, {}; for the responder, {}. {} ",
          to_string(difference->point), subject_of(difference->point), difference->meaning(Side::requestor),
          difference->meaning(Side::responder), difference->effect);
      if (const std::optional<Finding> shown = show_clash(*difference, exercise, finding)) {
        judgement.findings.insert(judgement.findings.begin(), *shown);
      }
    }
    judgement.reason += "No rule shows either at fault.";
  } else if (culprit) {
    judgement.cause = static_cast<Cause>(*culprit);
    judgement.reason += fmt::format("The frames show that the {} is at fault.", name(*culprit));
  } else {
    judgement.cause = Cause::undetermined;
    judgement.reason += exercise.is_complete
                            ? "The frames do not show which side is at fault; test each with mrc run."
                            : "To tell which side is at fault, the tester must see every frame: join the two "
                              "through the switch model.";
  }
  return judgement;
}

}  // namespace mrc::interop
