// Endpoint operations (7.3): EV probes and port status updates, which belong to no connection.
#pragma once

#include <functional>
#include <map>
#include <utility>

#include "reference/endpoint/context.hpp"

namespace mrc::endpoint {

class Operations {
 public:
  /// The paths of some connected QP to this peer, or null.
  using PathsTo = std::function<EvSet*(const IpAddress&)>;

  Operations(Nic& nic, PathsTo paths_to) : nic_(nic), paths_to_(std::move(paths_to)) {}

  /// A probe is sent once. One with the id of an unanswered probe takes its place.
  void post_probe(Instant now, const EvProbe& probe);
  std::vector<EvProbeAnswer> poll_answers() { return std::exchange(answers_, {}); }
  /// Tells `peer` which ports are up, and repeats that until it answers or has no QP left (7.4.8).
  void announce_ports(Instant now, const IpAddress& peer);

  /// Answers the request. For a port status update, returns the sender's planes that are up.
  std::optional<PlaneSet> handle_request(const Arrival& request, const wire::Erth& erth);
  void handle_response(const Arrival& response, const wire::Eeth& eeth);
  void handle_timeout(Instant now);
  std::optional<Instant> poll_timeout() const;

 private:
  struct Announcement {
    std::uint16_t id = 0;
    std::uint8_t doublings = 0;
    Instant again_at;
  };

  void queue_request(const Path& path, const IpAddress& peer, Dscp dscp, std::uint16_t id,
                     const wire::Erth& erth);

  Nic& nic_;
  PathsTo paths_to_;
  /// When each unanswered one was sent.
  std::map<std::tuple<IpAddress, wire::EndpointOp, std::uint16_t>, Instant> probes_;
  std::vector<EvProbeAnswer> answers_;
  std::map<IpAddress, Announcement> announcements_;
  std::uint16_t next_id_ = 0;
};

}  // namespace mrc::endpoint
