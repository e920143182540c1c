#include "harness/cli/arguments.hpp"

#include <fmt/format.h>

#include <boost/program_options.hpp>
#include <charconv>
#include <cmath>
#include <sstream>

namespace mrc::cli {
namespace {

namespace po = boost::program_options;
using config::InputError;

po::options_description describe(const std::vector<Option>& options) {
  po::options_description description("Options", /*line_length=*/100);
  for (const Option& option : options) {
    if (option.value.empty()) {
      description.add_options()(option.name.c_str(), option.help.c_str());
    } else {
      description.add_options()(option.name.c_str(), po::value<std::string>()->value_name(option.value),
                                option.help.c_str());
    }
  }
  description.add_options()("help,h", "Show this help");
  return description;
}

}  // namespace

std::optional<std::string> Arguments::text(const std::string& name) const {
  return has(name) ? std::optional(values_.at(name).at(0)) : std::nullopt;
}

std::vector<std::string> Arguments::texts(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>();
}

std::vector<std::uint64_t> Arguments::numbers(const std::string& name, std::uint64_t least,
                                              std::uint64_t most) const {
  std::vector<std::uint64_t> values;
  for (const std::string& given : texts(name)) {
    const bool hex = given.starts_with("0x");
    const auto [end, error] = std::from_chars(given.data() + (hex ? 2 : 0), given.data() + given.size(),
                                              values.emplace_back(), hex ? 16 : 10);
    if (error != std::errc() || end != given.data() + given.size() || values.back() < least ||
        values.back() > most) {
      throw InputError(
          fmt::format("--{} is '{}'; it should be a whole number from {} to {}", name, given, least, most));
    }
  }
  return values;
}

std::optional<std::uint64_t> Arguments::number(const std::string& name, std::uint64_t least,
                                               std::uint64_t most) const {
  const std::vector<std::uint64_t> values = numbers(name, least, most);
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::optional<double> Arguments::real(const std::string& name, double least, double most) const {
  const std::optional<std::string> given = text(name);
  if (!given) {
    return std::nullopt;
  }
  double value = 0;
  const auto [end, error] = std::from_chars(given->data(), given->data() + given->size(), value);
  if (error != std::errc() || end != given->data() + given->size() || std::isnan(value) || value < least ||
      value > most) {
    throw InputError(
        fmt::format("--{} is '{}'; it should be a number from {} to {}", name, *given, least, most));
  }
  return value;
}

std::optional<IpAddress> Arguments::address(const std::string& name) const {
  const std::optional<std::string> given = text(name);
  const std::optional<IpAddress> value = given ? IpAddress::parse(*given) : std::nullopt;
  if (given && !value) {
    throw InputError(fmt::format(
        "--{} is '{}'; write it like 2001:db8::2 or 192.0.2.2, with no prefix length", name, *given));
  }
  return value;
}

Arguments Command::parse(const std::vector<std::string>& words) const {
  const std::string see_help = fmt::format("see mrc {} --help", name);
  const po::options_description description = describe(options);
  std::vector<po::option> parsed;
  try {
    // No abbreviations: a later option would break the scripts that used one.
    constexpr int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    parsed =
        po::command_line_parser(words).options(description).style(style).allow_unregistered().run().options;
  } catch (const po::error& error) {
    throw InputError(fmt::format("{}; {}", error.what(), see_help));
  }

  Arguments arguments;
  for (const po::option& given : parsed) {
    const std::string word = given.original_tokens.empty() ? given.string_key : given.original_tokens.front();
    if (given.unregistered) {
      std::vector<std::string> known;
      known.reserve(options.size());
      for (const Option& option : options) {
        known.push_back("--" + option.name);
      }
      throw InputError(fmt::format("mrc {} has no option '{}'; {}", name, word,
                                   config::suggest(word.substr(0, word.find('=')), known, see_help)));
    }
    if (given.position_key >= 0) {
      if (operand.empty() || (arguments.operand && !operand.ends_with("..."))) {
        throw InputError(fmt::format(
            "mrc {} did not expect '{}'; a value follows its option, and a pattern needs quotes; {}", name,
            word, see_help));
      }
      arguments.operand = word;
      arguments.operands.push_back(word);
      continue;
    }
    const auto spec = std::find_if(options.begin(), options.end(),
                                   [&](const Option& o) { return o.name == given.string_key; });
    if (spec != options.end() && !spec->repeats && !spec->value.empty() && arguments.has(spec->name)) {
      throw InputError(fmt::format("--{} is given twice; keep one", spec->name));
    }
    if (!given.value.empty() &&
        (given.value[0].empty() || (given.value[0].starts_with("--") && !spec->takes_dashes))) {
      throw InputError(fmt::format("--{} needs a value; {}", given.string_key, see_help));
    }
    std::vector<std::string>& values = arguments.values_[given.string_key];
    values.insert(values.end(), given.value.begin(), given.value.end());
  }
  return arguments;
}

std::string Command::synopsis() const {
  return fmt::format("mrc {}{} [options]", name, operand.empty() ? "" : " " + operand);
}

std::string Command::help() const {
  std::ostringstream text;
  text << fmt::format("usage: {}\n\n{}\n\n", synopsis(), summary) << describe(options) << "\nExamples:\n";
  for (const std::string& example : examples) {
    text << "  " << example << '\n';
  }
  return text.str();
}

}  // namespace mrc::cli
