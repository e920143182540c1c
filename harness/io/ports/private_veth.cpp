#include "harness/io/ports/private_veth.hpp"

#include <fmt/format.h>
#include <libmnl/libmnl.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <sched.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <functional>
#include <memory>

#include "conformance/tester/agent.hpp"

namespace mrc::ports {
namespace {

constexpr std::uint32_t mtu = 9000;

[[noreturn]] void fail(std::string_view doing, std::string_view mend) {
  throw tester::RigError(fmt::format("cannot {}: {}; {}", doing, std::strerror(errno), mend));
}

bool write_setting(const char* path, std::string_view value) {
  return static_cast<bool>(std::ofstream(path) << value << std::flush);
}

void enter_namespace() {
  if (unshare(CLONE_NEWNET) == 0) {
    return;
  }
  // Being root inside is what lets child processes keep their capabilities.
  const std::string uid_map = fmt::format("0 {} 1", geteuid());
  const std::string gid_map = fmt::format("0 {} 1", getegid());
  if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0 || !write_setting("/proc/self/setgroups", "deny") ||
      !write_setting("/proc/self/uid_map", uid_map) || !write_setting("/proc/self/gid_map", gid_map)) {
    fail("make a network namespace",
         "run as root, or allow unprivileged user namespaces (see sysctl user.max_user_namespaces)");
  }
}

void put_link(nlmsghdr* message, const std::string& name, unsigned up) {
  auto* link = static_cast<ifinfomsg*>(mnl_nlmsg_put_extra_header(message, sizeof(ifinfomsg)));
  link->ifi_flags = link->ifi_change = up;
  mnl_attr_put_strz(message, IFLA_IFNAME, name.c_str());
  mnl_attr_put_u32(message, IFLA_MTU, mtu);
}

/// Sends one RTM_NEWLINK, which `fill` completes, and waits for the kernel's answer.
void change_link(std::uint16_t flags, const std::function<void(nlmsghdr*)>& fill) {
  const std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket(mnl_socket_open(NETLINK_ROUTE),
                                                                 mnl_socket_close);
  alignas(nlmsghdr) std::array<char, 8192> buffer{};
  nlmsghdr* message = mnl_nlmsg_put_header(buffer.data());
  message->nlmsg_type = RTM_NEWLINK;
  message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
  fill(message);

  const bool sent = socket && mnl_socket_sendto(socket.get(), message, message->nlmsg_len) >= 0;
  const ssize_t size = sent ? mnl_socket_recvfrom(socket.get(), buffer.data(), buffer.size()) : -1;
  if (size < 0 || mnl_cb_run(buffer.data(), static_cast<std::size_t>(size), 0, 0, nullptr, nullptr) < 0) {
    fail("make a veth pair", "check that the kernel has the veth module");
  }
}

void add_pair(const std::string& near_end, const std::string& far_end) {
  change_link(NLM_F_CREATE | NLM_F_EXCL, [&](nlmsghdr* message) {
    put_link(message, near_end, 0);
    nlattr* info = mnl_attr_nest_start(message, IFLA_LINKINFO);
    mnl_attr_put_strz(message, IFLA_INFO_KIND, "veth");
    nlattr* data = mnl_attr_nest_start(message, IFLA_INFO_DATA);
    nlattr* peer = mnl_attr_nest_start(message, VETH_INFO_PEER);
    put_link(message, far_end, 0);
    for (nlattr* nest : {peer, data, info}) {
      mnl_attr_nest_end(message, nest);
    }
  });
  for (const std::string& end : {near_end, far_end}) {
    change_link(0, [&](nlmsghdr* message) { put_link(message, end, IFF_UP); });
  }
}

}  // namespace

void enter_private_veth(const std::vector<std::pair<std::string, std::string>>& pairs) {
  enter_namespace();
  // This keeps the kernel's router solicitations out of the captures. They would do no other harm.
  write_setting("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
  for (const auto& [near_end, far_end] : pairs) {
    add_pair(near_end, far_end);
  }
}

}  // namespace mrc::ports
