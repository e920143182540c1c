#include "harness/tools/health/locate.hpp"

namespace mrc::health {
namespace {

/// The paths to one peer in one plane. Their answers have the same ways back.
using Group = std::vector<Measured*>;

Count sum_of(std::span<Measured* const> paths) {
  Count sum;
  for (const Measured* path : paths) {
    sum = sum + path->count();
  }
  return sum;
}

/// The paths of one group that cross a link, and the group's other probes.
struct Crossing {
  Group paths;
  Count across;
  Count beside;
};

struct Link {
  std::map<Group*, Crossing> crossings;
  Count across;
  Count beside;

  /// Such as a node's cable. Any other link is between a leaf and one of several spines.
  bool is_common() const { return beside.sent == 0; }
  Group paths() const {
    Group all;
    for (const auto& [group, crossing] : crossings) {
      all.insert(all.end(), crossing.paths.begin(), crossing.paths.end());
    }
    return all;
  }
  /// Whether these paths are too good for a link on them to be as bad as this one.
  bool is_cleared_by(const Crossing& other) const {
    return across.above(other.across) >= convincing && 2 * other.across.rate() < across.rate() &&
           (other.beside.sent == 0 || other.across.above(other.beside) < suggestive);
  }
  bool is_bad_throughout() const;
};

/// A link to a spine carries at most half of the answers, so the paths beside it lose at most half of the
/// mean. A cable spares none.
bool Link::is_bad_throughout() const {
  Group sorted = paths();
  std::ranges::sort(sorted, {}, [](const Measured* path) { return path->count().rate(); });
  const Count better_half = sum_of(std::span(sorted).first((sorted.size() + 1) / 2));
  return better_half.above(across.rate() / 1.5) >= suggestive &&
         std::ranges::all_of(crossings, [&](const auto& entry) {
           return entry.second.across.above(across.rate() / 2) >= suggestive;
         });
}

class Search {
 public:
  Search(const Fleet& fleet, const std::vector<Measured*>& paths) : fleet_(fleet) {
    for (Measured* path : paths) {
      path->spoilt_by.reset();
      groups_[{path->path.peer, path->path.ev.plane}].push_back(path);
    }
  }

  Location run() {
    for (const bool common : {false, true}) {
      while (take_link(common)) {
      }
    }
    for (const auto& [name, link] : links_) {
      if (!link.is_common() && link.across.above(link.beside) >= suggestive &&
          may_cross_threshold(link.across)) {
        found_.undecided.insert(link.paths().front()->path.ev.plane);
      }
    }
    for (const auto& [key, group] : groups_) {
      if (std::ranges::any_of(group, [&](const Measured* path) {
            return !path->spoilt_by && may_cross_threshold(path->count());
          })) {
        found_.undecided.insert(key.second);
      }
    }
    return found_;
  }

 private:
  bool may_cross_threshold(const Count& count) const {
    return count.faulty > 0 &&
           state_of(fleet_, config::Signal::loss_percent, 100 * count.rate()) != State::baseline;
  }

  /// A common link cannot be judged by a group that another link spoils.
  void list_links() {
    links_.clear();
    for (auto& [key, group] : groups_) {
      std::map<std::string, Group> by_link;
      for (Measured* path : group) {
        for (const std::string& name : path->path.links) {
          by_link[name].push_back(path);
        }
        if (!path->path.is_local) {
          by_link[spines_of(key.second)].push_back(path);
        }
      }
      const Count whole = sum_of(group);
      for (const auto& [name, paths] : by_link) {
        if (paths.size() < group.size() || !paths.front()->spoilt_by) {
          const Count across = sum_of(paths);
          Link& link = links_[name];
          link.crossings[&group] = {paths, across, whole - across};
          link.across = link.across + across;
          link.beside = link.beside + whole - across;
        }
      }
    }
  }

  /// All spines of a plane together. They rival a peer's cable, but are never named.
  static std::string spines_of(Plane plane) { return "/" + std::to_string(raw(plane)); }

  /// The links that share a path with this one, and are of its kind.
  std::set<std::string> rivals_of(const Link& link) const {
    std::set<std::string> names;
    for (const Measured* path : link.paths()) {
      names.insert(path->path.links.begin(), path->path.links.end());
      if (!path->path.is_local) {
        names.insert(spines_of(path->path.ev.plane));
      }
    }
    std::erase_if(names, [&](const std::string& name) {
      return !links_.contains(name) || links_.at(name).is_common() != link.is_common();
    });
    return names;
  }

  /// Whether the probes show that it is `link`, and not `rival`, which has other paths.
  static bool rules_out(const Link& link, const Link& rival) {
    Count across = link.across;
    Count beside = link.beside;
    bool has_others = false;
    for (const auto& [group, crossing] : rival.crossings) {
      if (link.crossings.contains(group)) {
        across = across - crossing.across;
        beside = beside - crossing.beside;
      } else if (link.is_cleared_by(crossing)) {
        return true;
      } else {
        has_others = true;
      }
    }
    return !has_others && (link.is_common() || across.above(beside) >= clear);
  }

  std::optional<Suspect> try_link(const Link& link) const {
    const bool stands_out =
        link.is_common() ? link.is_bad_throughout() : link.across.above(link.beside) >= convincing;
    if (!stands_out || std::ranges::any_of(link.crossings, [&](const auto& entry) {
          return link.is_cleared_by(entry.second);
        })) {
      return std::nullopt;
    }
    Suspect suspect;
    const Group paths = link.paths();
    for (const std::string& name : rivals_of(link)) {
      if (const Link& rival = links_.at(name); rival.paths() != paths) {
        if (!rules_out(link, rival)) {
          return std::nullopt;
        }
      } else if (!name.starts_with('/')) {
        suspect.links.push_back(name);
      }
    }
    Count losses;
    State delay = State::alert;
    for (const Measured* path : paths) {
      losses = losses + path->losses();
      delay = std::min(delay, state_of(fleet_, config::Signal::rtt_us, path->rtt_us()));
      suspect.bad_paths += state_of(fleet_, *path) > State::baseline ? 1U : 0U;
    }
    suspect.state = std::max(delay, state_of(fleet_, losses));
    return suspect.state > State::baseline && !suspect.links.empty() ? std::optional(suspect) : std::nullopt;
  }

  /// Names one link, and takes out its paths.
  bool take_link(bool common) {
    list_links();
    for (const auto& [name, link] : links_) {
      if (const std::optional<Suspect> suspect = link.is_common() == common ? try_link(link) : std::nullopt) {
        for (const auto& [group, crossing] : link.crossings) {
          for (Measured* path : *group) {
            path->spoilt_by = found_.suspects.size();
          }
          std::erase_if(*group, [&, &paths = crossing.paths](Measured* path) {
            return std::ranges::count(paths, path) != 0;
          });
        }
        found_.suspects.push_back(*suspect);
        return true;
      }
    }
    return false;
  }

  const Fleet& fleet_;
  std::map<std::pair<const Node*, Plane>, Group> groups_;
  std::map<std::string, Link> links_;
  Location found_;
};

}  // namespace

Location locate(const Fleet& fleet, const std::vector<Measured*>& paths) {
  return Search(fleet, paths).run();
}

}  // namespace mrc::health
