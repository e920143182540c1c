#include "conformance/monitor/host/path_model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace mrc::monitor {

Ev ev_of(const wire::Packet& packet, EvFormat format) {
  Ev ev;
  if (!is_srv6(format)) {
    const std::uint32_t both = reflect(entropy_of(packet), Reading::label_high);
    wire::Octets<0, 3>::store(ev.value.data(), format == EvFormat::structured ? both : both << 16U);
  } else if (packet.outer) {
    auto* const rest = std::ranges::copy(packet.outer->ip.dst.octets(), ev.value.begin()).out;
    if (format == EvFormat::srv6_srh && packet.outer->srh) {
      std::ranges::copy(packet.outer->srh->segments.first(wire::Srh::segment_size), rest);
    }
  }
  return ev;
}

void PathModel::set_denied(const Ev& ev, bool denied) {
  qp_.are_paths_disturbed = true;
  if (denied) {
    denied_.try_emplace(ev.value, qp_.now);
  } else {
    denied_.erase(ev.value);
  }
}

bool PathModel::is_calm() const {
  return !qp_.are_paths_disturbed && qp_.out.is_fair &&
         qp_.now - first_write_.value_or(qp_.now) < ack_timeout(qp_.terms.retry.timeout) / 2;
}

void PathModel::handle_reply(const ObservedPacket& reply) {
  const auto* sack = reply.as<wire::Sack>();
  qp_.are_paths_disturbed =
      qp_.are_paths_disturbed || reply.as<wire::Neth>() != nullptr ||
      (sack != nullptr && (sack->m != wire::PathMark::none || sack->ooo_count > 0 ||
                           (sack->pr && qp_.out.index_of(sack->cack_psn) < qp_.out.highest)));
}

void PathModel::handle_state(const Ev& ev, EvState state) {
  const auto claim = [&](const char* what, const char* expected) {
    return Claim{what, expected, std::string(name(state))};
  };
  if (denied_.contains(ev.value)) {
    qp_.check("MRC-9.3.1-6", state == EvState::denied,
              [&] { return claim("State of an EV that was denied", "denied"); });
  } else if (is_calm()) {
    qp_.check("MRC-9.3.1-9", state == EvState::good,
              [&] { return claim("State of an EV before any mark or loss", "good"); });
  }
}

void PathModel::handle_write(const ObservedPacket& write) {
  first_write_ = first_write_.value_or(write.time);
  qp_.are_paths_disturbed = qp_.are_paths_disturbed || write.bth().rtx;
  // IPv4 carries only half of a structured EV (9.1).
  if (const std::optional<EvProfile>& profile = qp_.terms.ev_profile;
      profile && !(qp_.terms.has_structured_evs() && write.packet().ip.src.is_v4())) {
    if (profile->mode == EvMode::listed) {
      check_listed(write, *profile);
    } else if (profile->mode == EvMode::generated && !is_srv6(profile->format)) {
      check_generated(write, *profile);
    }
  }
  // They are chosen by PSN, since the tester may take one plane's frames long before another's.
  if (const auto place = static_cast<std::size_t>(qp_.out.index_of(write.bth().psn) - qp_.out.terms->first);
      place < telling && !first_writes_[place] && is_calm()) {
    first_writes_.set(place);
    check_spraying(write);
  }
}

