#include "conformance/monitor/rule_results.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reference/wire/text.hpp"

namespace mrc::monitor {
namespace {

constexpr std::size_t most_kept = 10;
constexpr std::size_t most_hosts = 32;

std::string summarise(const ObservedPacket& seen) {
  const wire::Packet& packet = seen.packet();
  return fmt::format("{} > {}: {}", to_string(packet.ip.src), to_string(packet.ip.dst),
                     seen.error ? to_string(packet.bth.opcode) + ", malformed" : wire::summarise(packet));
}

std::string missing_options(const Needs& needs, const MonitorConfig& config) {
  std::vector<std::string> options;
  if (needs.profile && !config.codepoints) {
    options.emplace_back("--dut PROFILE");
  }
  if (needs.vantage != Vantage::path && needs.vantage != config.vantage && !config.at) {
    options.push_back(fmt::format("--vantage {}", name(needs.vantage)));
  }
  if (needs.complete && !config.complete) {
    options.emplace_back("--complete");
  }
  return fmt::to_string(fmt::join(options, " "));
}

std::string describe(const Needs& needs, const MonitorConfig& config) {
  if (needs.profile && !needs.complete) {
    return "It needs the network's DSCPs";
  }
  return fmt::format(
      "It needs {}every frame of every plane{}",
      needs.profile && !config.codepoints ? "the network's DSCPs and " : "",
      needs.vantage == Vantage::path ? "" : fmt::format(", taken at the {}", name(needs.vantage)));
}

}  // namespace

void RuleResults::note_gap(const std::string& reason, const ObservedPacket* seen) {
  if (gap_.empty()) {
    gap_ = reason;
    gap_frame_ = seen != nullptr ? std::optional(seen->origin.frame) : std::nullopt;
    gap_is_doubt_ = seen != nullptr && seen->sender_judged;
  }
}

RuleResults::ByHost::value_type& RuleResults::entry_of(ByHost& by_host,
                                                       const std::optional<IpAddress>& host) {
  const auto entry =
      std::ranges::find_if(by_host, [&](const auto& each) { return !each.first || each.first == host; });
  return entry != by_host.end() ? *entry
                                : by_host.emplace_back(by_host.size() < most_hosts ? host : std::nullopt,
                                                       std::vector<Finding>());
}

void RuleResults::add_findings(ByHost& to, const ByHost& from) {
  const auto frame_of = [](const Finding& finding) { return finding.claim.frame; };
  for (const auto& [host, more] : from) {
    std::vector<Finding>& findings = entry_of(to, host).second;
    std::ranges::copy(more, std::back_inserter(findings));
    if (findings.size() == more.size()) {
      continue;
    }
    std::ranges::stable_sort(findings, {}, frame_of);
    std::size_t left_out = findings.size() - std::min(findings.size(), most_kept);
    for (Finding& finding : findings) {
      left_out += std::exchange(finding.repeats, 0);
    }
    findings.erase(findings.begin() + std::min<std::ptrdiff_t>(std::ssize(findings), most_kept),
                   findings.end());
    findings.back().repeats = static_cast<std::uint32_t>(left_out);
  }
  if (!to.empty() && to.size() > from.size()) {
    std::ranges::stable_sort(
        to, {}, [&](const auto& each) { return std::pair(!each.first, frame_of(each.second.front())); });
  }
}

void RuleResults::add(const RuleResults& other) {
  const auto keep_first = [](std::string_view& reason, std::string_view another) {
    reason = reason.empty() ? another : reason;
  };
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    Count& count = counts_[i];
    const Count& more = other.counts_[i];
    count.held += more.held;
    count.unmet = count.unmet || more.unmet;
    keep_first(count.doubt, more.doubt);
    keep_first(count.excuse, more.excuse);
    add_findings(count.by_host, more.by_host);
  }
  if (other.has_gap() && (!has_gap() || other.gap_frame_ < gap_frame_)) {
    gap_ = other.gap_;
    gap_frame_ = other.gap_frame_;
    gap_is_doubt_ = other.gap_is_doubt_;
  }
  keep_first(doubt_complete_, other.doubt_complete_);
  mixed_vantage_ = mixed_vantage_ || other.mixed_vantage_ ||
                   (local_host_ && other.local_host_ && local_host_ != other.local_host_);
  local_host_ = local_host_ ? local_host_ : other.local_host_;
}

