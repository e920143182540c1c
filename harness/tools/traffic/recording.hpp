// The requests of one connection in a capture, made ready to be played to another QP.
#pragma once

#include <deque>

#include "harness/io/frames/frames.hpp"
#include "harness/tools/traffic/pace.hpp"

namespace mrc::traffic {

/// A write or a reliability probe. A write's PSN, MSN and RQMSN count from 0, and its address from the start
/// of the memory.
struct RecordedRequest {
  Duration due;
  std::uint16_t interface = 0;
  wire::Packet packet;
  bool has_bad_icrc = false;
  /// Its message ends with an immediate, so that its RQMSN counts.
  bool takes_receive = false;
  /// A NACK says that it was trimmed, perhaps beyond the place of the capture.
  bool has_trim_nack = false;

  bool is_write() const { return wire::is_write(packet.bth.opcode); }
  /// Null if it is no write, or if a trim took that header.
  wire::Meth* meth();
  wire::Reth* reth();
};

struct Recording {
  /// What one case can hold, and what the agent protocol promises.
  static constexpr std::size_t most_requests = 10'000;
  static constexpr std::uint32_t most_memory = 31U << 20U;

  Recording() = default;
  Recording(Recording&&) = default;  // NOLINT(performance-noexcept-move-constructor): a deque allocates

  std::vector<RecordedRequest> requests;
  std::deque<Buffer> payloads;  ///< The requests point into these.
  Psn first_psn;                ///< In the capture.
  std::uint32_t pmtu = 256;
  std::uint32_t memory = 0;
  /// Sentences on what was taken and what was left out.
  std::vector<std::string> notes;
};

/// Takes the connection to `qpn`, or else the first, from the first message that starts in the capture, for
/// as long as `limit` at this pace. Throws config::InputError if there is none.
Recording record_connection(frames::Frames& frames, std::optional<Qpn> qpn, Pace pace, Duration limit);

}  // namespace mrc::traffic
