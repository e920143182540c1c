#include "harness/config/lab.hpp"

#include <fmt/format.h>

#include "harness/config/common_keys.hpp"

namespace mrc::config {
namespace {

std::vector<std::string> read_ports(const Section& parent, std::string_view key,
                                    const std::vector<std::string>& known, std::vector<std::string>& taken) {
  const std::vector<Section> sections = parent.sections(key);
  if (sections.size() > max_planes) {
    parent.fail(key, fmt::format("has more than {} entries", max_planes));
  }
  for (const Section& section : sections) {
    section.allow({"interface"});
    taken.push_back(read_interface(section, known, taken));
  }
  return {taken.end() - std::ssize(sections), taken.end()};
}

Member read_member(const Section& section, const Lab& so_far) {
  section.allow({"name", "profile", "address", "sid", "agent", "planes"});
  section.require("name", "\"nic-a\"");
  section.require("profile", "\"./my-nic.toml\"");
  section.require("address", "\"2001:db8::1\"");
  section.require("agent", R"(["ssh", "host", "mrc-agent"])");
  Member member{.name = *section.text("name"),
                .address = *read_address(section, "address"),
                .sid = read_address(section, "sid"),
                .agent_command = section.texts("agent")};
  if (member.name.empty() || std::ranges::count(so_far.members, member.name, &Member::name) != 0) {
    section.fail("name", "is empty, or another device's; give each its own");
  }
  if (std::ranges::count(so_far.members, member.address, &Member::address) != 0) {
    section.fail("address", "is another device's; give each its own");
  }
  if (!so_far.members.empty() && member.address.is_v4() != so_far.members.front().address.is_v4()) {
    section.fail("address", "is of another IP version than the first device's; change one");
  }
  if (member.sid && member.sid->is_v4()) {
    section.fail("sid", "is for the outer header of SRv6, and should be an IPv6 address");
  }
  return member;
}

}  // namespace

Lab load_lab(const std::filesystem::path& path, const std::vector<std::string>& interfaces,
             const std::function<tester::Profile(const std::string&)>& resolve) {
  const Section top = Section::load(path, "mrc-lab/1");
  top.allow({"schema", "join", "timeout_ms", "devices", "taps"});
  top.require("join", R"("model", "direct" or "switch")");
  Lab lab;
  top.update(lab.join, "join");
  lab.agent_timeout = top.time("timeout_ms", 100, 600'000).value_or(lab.agent_timeout);
  const bool bridged = lab.join == Join::model;
  std::vector<std::string> taken;
  lab.taps = read_ports(top, "taps", interfaces, taken);
  if (bridged && !lab.taps.empty()) {
    top.fail("taps", R"(are of no use with join = "model", where the tester sees every frame; remove them)");
  }
  for (const Section& section : top.sections("devices")) {
    Member member = read_member(section, lab);
    const std::string word = section.text("profile").value_or("");
    try {
      member.profile = resolve(word.starts_with("./") ? (path.parent_path() / word).string() : word);
    } catch (const InputError& error) {
      section.fail("profile", fmt::format("cannot be used: {}", error.what()));
    }
    member.interfaces = read_ports(section, "planes", interfaces, taken);
    if (member.interfaces.empty() == bridged) {
      section.fail("planes",
                   bridged
                       ? R"(should name the tester's ports that face the device, like [{interface = "eth1"}])"
                       : R"(are only for join = "model"; remove them)");
    }
    lab.members.push_back(std::move(member));
  }
  if (lab.members.size() < 2) {
    top.fail("devices", "should have at least 2 entries, each after a line [[devices]]");
  }
  return lab;
}

}  // namespace mrc::config
