#include "conformance/rules/tally.hpp"

#include <fmt/format.h>

#include "reference/wire/text.hpp"

namespace mrc::rules {
namespace {

std::string summarise(const Sighting& seen) {
  const wire::Packet& packet = seen.packet();
  return fmt::format("{} > {}: {}", to_string(packet.ip.src), to_string(packet.ip.dst),
                     seen.error ? to_string(packet.bth.opcode) + ", malformed" : wire::summarise(packet));
}

std::string missing_options(const Needs& needs, const Premises& premises) {
  std::vector<std::string> options;
  if (needs.profile && !premises.codepoints) {
    options.emplace_back("--dut PROFILE");
  }
  if (needs.vantage != Vantage::path && needs.vantage != premises.vantage && !premises.at) {
    options.push_back(fmt::format("--vantage {}", name(needs.vantage)));
  }
  if (needs.complete && !premises.complete) {
    options.emplace_back("--complete");
  }
  return fmt::to_string(fmt::join(options, " "));
}

std::string describe(const Needs& needs, const Premises& premises) {
  if (needs.profile && !needs.complete) {
    return "It needs the network's DSCPs";
  }
  return fmt::format(
      "It needs {}every frame of every plane{}",
      needs.profile && !premises.codepoints ? "the network's DSCPs and " : "",
      needs.vantage == Vantage::path ? "" : fmt::format(", taken at the {}", name(needs.vantage)));
}

}  // namespace

void Tally::note_gap(const std::string& reason, const Sighting* seen) {
  if (gap_.empty()) {
    gap_ = reason;
    gap_is_doubt_ = seen != nullptr && seen->sender_judged;
  }
}

Incident* Tally::add_incident(RuleId rule, const Sighting& seen) {
  std::vector<Offence>& offences = counts_[rule.index()].offences;
  const IpAddress& host = rule->blames == Rule::Blames::sender ? seen.packet().ip.src : seen.packet().ip.dst;
  auto offence =
      std::ranges::find_if(offences, [&](const Offence& o) { return o.host.value_or(host) == host; });
  if (offence == offences.end()) {
    offence = offences.insert(offence,
                              {offences.size() < Offence::most_hosts ? std::optional(host) : std::nullopt});
  }
  if (offence->first.size() == Offence::most_kept) {
    ++offence->count;
    return nullptr;
  }
  // One frame can break a rule in two ways.
  if (!offence->first.empty() && offence->first.back().origin.frame == seen.origin.frame) {
    return nullptr;
  }
  ++offence->count;
  return &offence->first.emplace_back(Incident{seen.origin, {}, summarise(seen)});
}

Conclusion Tally::conclude(const Rule& rule, const Count& count) const {
  const auto undecided = [&](std::string reason, std::string options = {}) {
    return Conclusion{&rule, Verdict::inconclusive, 0, {}, std::move(reason), std::move(options)};
  };
  const auto doubted = [&](std::string reason, bool is_doubt) {
    Conclusion conclusion = undecided(std::move(reason));
    conclusion.is_doubt = is_doubt;
    return conclusion;
  };
  const Needs& needs = rule.needs;
  if (count.held == 0 && count.offences.empty() && !count.unmet && count.doubt.empty()) {
    return {&rule};
  }
  if (std::string options = missing_options(needs, premises_); !options.empty()) {
    return undecided(describe(needs, premises_), std::move(options));
  }
  if (needs.vantage != Vantage::path && mixed_vantage_) {
    return undecided(
        fmt::format("More than one host is a {}, and it needs to know where the capture was taken",
                    name(needs.vantage)),
        "--at ADDRESS");
  }
  if (needs.complete && !gap_.empty()) {
    return doubted("It needs a complete capture, but " + gap_, gap_is_doubt_);
  }
  if (!count.excuse.empty()) {
    return doubted(std::string(count.excuse), false);
  }
  if (!count.offences.empty()) {
    return {&rule, violation_of(rule.requirement), count.held, count.offences};
  }
  const std::string_view doubt = count.doubt.empty() && needs.complete ? doubt_complete_ : count.doubt;
  if (count.unmet && (doubt.empty() || !premises_.active)) {
    return undecided(fmt::format("It needs a capture taken at the {} of each connection that is judged",
                                 name(needs.vantage)));
  }
  if (!doubt.empty()) {
    return doubted(std::string(doubt), true);
  }
  return {&rule, rule.passes == Rule::Passes::never ? Verdict::not_tested : Verdict::pass, count.held};
}

std::vector<Conclusion> Tally::conclude() const {
  std::vector<Conclusion> conclusions;
  conclusions.reserve(all_rules.size());
  for (const Rule& rule : all_rules) {
    conclusions.push_back(conclude(rule, counts_[conclusions.size()]));
  }
  return conclusions;
}

void enter(const Conclusion& conclusion, Ledger& ledger) {
  const RequirementId requirement = conclusion.rule->requirement;
  if (conclusion.verdict == Verdict::pass && conclusion.rule->passes == Rule::Passes::always) {
    ledger.add_pass(requirement);
  } else if (conclusion.is_doubt) {
    ledger.add_reason(requirement, Verdict::inconclusive, conclusion.reason);
  }
  for (const Offence& offence : conclusion.offences) {
    for (const Incident& incident : offence.first) {
      Finding finding{requirement, conclusion.verdict,
                      conclusive(incident.claim, !conclusion.rule->needs.no_repeats)};
      finding.claim.frame = incident.origin.frame;
      finding.repeats = &incident == &offence.first.back()
                            ? static_cast<std::uint32_t>(offence.count - offence.first.size())
                            : 0;
      ledger.add(std::move(finding));
    }
  }
}

}  // namespace mrc::rules
