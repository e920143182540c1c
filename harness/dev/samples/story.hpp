// The one exchange that all samples are made from, as packets that can be edited.
//
// Writes are named by their place: packet n has PSN 1000 + n. The PMTU is 256, and every packet gets a SACK.
//
//   0 ms    0 to 2 a Write
//   0.1 ms  3 to 5 a WriteIMM, 6 and 7 a Write, 8 a WriteIMM, 9 to 13 a Write
//           4 is late, 7 is trimmed and sent again, 10 is marked CE
//   5 ms    three times, 5 ms apart: a reliability probe, an EV probe and a port status update
//   2 s     14 a Write
//   4 s     15 a Write
#pragma once

#include <list>

#include "harness/dev/samples/exchange.hpp"

namespace mrc::samples {

class Story {
 public:
  struct Setup {
    monitor::Vantage vantage = monitor::Vantage::responder;
    bool ipv4 = false;
    /// The packets that are trimmed the first time.
    std::vector<int> trimmed{7};
  };
  struct Line {
    Instant time;
    wire::Packet packet;
    /// Applied to the encoded frame.
    std::function<void(Buffer&)> rewrite;
  };

  static constexpr Psn first_psn{1000};

  explicit Story(const Setup& setup);
  Story(const Story&) = delete;
  Story& operator=(const Story&) = delete;

  /// These throw std::out_of_range if there is no such line. `again` asks for the retransmission, or its
  /// SACK.
  Line& write(int number, bool again = false);
  Line& sack(int number, bool again = false);
  Line& nack(int number);
  /// The transport ACK that first covers the packet.
  Line& ack(int number);
  Line& first(wire::Opcode opcode);

  /// `edit(Packet&, Body&)` for each packet with such a body.
  template <class Body>
  void for_each(auto edit) {
    for (Line& line : lines) {
      if (Body* body = line.packet.as<Body>()) {
        edit(line.packet, *body);
      }
    }
  }
  void remove(const Line& line);
  /// Removes the replies with this opcode in [from, to).
  void silence(wire::Opcode opcode, Duration from, Duration to);

  /// In the order of time, each with a fresh iCRC.
  Shots shots() const;

  std::list<Line> lines;

 private:
  Line& find(const std::function<bool(const wire::Packet&)>& matches);

  Shots original_;  ///< The payloads point into these.
};

}  // namespace mrc::samples
