// A few nodes and the links between them, in virtual time. A filter on a link changes what crosses it, and a
// tap watches.
//
// It does no I/O and reads no clock. The fabric simulator takes the same nodes, and has an event queue made
// for thousands of them.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "reference/sim/node.hpp"

namespace mrc::sim {

struct Port {
  Node* node = nullptr;
  Plane number{};
};

/// A frame as it enters a link.
struct Transit {
  Buffer frame;
  Duration delay{};  ///< Besides the link's own.
};
/// It gets a list of one, and may change, remove and add.
using Filter = std::function<void(Instant, std::vector<Transit>&)>;
using Tap = std::function<void(Instant, Bytes frame)>;

/// One direction of a cable. With no node at its start it takes frames from send(), and with none at its end
/// they go only to the tap there.
struct Link {
  Port from;
  Port to;
  Duration latency{};
  /// How long a frame of this size keeps the link busy. Without it, any number leave at once.
  std::function<Duration(Instant, std::size_t)> occupancy = {};
  Filter filter = {};
  Tap at_start = {};
  Tap at_end = {};
};

class World {
 public:
  enum class LinkId : std::size_t {};

  /// The nodes outlive the world. They act in the order in which a link first starts at them.
  LinkId add(Link link);
  void send(LinkId link, Buffer frame);

  Instant now() const { return now_; }
  /// Jumps to the next event and runs it, or else to `deadline`. False if that was the deadline.
  bool advance(Instant deadline);
  /// For a node that must be asked before time moves: what the nodes have to send now, and what comes next.
  void transmit();
  std::optional<Instant> next_event() const;

 private:
  struct Line {
    Link link;
    Instant free_at;
  };
  struct Sender {
    Node* node;
    std::map<Plane, LinkId> links;
  };

  void carry(LinkId link, Transit transit);
  void deliver(const Link& link, Bytes frame);

  std::deque<Line> lines_;
  std::vector<Sender> senders_;
  std::multimap<Instant, std::pair<LinkId, Buffer>> under_way_;
  Instant now_;
};

}  // namespace mrc::sim
