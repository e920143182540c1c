// What the files that make pages share. Private to this folder.
#pragma once

#include <fmt/format.h>

#include <deque>

#include "harness/report/open_points.hpp"
#include "harness/report/site/failures.hpp"
#include "harness/report/site/site.hpp"

namespace mrc::site {

/// What all of a site's results say of one device, or of one capture.
struct Device {
  /// A conformance report.
  struct Run {
    Result result;
    std::string missing;  ///< As missing_text() gives it.
    /// On the device's page, a requirement's anchor is this and its id.
    std::string anchor;
    /// The page of each failure, by its requirement.
    std::map<std::string, std::string> failures;
  };

  std::string name;   ///< Short, for the head of a column.
  std::string title;  ///< As device_text() gives it.
  Origin origin{};
  std::string page;
  std::vector<Run> runs = {};
  /// The requirements that it broke in a pair, each with its verdict and a page of evidence.
  std::map<std::string, std::pair<Verdict, std::string>> broken_in_pairs = {};
  ReadingsSeen readings = {};
  Document sections = {};
};

/// A site that is being made. Every page but the index is in one folder. The names of files hold no user's
/// text.
class Site {
 public:
  void add_page(const std::string& name, std::string_view title, const std::set<Origin>& origins,
                const Document& body);
  /// It is added if it is new. `owner` is as for device_text().
  Device& device(const Json& owner, Origin origin);
  const std::deque<Device>& devices() const { return devices_; }

  /// Whether the runs so far give that requirement a row in the table of requirements.
  bool lists(const std::string& requirement) const;

  static Text link(std::string_view page, const Text& text, std::string_view anchor = {}) {
    return report::link(fmt::format("{}.html{}{}", page, anchor.empty() ? "" : "#", anchor), text);
  }
  /// The same from the index.
  static Text index_link(std::string_view page, const Text& text, std::string_view anchor = {}) {
    return link(fmt::format("{}/{}", pages_folder, page), text, anchor);
  }

  /// In the index, the `sections` follow the requirements and the devices.
  Files finish(const Document& sections);

  static constexpr const char* pages_folder = "mrc-pages";
  static constexpr const char* requirements_page = "requirements";
  Files files;

 private:
  std::deque<Device> devices_;
  std::map<std::pair<std::string, Origin>, Device*> by_title_;
};

/// One stored result's part in a site.
struct Chapter {
  Site& site;
  const Stored& stored;
  std::string name;  ///< Its pages' names start with this.
  std::string data;  ///< The path from the index to its files, with a final slash unless it is empty.
  /// All of the site's results.
  const std::vector<Stored>& neighbours;
  /// The page of each failure, by its title.
  std::map<std::string, std::string> failures = {};

  /// A badge, which is a link if a failure of that title has a page.
  Text verdict_of(const std::string& title, Verdict verdict) const;
  /// The origin, what is missing, how it was run, and links to its JSON and to one more `file`.
  Document preamble(const Facts& more = {}, const Text& file = {}) const;
  /// `pair` is an entry of its matrix.
  std::string page_of(const Json& pair) const;
  /// `member` is the document itself, or one of its `devices`.
  Device& device(const Json& member) const;
};

inline Text stamp(Origin origin) {
  return {Style::stamp, name(origin), name(origin)};
}

/// Such as "conformance: 150 PASS, 1 FAIL" on a line for each run, or that it had none.
Text conformance_of(const Device& device);

/// Each adds the result's pages, and returns its section of the index.
Document add_run(Chapter& chapter);
Document add_matrix(Chapter& chapter);
Document add_survey(Chapter& chapter);
Document add_measurement(Chapter& chapter);
Document add_study(Chapter& chapter);
/// The same for the tables of requirements and of open points against all devices.
Document add_requirements(Site& site);

}  // namespace mrc::site
