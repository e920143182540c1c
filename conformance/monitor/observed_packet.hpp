// One MRC frame as the rules see it, and what they are told about the whole.
#pragma once

#include <utility>

#include "conformance/monitor/rules.hpp"
#include "conformance/result/finding.hpp"
#include "reference/wire/parse.hpp"
#include "reference/wire/readings.hpp"

namespace mrc::monitor {

struct Origin {
  FrameNumber frame{};
  /// When several files are merged.
  std::uint32_t file = 0;
  FrameNumber in_file{};
};

/// All that is needed of a frame's bytes besides its headers.
struct Excerpt {
  /// 0 unless the frame is whole.
  std::uint32_t carried_icrc = 0;
  std::uint32_t computed_icrc = 0;
  std::uint32_t payload_start = 0;
  /// A digest of all that chooses its path.
  std::uint32_t path = 0;
  /// The first address in its SRH.
  std::array<std::uint8_t, wire::Srh::segment_size> segment{};
};

/// A frame to the MRC port with an opcode in MRC's block. Once it has its `excerpt`, it may outlive the
/// frame's bytes: only the sizes of its spans are used.
struct ObservedPacket {
  Origin origin;
  Instant time;
  std::uint16_t interface = 0;
  /// Tells apart VLANs that use the same addresses.
  std::uint16_t network = 0;
  /// With an `error`, only the envelope and the opcode are set.
  wire::Parsed parsed;
  std::optional<wire::ParseError> error;

  bool trimmed = false;  ///< By a switch.
  /// The capture lacks the frame's end. Unless it is `trimmed`, all headers are there and the rest reads as
  /// 0.
  bool cut = false;
  bool trim_in_doubt = false;  ///< `trimmed` is only a guess.
  bool icrc_valid = false;     ///< Already found so, which saves computing it again.
  bool stale_length = false;   ///< Open point A13.

  /// What the capture system seems to have done. If it `rewrote_headers`, those before the BTH may not be the
  /// sender's, and the iCRC shows nothing.
  bool rewrote_headers = false;
  bool filled_checksum = false;
  /// Of a trim: its UDP length is that of what is left, whoever made it so.
  bool shortened_length = false;

  /// Only what it shows by itself is judged, since its connection is in no state that the rules know.
  bool alone = false;

  /// `Monitor` fills these, and the excerpt if there is none.
  std::optional<Excerpt> excerpt;
  Vantage vantage = Vantage::path;
  bool sender_judged = true;
  bool receiver_judged = true;
  bool peer_fair = true;

  void take_excerpt();

  const wire::Packet& packet() const { return parsed.packet; }
  const wire::Bth& bth() const { return parsed.packet.bth; }
  template <class Body>
  const Body* as() const {
    return error ? nullptr : parsed.packet.as<Body>();
  }
};

inline constexpr std::string_view cut_hides_icrc =
    "The capture lacks the end of some frames; no whole frame broke it";
inline constexpr std::string_view rewriting_hides_icrc =
    "The capture system seems to have changed headers that the iCRC covers. A capture from a plain tap "
    "decides it";
inline constexpr std::string_view filling_hides_checksum =
    "Neither host has a whole frame without a UDP checksum. Either they send one, or the capture system "
    "filled it "
    "in. A capture from a plain tap decides it";

/// How far out of order a capture may have two frames, through mirrors, queues and the clocks of merged
/// files.
inline constexpr Duration skew = std::chrono::milliseconds(1);

struct MonitorConfig {
  /// Empty without a profile.
  std::optional<wire::Codepoints> codepoints;
  Readings readings = Readings::any();
  /// Each is empty if it is not known.
  std::optional<bool> trim_nack;
  std::optional<bool> dynamic_mpr;
  std::optional<bool> service_time;
  /// Silence for longer than this is a refusal.
  Duration reply = std::chrono::seconds(1);
  /// A device has acted on what reached it this long ago.
  Duration settle = std::chrono::milliseconds(20);
  /// Less than a capture's where a run has a quicker time scale.
  Duration skew = monitor::skew;

  Vantage vantage = Vantage::path;
  /// The host at which the frames were taken. Its role in each connection is then the vantage.
  std::optional<IpAddress> at;
  bool complete = false;
  /// The one host to judge.
  std::optional<IpAddress> device;
  /// The frames are a case's own record: each is there once, and none comes before its cause.
  bool active = false;
  /// False where it is known that no QP is connected anew, so that no frame is excused as a sign of that.
  bool may_reconnect = true;
};

/// A packet that is shorter than the trim size is only re-marked. Without the DSCPs it then looks whole.
inline bool shows_any_trim(std::size_t payload, const MonitorConfig& config) {
  return config.codepoints || payload >= 1024;
}

/// How far a responder's service time may be from the truth.
inline constexpr Duration coarse_clock = std::chrono::microseconds(10);

}  // namespace mrc::monitor