Finding* RuleResults::add_finding(RuleId rule, const ObservedPacket& seen) {
  unanswered_ = rule->blames == Rule::Blames::receiver ? seen.origin.frame : unanswered_;
  const wire::IpHeader& ip = seen.packet().ip;
  const IpAddress& host = rule->blames == Rule::Blames::sender ? ip.src : ip.dst;
  auto& [named_host, findings] = entry_of(counts_[rule.index()].by_host, host);
  if (findings.size() == most_kept) {
    ++findings.back().repeats;
    return nullptr;
  }
  // One frame can break a rule in two ways.
  if (!findings.empty() && findings.back().claim.frame == seen.origin.frame) {
    return nullptr;
  }
  const std::optional<wire::Srv6>& outer = seen.packet().outer;
  const std::string who = named_host ? to_string(host) : "further hosts";
  return &findings.emplace_back(
      Finding{.requirement = rule->requirement,
              .verdict = violation_of(rule->requirement),
              .source = {.rule = std::string(rule->name),
                         .by = rule->blames == Rule::Blames::a_switch ? "a switch on the way to " + who : who,
                         .frame_summary = summarise(seen),
                         .file_index = seen.origin.file,
                         .file_frame = seen.origin.in_file,
                         .sighting = Source::Sighting{seen.time, ip.src, ip.dst, seen.bth().dqp,
                                                      seen.interface, seen.packet().udp.sport, ip.flow_label,
                                                      outer ? std::optional(outer->ip.dst) : std::nullopt}}});
}

RuleResult RuleResults::conclude(const Rule& rule, const Count& count) const {
  const auto undecided = [&](std::string reason, std::string options = {}) {
    const Finding finding{.requirement = rule.requirement,
                          .verdict = Verdict::inconclusive,
                          .claim = {std::move(reason)},
                          .source = {.rule = std::string(rule.name), .options = std::move(options)}};
    return RuleResult{&rule, Verdict::inconclusive, 0, {finding}};
  };
  const auto doubted = [&](std::string reason, bool is_doubt) {
    RuleResult rule_result = undecided(std::move(reason));
    rule_result.is_doubt = is_doubt;
    return rule_result;
  };
  const Needs& needs = rule.needs;
  if (count.held == 0 && count.by_host.empty() && !count.unmet && count.doubt.empty()) {
    return {&rule};
  }
  if (std::string options = missing_options(needs, config_); !options.empty()) {
    return undecided(describe(needs, config_), std::move(options));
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
  if (!count.by_host.empty()) {
    RuleResult broken{&rule, violation_of(rule.requirement), count.held};
    for (const auto& [host, findings] : count.by_host) {
      std::ranges::copy(findings, std::back_inserter(broken.findings));
    }
    return broken;
  }
  const std::string_view doubt = count.doubt.empty() && needs.complete ? doubt_complete_ : count.doubt;
  if (count.unmet && (doubt.empty() || !config_.active)) {
    return undecided(fmt::format("It needs a capture taken at the {} of each connection that is judged",
                                 name(needs.vantage)));
  }
  if (!doubt.empty()) {
    return doubted(std::string(doubt), true);
  }
  return {&rule, rule.passes == Rule::Passes::never ? Verdict::not_tested : Verdict::pass, count.held};
}

bool RuleResults::has_held(RequirementId requirement) const {
  return std::ranges::any_of(all_rules, [&](const Rule& rule) {
    return rule.requirement == requirement && counts_[RuleId(rule).index()].held > 0;
  });
}

std::vector<RuleResult> RuleResults::conclude() const {
  std::vector<RuleResult> rule_results;
  rule_results.reserve(all_rules.size());
  for (const Rule& rule : all_rules) {
    rule_results.push_back(conclude(rule, counts_[rule_results.size()]));
  }
  return rule_results;
}

void enter(const RuleResult& rule_result, Ledger& ledger) {
  const RequirementId requirement = rule_result.rule->requirement;
  const Needs& needs = rule_result.rule->needs;
  if (rule_result.verdict == Verdict::pass && rule_result.rule->passes == Rule::Passes::always) {
    ledger.add_pass(requirement);
  } else if (rule_result.is_doubt) {
    ledger.add_reason(requirement, Verdict::inconclusive, rule_result.findings.front().claim.what);
  }
  for (const Finding& finding :
       is_violation(rule_result.verdict) ? rule_result.findings : std::vector<Finding>()) {
    ledger.add({requirement, finding.verdict, conclusive(finding.claim, !needs.true_path && !needs.fair_peer),
                finding.repeats});
  }
}

}  // namespace mrc::monitor
