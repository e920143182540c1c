// One of the device's QPs, as the explorer's two roles share it.
#pragma once

#include "conformance/explorer/arena.hpp"
#include "conformance/explorer/choices.hpp"
#include "conformance/monitor/host/host_monitor.hpp"

namespace mrc::explorer {

/// The QP has failed, or has not done what the explorer waited for. The monitor has judged that, and the QP
/// is of no more use.
class QpOver : public std::exception {};

struct Qp {
  const monitor::QpModel& model() const { return bench.monitor().qp(qpn); }
  /// Throws QpOver if it is.
  void expect_alive() const;

  /// Gives a packet the QP's outer headers, or by the step's choice none.
  wire::Packet wrap(wire::Packet packet, const Step& step = {}) const;
  std::uint32_t length_of(const Step& step) const;
  std::uint32_t immediate_of(const Step& step) const;

  /// These show the monitor what the host has.
  void poll(std::optional<tester::Extent> watch = std::nullopt) const;
  void query() const { bench.agent().call(tester::QueryQp{qpn}); }

  /// Long enough for an answer to come, as a rule.
  Duration moment() const;
  /// Until `is_done`, with `look` before each try and growing pauses between, for `time` and a little more.
  bool await(const std::function<bool()>& is_done, const std::function<void()>& look, Duration time) const;
  /// What the QP owes in this role is overdue. Throws QpOver.
  [[noreturn]] void give_up(Role role) const;

  tester::Bench& bench;
  Arena& arena;
  Qpn qpn;
  Connection connection;
  tester::Encapsulation form;
  /// Its habit holds for every reply, so that no plain one makes up for one that the device drops.
  Step opening;
};

/// How many messages take the step's counter round, and a little further. For bytes, each is the longest.
std::int64_t messages_to_wrap(const Step& step);
/// Table 7-11, and the vendor's byte.
void set_ignored_bits(wire::Packet& control);
/// By the step's choices.
void set_path(wire::Packet& packet, const Step& step);
std::optional<wire::Tseth> timestamp_of(const Step& step, Random& random);
Buffer with_wrong_icrc(const wire::Packet& packet, Random& random);

}  // namespace mrc::explorer
