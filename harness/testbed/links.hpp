// What the live testbeds of an endpoint and of a switch both do with their ports. Private to this folder.
#pragma once

#include "harness/io/ports/live_link.hpp"
#include "harness/testbed/rig_checks.hpp"

namespace mrc::testbed {

/// Gives the links so long, in all, to come up. `label` says what a port is for.
void examine_links(ports::LiveLink& link, Duration patience, const std::function<std::string(Plane)>& label,
                   RigChecks& checks);

/// Throws a Fault if nobody answers.
MacAddress resolve_or_fail(ports::LiveLink& link, Plane plane, const IpAddress& neighbour);

/// What is left from the last case belongs in no capture.
void discard_waiting_frames(std::span<const tester::PlaneLink> links);

}  // namespace mrc::testbed
