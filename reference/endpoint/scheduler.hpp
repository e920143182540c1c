// Which QP sends next (8.3), and whose timer is next. Neither costs more for QPs that are idle.
#pragma once

#include <list>
#include <set>
#include <unordered_map>

#include "reference/wire/types.hpp"

namespace mrc::endpoint {

class Scheduler {
 public:
  /// A QP calls this after every change. `ready`: it has a packet that may leave now.
  void update(Qpn qpn, bool ready, std::optional<Instant> deadline);
  void remove(Qpn qpn);

  /// Offers the link to the ready QPs in turn until `send(qpn)` returns true. That QP goes to the back.
  /// `send` may update only the QP that it is given.
  bool take_turn(const auto& send) {
    for (auto turn = ready_.begin(); turn != ready_.end();) {
      const Qpn qpn = *turn++;
      if (send(qpn)) {
        if (const auto place = seats_.at(qpn).place) {
          ready_.splice(ready_.end(), ready_, *place);
        }
        return true;
      }
    }
    return false;
  }

  /// May be early: a deadline that moves later, as most do with every packet, is not followed at once.
  std::optional<Instant> poll_timeout() const;
  /// The QPs whose deadlines have come. Each is to call update() again.
  std::vector<Qpn> take_due(Instant now);

 private:
  struct Seat {
    std::optional<std::list<Qpn>::iterator> place;  ///< In `ready_`.
    std::optional<Instant> deadline;                ///< In `deadlines_`.
  };

  std::unordered_map<Qpn, Seat> seats_;
  std::list<Qpn> ready_;
  std::set<std::pair<Instant, Qpn>> deadlines_;
};

}  // namespace mrc::endpoint
