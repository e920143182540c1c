// Writes pcaps/: the samples and their manifest. usage: make_pcaps FOLDER
#include <iostream>

#include "conformance/result/finding.hpp"
#include "harness/dev/samples/sample.hpp"
#include "harness/report/json_parts.hpp"
#include "harness/report/output_file.hpp"

namespace mrc::samples {
namespace {

namespace fs = std::filesystem;
using report::Json;

constexpr std::string_view static_mpr_profile = R"(# The reference's DSCPs, for a device without dynamic MPR.
schema = "mrc-profile/1"
dscp = {no_trim = 24, trimmable = 26, trimmable_retx = 27, control = 48, trimmed = 49, trimmed_lasthop = 50}
capabilities = {dynamic_mpr = false}
)";

Json expectation(const Sample& sample) {
  Json violations = Json::object();
  int exit_code = sample.mrc_frames == 0 ? 3 : 0;
  if (const monitor::Rule* rule = sample.broken) {
    violations[rule->requirement->id] = name(violation_of(rule->requirement));
    exit_code = rule->requirement->binds() ? 1 : 0;
  }
  return {{"file", sample.file},
          {"summary", sample.summary},
          {"options", sample.options},
          {"exit_code", exit_code},
          {"mrc_frames", sample.mrc_frames},
          {"trimmed", sample.trimmed},
          {"violations", violations},
          {"rule", sample.broken != nullptr ? Json(sample.broken->name) : Json()},
          {"warning", report::or_null(sample.warning)}};
}

void write_all(const fs::path& folder) {
  std::string entries;
  for (const auto group : {form_samples, violation_samples}) {
    for (const Sample& sample : group()) {
      report::make_folder((folder / sample.file).parent_path());
      report::write_file(folder / sample.file, sample.bytes);
      entries += (entries.empty() ? "" : ",\n") + expectation(sample).dump();
    }
  }
  report::write_file(folder / "static-mpr.toml", static_mpr_profile);
  report::write_file(folder / "manifest.json",
                     "{\"schema\": \"mrc-pcaps/1\", \"captures\": [\n" + entries + "\n]}\n");
}

}  // namespace
}  // namespace mrc::samples

int main(int argc, char** argv) {
  try {
    mrc::samples::write_all(std::vector<std::string>(argv, argv + argc).at(1));
  } catch (const std::exception& error) {
    std::cerr << "make_pcaps: " << error.what() << '\n';
    return 1;
  }
}
