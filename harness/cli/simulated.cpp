#include "harness/cli/simulated.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/trim.hpp>
#include <iostream>

#include "conformance/result/exit_code.hpp"
#include "harness/cli/common_options.hpp"
#include "harness/cli/progress_line.hpp"
#include "harness/io/ports/host_cores.hpp"
#include "harness/io/ports/host_memory.hpp"
#include "harness/io/ports/interrupt.hpp"
#include "harness/io/ports/wall_time.hpp"
#include "harness/report/escape.hpp"
#include "harness/report/simulation/study_pages.hpp"

namespace mrc::cli {
namespace {

config::Setting split_setting(std::string_view option, const std::string& word, std::string_view example) {
  const std::size_t equals = word.find('=');
  const config::Setting setting{boost::trim_copy(word.substr(0, equals)),
                                equals == std::string::npos ? "" : boost::trim_copy(word.substr(equals + 1))};
  if (setting.key.empty() || setting.value.empty()) {
    throw config::InputError(fmt::format("--{} is '{}'; write it like {}", option, word, example));
  }
  return setting;
}

/// A comma within brackets or quotes belongs to its value.
std::vector<std::string> split_values(const config::Setting& sweep) {
  std::vector<std::string> values(1);
  int depth = 0;
  bool is_quoted = false;
  for (const char c : sweep.value) {
    is_quoted = is_quoted != (c == '"');
    depth += is_quoted ? 0 : static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
    if (c == ',' && depth == 0 && !is_quoted) {
      values.emplace_back();
    } else {
      values.back() += c;
    }
  }
  for (std::string& value : values) {
    boost::trim(value);
    if (value.empty()) {
      throw config::InputError(fmt::format("--sweep {} has an empty value", sweep.key));
    }
  }
  return values;
}

}  // namespace

std::vector<Option> with_study_options(std::vector<Option> own) {
  own.insert(own.end(),
             {{"set", "KEY=VALUE", "Change a key of the scenario, like topology.planes=4; may be repeated",
               /*repeats=*/true},
              {"sweep", "KEY=V1,V2,...",
               "Run with each value, and plot curves; if repeated, with every combination", /*repeats=*/true},
              shard_option("runs"),
              {"jobs", "N", "How many runs go at once (default: one on each core, as far as memory allows)"},
              overwrite_option(),
              {"json", "", "Print one JSON object and nothing else"}});
  return own;
}

std::vector<config::Setting> settings_given(const Arguments& arguments) {
  std::vector<config::Setting> settings;
  for (const std::string& word : arguments.texts("set")) {
    settings.push_back(split_setting("set", word, "topology.planes=4"));
  }
  return settings;
}

compare::Request study_given(const Arguments& arguments) {
  compare::Request request{.settings = settings_given(arguments),
                           .shard = shard_given(arguments),
                           .threads = arguments.number("jobs", 1, 4096).value_or(ports::usable_cores()),
                           .memory = ports::available_memory()};
  for (const std::string& word : arguments.texts("sweep")) {
    const config::Setting sweep = split_setting("sweep", word, "faults.0.probability=0,0.001,0.01");
    request.sweeps.push_back({sweep.key, split_values(sweep)});
  }
  return request;
}

bool changes_transport(const compare::Request& request) {
  return std::ranges::count(request.settings, "transport", &config::Setting::key) +
             std::ranges::count(request.sweeps, "transport", &compare::Sweep::key) !=
         0;
}

report::Json run_study(const Arguments& arguments, compare::Request request, simulation::Fate tolerated) {
  const compare::Study study(std::move(request));
  if (const std::optional<std::string> folder = arguments.text("out")) {
    report::make_folder(*folder);
  }
  const std::string started = utc_now();
  const Instant start = ports::wall_now();
  const ProgressLine line;
  report::Json json = study.run([&](std::size_t done, std::size_t total) {
    line.show(fmt::format("{} of {} runs are done", done, total));
    return !ports::interrupted();
  });
  const ExitCode verdict = simulation::worst_fate(json) > tolerated ? ExitCode::failed : ExitCode::passed;
  json.update({{"started", started},
               {"hosts", {own_host_name()}},
               {"wall_s", report::seconds(ports::wall_now() - start)},
               {"exit_code", raw(json.at("complete") == true ? verdict : ExitCode::error)}});
  return json;
}

Simulated forms_of(const report::Json& study, const std::string& stem) {
  using namespace report;
  const Json& shard = study.at("shard");
  const Document warning =
      shard.is_null() ? Document()
                      : Document() << Headline{
                            "MISSING", fmt::format("This is shard {} of {}. Merge them with mrc report.",
                                                   whole(shard.at("index")), whole(shard.at("count")))};
  return {stem, [&study] { return to_text(study); },
          [&study, warning] { return simulation::study_summary(study) << warning; },
          [&study, warning] {
            Document page{simulation::title_of_study(study)};
            return page << Heading{page.title, 1} << warning << simulation::study_page(study)
                        << Paragraph{note("Suite version " MRC_VERSION ".")};
          }};
}

std::unique_ptr<FolderLock> deliver_simulated(const Arguments& arguments, const Simulated& result,
                                              const std::string& capture) {
  const std::optional<std::filesystem::path> folder = arguments.text("out");
  const std::string json = folder || arguments.has("json") ? result.json() : "";
  if (arguments.has("json")) {
    std::cout << json;
  } else {
    print(result.summary());
  }
  std::unique_ptr<FolderLock> lock;
  if (folder) {
    lock = std::make_unique<FolderLock>(*folder);
    report::make_room(*folder, {result.stem + ".json", result.stem + ".html", capture},
                      earlier_given(arguments));
    report::write_file(*folder / (result.stem + ".json"), json);
    report::write_file(*folder / (result.stem + ".html"), to_html(result.page()));
  }
  return lock;
}

std::string plots_line(const Arguments& arguments, const std::string& stem) {
  const std::optional<std::filesystem::path> folder = arguments.text("out");
  return folder ? fmt::format("Plots: {}\n", report::printable((*folder / (stem + ".html")).string()))
                : "Add --out DIR for the plots.\n";
}

}  // namespace mrc::cli
