// Follows MRC traffic: finds each frame's connection, pairs the two directions, and runs the rules.
#pragma once

#include <deque>

#include "conformance/monitor/checks.hpp"

namespace mrc::monitor {

/// There are more connections than can be followed.
class TooManyConnections : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Signs that frames are missing, or that their clocks differ.
struct Coverage {
  std::int64_t psns = 0;
  std::int64_t holes = 0;  ///< PSNs among those that were never seen whole.
  std::uint64_t late_originals =
      0;  ///< First transmissions that came long after their ACK or their neighbours.

  void add(const Progress& life) {
    psns += life.whole.size();
    holes += life.whole.holes();
  }
};

class Monitor {
 public:
  static constexpr std::size_t max_connections = 65'536;

  explicit Monitor(const MonitorConfig& config) : config_(config) {}
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;

  /// Throws TooManyConnections, and can then still be finished.
  void handle(ObservedPacket& seen);
  /// Fills in where a frame was taken and who is judged, as handle() does.
  void place(ObservedPacket& seen);
  /// One direction of a connection starts, with both QPNs known. Later frames that name either are its own.
  Flow& open(const Ends& ends, const Terms& terms);

  /// For what is known of the capture as a whole.
  RuleResults& results() { return results_; }
  const RuleResults& results() const { return results_; }

  /// Over all connections so far. Only what writes show is counted.
  const Counts& totals() const { return totals_; }

  Coverage coverage() const;

  /// After the last frame.
  std::vector<RuleResult> finish();
  std::vector<Statistics> take_connections();

 private:
  /// A QP, or the low 16 bits of its number, as one host sends to it.
  struct Key {
    IpAddress from;
    IpAddress to;
    std::uint32_t qp;
    std::uint16_t network = 0;

    bool operator==(const Key&) const = default;
  };
  struct Hash {
    std::size_t operator()(const Key& key) const;
  };

  Vantage vantage_of(const IpAddress& requestor, const IpAddress& responder);
  Flow& flow_of(const ObservedPacket& seen);
  Replies& replies_of(const ObservedPacket& seen);
  void start_anew(Flow& flow, Instant now);
  void pair(const ObservedPacket& reply, Replies& replies);
  void handle_probe(const ObservedPacket& seen, Flow& flow);
  void handle_reply(ObservedPacket& seen);
  void handle_operation(const ObservedPacket& seen);
  void check_or_hold(const ObservedPacket& seen, Flow& flow);
  bool check_in_context(const ObservedPacket& seen, bool& reflected, Flow& flow, MayDefer may_defer);
  void release(Flow& flow, std::optional<Instant> now);

  const MonitorConfig config_;
  RuleResults results_{config_};
  Budget budget_;
  Counts totals_;
  Coverage ended_;  ///< Of the earlier lives of QPs that were connected anew.
  std::optional<IpAddress> local_host_;

  /// In the order in which they appeared.
  std::deque<Flow> flows_;
  std::deque<Replies> replies_;
  std::unordered_map<Key, Flow*, Hash> flows_by_qp_;
  std::unordered_map<Key, std::vector<Flow*>, Hash> flows_by_pdcid_;
  std::unordered_map<Key, std::vector<Flow*>, Hash> flows_by_hosts_;
  std::unordered_map<Key, Replies*, Hash> replies_by_qp_;
  std::unordered_map<Key, Identifiers, Hash> operations_;
};

}  // namespace mrc::monitor
