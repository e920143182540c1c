#include "harness/tools/health/sweep.hpp"

#include "harness/report/units.hpp"

namespace mrc::health {
namespace {

class Sweeper {
 public:
  Sweeper(const Fleet& fleet, Prober& prober, Seed seed)
      : fleet_(fleet), prober_(prober), random_(seed), id_(static_cast<std::uint16_t>(random_.next())) {}

  /// Round by round, so that a short outage does not look like a few bad paths.
  void probe(std::vector<Measured*> paths, std::uint32_t rounds) {
    // No more at once, so that the probes do not queue behind each other for long.
    constexpr std::size_t batch = 32;
    for (std::uint32_t round = 0; round < rounds; ++round) {
      // A peer may choose the way back by a probe's id, so no path keeps its turn.
      for (std::size_t i = paths.size(); i > 1; --i) {
        std::swap(paths[i - 1], paths[random_.below(static_cast<std::uint32_t>(i))]);
      }
      for (std::size_t first = 0; first < paths.size(); first += batch) {
        probe_once(std::span(paths).subspan(first, std::min(batch, paths.size() - first)));
      }
    }
    for (Measured* path : paths) {
      std::vector<Duration>& times = times_[path];
      std::ranges::sort(times);
      path->median_rtt = times.empty()
                             ? std::nullopt
                             : std::optional((times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2);
    }
  }

 private:
  void probe_once(std::span<Measured* const> paths) {
    std::vector<Probe> probes;
    probes.reserve(paths.size());
    for (const Measured* path : paths) {
      probes.push_back({&path->path, id_++});
    }
    prober_.probe(probes);
    for (std::size_t i = 0; i < paths.size(); ++i) {
      ++paths[i]->sent;
      if (const std::optional<Duration> rtt = probes[i].rtt) {
        times_[paths[i]].push_back(*rtt);
        paths[i]->slow +=
            state_of(fleet_, config::Signal::rtt_us, report::in_us(*rtt)) > State::baseline ? 1U : 0U;
      } else {
        ++paths[i]->lost;
      }
    }
  }

  const Fleet& fleet_;
  Prober& prober_;
  Random random_;
  std::uint16_t id_;
  std::map<const Measured*, std::vector<Duration>> times_;
};

std::vector<Measured*> in_planes(std::vector<Measured*> paths, const std::set<Plane>& planes) {
  std::erase_if(paths, [&](const Measured* path) { return !planes.contains(path->path.ev.plane); });
  return paths;
}

/// Each lost probe takes a wait, and so many faults show all that more could.
bool has_seen_enough(const std::vector<Measured*>& paths) {
  double faults = 0;
  double most = 0;
  for (const Measured* path : paths) {
    faults += path->count().faulty;
    most = std::max(most, path->spoilt_by ? 0 : path->count().faulty);
  }
  return faults >= 10'000 || most >= 400;
}

}  // namespace

Sweep sweep(const Fleet& fleet, Prober& prober, std::vector<Measured> paths, Seed seed) {
  constexpr std::uint32_t most_times = 32;
  Sweep result{std::move(paths)};
  Sweeper sweeper(fleet, prober, seed);
  std::vector<Measured*> heard;
  std::set<Plane> planes;
  std::set<const Node*> silent;
  for (Measured& path : result.paths) {
    heard.push_back(&path);
    planes.insert(path.path.ev.plane);
    silent.insert(path.path.peer);
  }
  sweeper.probe(heard, fleet.probes);

  const std::size_t peers = silent.size();
  for (const Measured& path : result.paths) {
    silent.erase(path.lost < path.sent ? path.path.peer : nullptr);
  }
  result.silent.assign(silent.begin(), silent.end());
  if (silent.size() == peers) {
    return result;
  }
  std::erase_if(heard,
                [&](const Measured* path) { return fleet.planes > 1 && silent.contains(path->path.peer); });
  for (std::uint32_t sent = fleet.probes;; sent *= 2) {
    Location location = locate(fleet, heard);
    result.suspects = std::move(location.suspects);
    std::erase_if(planes, [&](Plane plane) {
      return !location.undecided.contains(plane) || has_seen_enough(in_planes(heard, {plane}));
    });
    if (planes.empty() || sent >= most_times * fleet.probes) {
      break;
    }
    sweeper.probe(in_planes(heard, planes), sent);
  }
  std::erase_if(result.paths, [&](const Measured& path) { return silent.contains(path.path.peer); });
  return result;
}

}  // namespace mrc::health