/// The order in which it rotates is free, and the default set is the vendor's (9.4.1).
void PathModel::check_spraying(const ObservedPacket& write) {
  const std::optional<EvProfile>& profile = qp_.terms.ev_profile;
  paths_.emplace(write.interface,
                 ev_of(write.packet(), profile ? profile->format : EvFormat::structured).value);
  if (!first_writes_.all() || (profile ? profile->evs.size() < 2 : !qp_.facts.sprays_by_default)) {
    return;
  }
  const auto claim = [&](const char* what) {
    return Claim{fmt::format("{} of a QP's first {} packets", what, telling), "several", "one",
                 write.origin.frame};
  };
  const auto is_elsewhere = [&](const Ev& ev) { return ev.plane != profile->evs.front().plane; };
  if (qp_.check("MRC-9.3.1-1", paths_.size() > 1, [&] { return claim("The EVs"); }) && profile &&
      std::ranges::any_of(profile->evs, is_elsewhere)) {
    qp_.check("MRC-9.3.2-1", paths_.begin()->first != paths_.rbegin()->first,
              [&] { return claim("The planes"); });
  }
  // It rotates, but hardly spreads. That breaks no MUST, since the Active Set may be part of the profile.
  if (profile && paths_.size() > 1) {
    qp_.check("MRC-9.3.1-9", 4 * paths_.size() > std::min<std::size_t>(profile->evs.size(), telling / 16),
              [&] {
                return Claim{fmt::format("The EVs of a QP's first {} packets", telling),
                             fmt::format("more than a quarter of its profile's {}", profile->evs.size()),
                             fmt::to_string(paths_.size()), write.origin.frame};
              });
  }
}

/// 9.4.3. A field that is partly fixed is not judged.
void PathModel::check_generated(const ObservedPacket& write, const EvProfile& profile) {
  const std::uint64_t value = wire::Octets<0, 3>::load(ev_of(write.packet(), profile.format).value.data());
  const RequirementId requirement =
      profile.format == EvFormat::structured ? RequirementId("MRC-9.1-1") : RequirementId("MRC-9.4.3-1");
  unsigned end = 0;
  for (const EvField& field : profile.fields) {
    end += field.width;
    const std::uint64_t all = (std::uint64_t{1} << field.width) - 1;
    const std::uint64_t found = value >> (32 - end) & all;
    const std::uint32_t least = field.mask == 0 ? field.initial : field.min;
    const std::uint32_t most = field.mask == 0 ? field.initial : field.max;
    if (field.mask == 0 || field.mask == all) {
      qp_.check(requirement, found >= least && found <= most, [&] {
        return Claim{fmt::format("Bits {} to {} of a generated {} EV", end - field.width, end - 1,
                                 name(profile.format)),
                     fmt::format("{} to {}", least, most), fmt::to_string(found), write.origin.frame,
                     Evidence::conclusive};
      });
    }
  }
}

void PathModel::check_listed(const ObservedPacket& write, const EvProfile& profile) {
  const FrameNumber frame = write.origin.frame;
  const EvValue value = ev_of(write.packet(), profile.format).value;
  const auto text = [&] {
    return fmt::format("0x{:02x}", fmt::join(Bytes(value).first(width_in_bits(profile.format) / 8), ""));
  };
  constexpr std::array<RequirementId, 4> by_format{"MRC-9.3.1-6", "MRC-9.1-1", "MRC-7.4.3-2", "MRC-7.4.3-2"};
  const auto times_listed = std::ranges::count(profile.evs, value, &Ev::value);
  if (!qp_.check(by_format.at(raw(profile.format)), times_listed != 0, [&] {
        return Claim{"The EV of a write", "one of the QP's profile", text(), frame, Evidence::conclusive};
      })) {
    return;
  }
  if (profile.format == EvFormat::srv6_srh && !qp_.is_spoiled) {
    qp_.check("MRC-9.3.5-1", write.packet().outer->srh->segments_left > 0, [&] {
      return Claim{"Segments Left, with a container still to come", "at least 1", "0", frame,
                   Evidence::conclusive};
    });
  }
  if (times_listed == 1) {
    const std::uint16_t plane = planes_.try_emplace(value, write.interface).first->second;
    qp_.check("MRC-9.3.2-1", plane == write.interface, [&] {
      return Claim{"The plane of an EV", fmt::format("{}, as before", plane + 1),
                   fmt::to_string(write.interface + 1), frame, Evidence::conclusive};
    });
  }
  if (const auto denied = denied_.find(value); !denied_.empty()) {
    qp_.check("MRC-9.3.1-6",
              denied == denied_.end() || write.time - denied->second <= qp_.rules.config().settle,
              [&] { return Claim{"The EV of a write", "none that is denied", text(), frame}; });
  }
}

}  // namespace mrc::monitor
