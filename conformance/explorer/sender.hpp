// The explorer as a requestor, behind a network that does what the steps say. It keeps the rules of its role
// but where a step breaks one, and learns what the device has from the monitor.
#pragma once

#include "conformance/explorer/qp.hpp"
#include "conformance/explorer/steering.hpp"

namespace mrc::explorer {

/// Each call may throw QpOver.
class Sender {
 public:
  explicit Sender(const Qp& qp) : qp_(qp), bench_(qp.bench) {}

  void take(const Step& step);
  /// All that waits arrives, and the device shows all that it owes.
  void drain();
  /// To a QP that has failed or is gone: a new write, and the next that waits.
  void send_in_vain();
  void post_receive();
  /// Has the monitor look at what was written since the last time.
  void show_memory();
  /// When the QP is gone.
  void remove_keys();

  std::size_t waiting() const { return waiting_.size(); }
  State state() const;

 private:
  struct Item {
    wire::Packet packet;
    std::int64_t position;  ///< Counted from 0.
    bool was_sent = false;
    Plane plane{};
  };
  enum class Wait : std::uint8_t { answers, account, everything };

  // sender.cpp
  std::vector<Item> make_message(const Step& step, std::uint32_t length,
                                 std::optional<std::uint64_t> address = std::nullopt);
  void add(const Step& step);
  void note_written(std::uint64_t address, std::uint32_t length);
  void decide(const Step& step);
  void repeat(const Step& step);
  wire::Packet dress(Item& item, const Step& step);
  Plane plane_of(const Step& step) const;
  void transmit(Item item, const Step& step);
  void make_room(std::int64_t position);
  bool fits(std::int64_t position) const;
  void deliver_before(std::int64_t end);
  wire::Packet make_probe(const Step& step);
  void probe(const Step& step = {});
  bool resend_refused();
  void await(Wait wait);
  [[noreturn]] void give_up();
  std::int64_t first_missing() const;
  const monitor::ResponderModel& model() const { return qp_.model().responder; }

  // sender_scenes.cpp
  void fill(const Step& step);
  void send_void(const Step& step);
  void send_fault(const Step& step);
  std::vector<Item> make_faulty(const Step& step);
  void send_volume(const Step& step);

  const Qp& qp_;
  tester::Bench& bench_;
  std::int64_t made_ = 0;
  std::int64_t messages_ = 0;
  std::int64_t immediates_ = 0;
  std::uint64_t receives_ = 0;
  std::uint16_t probes_ = 0;
  std::int64_t highest_sent_ = -1;
  int burst_ = 0;  ///< Frames since the last wait.

  std::deque<Item> waiting_;
  /// The first that arrived, and the latest.
  std::deque<Item> arrived_;
  /// Those that arrived and have no transport ACK.
  std::map<std::int64_t, Item> open_;
  /// The WriteIMMs since the last drain().
  std::size_t open_immediates_ = 0;
  /// All before this were seen in memory.
  std::int64_t settled_ = 0;
  /// The addresses that were written since.
  std::optional<std::pair<std::uint64_t, std::uint64_t>> written_;
  std::vector<tester::Keys> keys_;
};

}  // namespace mrc::explorer
