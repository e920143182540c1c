#include "reference/endpoint/scheduler.hpp"

namespace mrc::endpoint {

void Scheduler::update(Qpn qpn, bool ready, std::optional<Instant> deadline) {
  Seat& seat = seats_[qpn];
  if (ready && !seat.place) {
    seat.place = ready_.insert(ready_.end(), qpn);
  } else if (!ready && seat.place) {
    ready_.erase(*seat.place);
    seat.place.reset();
  }
  if (seat.deadline && (!deadline || *deadline < *seat.deadline)) {
    deadlines_.erase({*seat.deadline, qpn});
    seat.deadline.reset();
  }
  if (deadline && !seat.deadline) {
    deadlines_.emplace(*deadline, qpn);
    seat.deadline = deadline;
  }
}

void Scheduler::remove(Qpn qpn) {
  update(qpn, /*ready=*/false, std::nullopt);
  seats_.erase(qpn);
}

std::optional<Instant> Scheduler::poll_timeout() const {
  return deadlines_.empty() ? std::nullopt : std::optional(deadlines_.begin()->first);
}

std::vector<Qpn> Scheduler::take_due(Instant now) {
  std::vector<Qpn> due;
  for (; !deadlines_.empty() && deadlines_.begin()->first <= now; deadlines_.erase(deadlines_.begin())) {
    due.push_back(deadlines_.begin()->second);
    seats_.at(due.back()).deadline.reset();
  }
  return due;
}

}  // namespace mrc::endpoint
