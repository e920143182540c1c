// One frame of a case's trace.
#pragma once

#include <deque>

#include "conformance/result/finding.hpp"
#include "reference/wire/parse.hpp"

namespace mrc::tester {

enum class Direction : std::uint8_t { to_device, from_device };

/// `parsed` points into `bytes`, so a record can be moved but not copied.
struct Record {
  Record(FrameNumber frame_number, Instant when, Plane where, Direction way, Buffer frame)
      : number(frame_number), time(when), plane(where), direction(way), bytes(std::move(frame)) {}
  Record(Record&&) = default;
  Record& operator=(Record&&) = default;

  /// For a record that was parsed.
  const wire::Packet& packet() const { return (*parsed)->packet; }
  const wire::Bth& bth() const { return packet().bth; }
  template <class Body>
  const Body* as() const {
    return packet().as<Body>();
  }

  FrameNumber number;
  Instant time;
  Plane plane;
  Direction direction;
  Buffer bytes;
  /// Both are set for MRC traffic between the tester and the device, and for nothing else.
  std::optional<wire::Result<wire::Parsed>> parsed;
  wire::Opcode opcode{};
  /// What the tester made of a request of the device's, which it decides after the frame is in the trace.
  enum class Fate : std::uint8_t { arrived, lost, trimmed, held };
  mutable Fate fate = Fate::arrived;
};

/// Frame n is element n - 1.
using Trace = std::deque<Record>;

/// A live port hands over a frame some time after it came. This sorts by time and numbers the frames anew.
/// Returns each one's new number, by its old one less 1.
std::vector<FrameNumber> put_in_order(Trace& trace);

/// Kinds of reply, for a record that was parsed.
bool is_ack(const Record& record);
/// A NAK or an RNR NAK. A sequence NAK is left out: it ends nothing, and a passive rule reports it.
bool is_nak(const Record& record);
/// A SACK that a write triggered.
bool is_sack(const Record& record);
bool is_probe_answer(const Record& record);
bool is_nack(const Record& record);

/// An MRC packet that is malformed or has a wrong iCRC.
bool is_damaged(const Record& record);
/// The body of a packet that went this way, if it is well formed and has that body. Null for any other frame.
template <class Body>
const Body* body_if(const Record& record, Direction direction) {
  return record.direction == direction && record.parsed && *record.parsed ? record.as<Body>() : nullptr;
}

/// The frame in one line, whatever it holds.
std::string summarise(const Record& record);

}  // namespace mrc::tester
