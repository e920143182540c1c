// What a switch's case is handed. It builds MRC packets, sends them in on one side, and tells what became
// of each on the other. `ForwardedFrame` is that answer; congestion.hpp makes congestion.
#pragma once

#include "conformance/tester/changes.hpp"
#include "conformance/tester/fixture.hpp"
#include "conformance/tester/recorder.hpp"

namespace mrc::tester {

/// One frame's way through the switch.
struct ForwardedFrame {
  const Record* sent = nullptr;
  std::vector<const Record*> copies;  ///< As they came out.

  bool arrived() const { return !copies.empty(); }
  /// These are for a frame that arrived.
  const Record& out() const { return *copies.front(); }
  wire::ParsedEnvelope head() const { return *wire::parse_envelope(out().bytes); }
  wire::IpHeader outermost() const;
  /// It has lost bytes after its UDP header.
  bool is_cut() const;
  /// From what was sent, after `edit`. With none, an outer header that the switch has removed is no change.
  Changes changes(const std::function<void(Buffer&)>& edit = {}) const;
  /// The frame for a finding to name.
  FrameNumber frame() const { return (arrived() ? out() : *sent).number; }
};
using ForwardedFrames = std::vector<const ForwardedFrame*>;

/// The headers with which a packet enters the switch.
enum class Form : std::uint8_t { ipv6, ipv4, srv6, srv6_srh, decapsulated };
constexpr auto names_of(Form /*tag*/) {
  return std::to_array<std::string_view>(
      {"IPv6", "IPv4", "SRv6", "SRv6 with an SRH", "SRv6 that the switch decapsulates"});
}

class SwitchBench : public Recorder {
 public:
  /// The profile is a switch's.
  SwitchBench(const Fixture& fixture, const Profile& profile, Seed seed);

  const SwitchClaims& claims() const { return *profile().as_switch; }
  const Layout& layout() const { return fixture_.layout; }
  const wire::Codepoints& codepoints() const { return profile().codepoints; }
  QueuePause* queue_pause() const { return fixture_.queue_pause; }
  std::vector<Output> outputs() const;

  /// Ends the case as NOT_APPLICABLE unless `claimed`. `what` completes "The profile claims no".
  static void need(bool claimed, std::string_view what);
  /// Ends the case as NOT_APPLICABLE if the rig lacks the value of `key`.
  template <class T>
  static const T& given(const std::optional<T>& value, std::string_view key) {
    if (!value) {
      throw Stop(Verdict::not_applicable, "The rig has no " + std::string(key));
    }
    return *value;
  }

  /// Ends the case as NOT_APPLICABLE if the rig has none of this format.
  const wire::UsidBlock& block(wire::UsidFormat format) const;
  /// Those that the profile claims, and IPv4 if the rig has it.
  std::vector<Form> forms() const;

  /// A full-sized, timestamped write for `output`, with ECT(0) and random entropy.
  wire::Packet write(Dscp dscp, Form form = Form::ipv6, Output output = {});
  /// One of any opcode, as an endpoint would send it.
  wire::Packet packet(wire::Opcode opcode, Form form = Form::ipv6, Output output = {});
  /// The write becomes a whole message of this size, unless its UDP length is stated, as after a trim.
  void set_payload_size(wire::Packet& packet, std::size_t size) const;
  /// Puts an outer header for `destination` on a packet, with an SRH if there are `segments` (in wire order).
  void encapsulate(wire::Packet& packet, const IpAddress& destination,
                   const std::vector<IpAddress>& segments = {}, std::uint8_t segments_left = 0);

  /// Gives the packet a PSN by which it is known again, and sends it at once. With a `trim_mark`, it is
  /// first trimmed as a switch like this one would.
  const ForwardedFrame& inject(wire::Packet packet, Plane input = {},
                               std::optional<Dscp> trim_mark = std::nullopt);
  /// Sends them so slowly that no queue builds, and waits for them. If a few are lost, they are sent once
  /// more.
  ForwardedFrames pass(const std::vector<wire::Packet>& packets);
  const ForwardedFrame& pass(const wire::Packet& packet) { return *pass(std::vector{packet}).front(); }
  /// Returns whether all of them came within the reply time.
  bool await(std::span<const ForwardedFrame* const> forwarded_frames);
  /// The tester's frames that came out so short or so changed that they are not known again.
  const std::vector<const Record*>& strays() const { return strays_; }

  /// Checks that the frame came out, once and at `output`.
  bool check_exit(RequirementId requirement, const ForwardedFrame& forwarded, Output output,
                  std::string_view what);
  /// Checks that there is no change. `what` names the packet.
  void check_unchanged(RequirementId requirement, const Changes& changes, const ForwardedFrame& forwarded,
                       std::string_view what);

  /// Notes a reading for the report. It holds unless the profile pins the point's other one.
  void check_reading(RequirementId requirement, Reading reading, std::string what, FrameNumber frame);
  const std::set<Reading>& readings_seen() const { return readings_seen_; }

 private:
  void examine(Record& record) override;
  bool is_from_tester(const Buffer& frame) const;

  const Fixture& fixture_;
  Qpn qpn_;
  Psn first_psn_;
  Buffer payload_;
  std::deque<Buffer> segment_lists_;
  std::deque<ForwardedFrame> forwarded_frames_;  ///< By PSN.
  std::vector<const Record*> strays_;
  std::set<Reading> readings_seen_;
};

}  // namespace mrc::tester
