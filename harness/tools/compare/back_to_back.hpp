// Two NICs on one cable, where a script decides what becomes of each frame.
#pragma once

#include <deque>
#include <functional>

#include "reference/fabric/protocols.hpp"
#include "reference/sim/world.hpp"
#include "reference/switch/line.hpp"

namespace mrc::compare {

struct Crossing {
  Instant sent;
  bool to_receiver = true;
  Buffer frame;
  /// A script may set these, and change the frame.
  bool is_lost = false;
  Duration delay{};
  std::string remark = {};
};

class BackToBack {
 public:
  static constexpr std::uint32_t pmtu = 4096;
  /// In packets.
  static constexpr std::uint32_t window = 1024;

  /// It gets a list with the frame that has just left, and may add more.
  using Script = std::function<void(std::vector<Crossing>&)>;

  BackToBack(fabric::Protocol protocol, Seed seed, std::uint8_t exponential_retries = 7);
  BackToBack(const BackToBack&) = delete;
  BackToBack& operator=(const BackToBack&) = delete;

  /// Posts a write of seeded bytes. With `refused` it has a key that the receiver does not know.
  void write(std::uint32_t length, bool refused = false);
  /// Until nothing is left to happen, or for a simulated minute.
  void run(const Script& script);

  const std::vector<Crossing>& crossings() const { return crossings_; }
  /// The sender's, in order.
  const std::vector<std::pair<Instant, Status>>& completions() const { return completions_; }
  bool is_intact() const { return source_ == target_; }
  const endpoint::Counters& counters() { return sender().counters(ends_[0].channel); }
  endpoint::Transport& receiver() { return *ends_[1].nic; }

 private:
  struct End {
    std::unique_ptr<endpoint::Transport> nic;
    Qpn channel{};
    switching::Line line{gigabits(100)};
  };

  endpoint::Transport& sender() { return *ends_[0].nic; }
  Random random_;
  std::array<End, 2> ends_;
  std::deque<Buffer> source_;
  std::deque<Buffer> target_;
  sim::World world_;
  const Script* script_ = nullptr;
  std::vector<Crossing> crossings_;

  std::vector<std::pair<Instant, Status>> completions_;
};

}  // namespace mrc::compare
