#include "conformance/scripts/steps.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "conformance/explorer/sequence.hpp"

namespace mrc::scripts {
namespace {

using explorer::Action;
using explorer::is_among;

struct StepName {
  Action action;
  std::string_view name;
  std::string_view meaning;
};

constexpr auto step_names = std::to_array<StepName>({
    {Action::write, "write", "a Write of so many bytes"},
    {Action::write_imm, "write_imm", "a WriteIMM of so many bytes"},
    {Action::deliver, "deliver", "the next packet arrives"},
    {Action::mark, "mark", "the next packet arrives with CE"},
    {Action::lose, "lose", "the next packet is lost"},
    {Action::trim, "trim", "the next packet is trimmed"},
    {Action::overtake, "overtake", "the next packet lets so many others go first"},
    {Action::duplicate, "duplicate", "the packet so many before the latest arrives again"},
    {Action::probe, "probe", "the device's state is looked at"},
    {Action::drain, "drain", "all that waits arrives"},
    {Action::fill, "fill", "many packets pass a hole"},
    {Action::bad, "bad", "a packet that must have no effect"},
    {Action::fault, "fault", "a packet that must end the QP"},
    {Action::operation, "operation", "an endpoint operation"},
    {Action::control, "control", "a call on the host"},
    {Action::open, "open", "a new QP"},
    {Action::select, "select", "later steps are for this open QP, counted from 0"},
    {Action::close, "close", "the QP is destroyed"},
    {Action::silence, "silence", "on a QP of its own, a packet gets no reply"},
    {Action::volume, "volume", "a counter goes round"},
});
static_assert(step_names.size() == explorer::all_actions.size());

class ScriptWalk : public Object {
 public:
  ScriptWalk(const tester::Case& origin, tester::Bench& bench) : origin_(origin), bench_(bench) {}

  std::string_view kind() const override { return "a walk"; }
  const Methods& methods() const override {
    static const Methods all = [] {
      Methods made{{"run", method(&ScriptWalk::run)}};
      for (const StepName& each : step_names) {
        made.emplace(each.name, [action = each.action](Object& walk, const Arguments& arguments) {
          dynamic_cast<ScriptWalk&>(walk).add(action, arguments);
          return Value();
        });
      }
      return made;
    }();
    return all;
  }

 private:
  void add(Action action, const Arguments& arguments) {
    const bool has_amount = is_among(action, explorer::with_amount);
    std::string text(1, raw(action));
    text += has_amount ? std::to_string(arguments[0].integer("the number", 0, explorer::largest_amount)) : "";
    for (const auto& [key, value] : arguments[has_amount ? 1 : 0].table("the choices").keys) {
      text +=
          fmt::format(":{}={}", key, value.get_if<std::string>() != nullptr ? value.text(key) : value.show());
    }
    if (steps_.size() == explorer::most_steps) {
      throw Mistake("the walk has too many steps; look for a loop that never ends");
    }
    try {
      steps_.push_back(explorer::parse_steps(text).front());
    } catch (const std::invalid_argument& error) {
      throw Mistake(error.what());
    }
  }

  void run(const Arguments& /*arguments*/) {
    if (steps_.empty()) {
      throw Mistake("the walk has no step; add some before run()");
    }
    bench_.set_place({});
    bench_.sequence() = std::exchange(steps_, {});
    std::get<tester::EndpointRun>(origin_.run)(bench_);
  }

  const tester::Case& origin_;
  tester::Bench& bench_;
  tester::Sequence steps_;
};

}  // namespace

std::string to_script(const tester::Case& origin, Seed seed, const tester::Sequence& steps,
                      std::string_view finding) {
  std::string comment(finding);
  std::ranges::replace_if(comment, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  std::string text = fmt::format(
      "-- {}\n-- The explorer has cut its failure down to these steps (docs/explorer.md). The monitor judges "
      "them.\n"
      "seed \"{}\"\nlocal walk = device:explorer \"{}\"\n",
      comment, raw(seed), origin.id);
  for (const tester::Step& step : steps) {
    const StepName& kind = *std::ranges::find(step_names, step.action, &StepName::action);
    std::vector<std::string> choices;
    for (std::size_t of = 0; of < explorer::dimensions.size(); ++of) {
      const explorer::Dimension& dimension = explorer::dimensions[of];
      if (step.choices[of] != 0 ||
          (dimension.selects && is_among(step.action, dimension.actions) && !dimension.role)) {
        // Two of the names are words of Lua's.
        const bool is_reserved = dimension.name == "end" || dimension.name == "repeat";
        choices.push_back(fmt::format("{}{}{} = \"{}\"", is_reserved ? "[\"" : "", dimension.name,
                                      is_reserved ? "\"]" : "",
                                      explorer::word_at(dimension.values, step.choices[of])));
      }
    }
    std::vector<std::string> arguments;
    if (is_among(step.action, explorer::with_amount)) {
      arguments.push_back(std::to_string(step.amount));
    }
    if (!choices.empty()) {
      arguments.push_back(fmt::format("{{ {} }}", fmt::join(choices, ", ")));
    }
    text += fmt::format("{:39} -- {}\n", fmt::format("walk:{}({})", kind.name, fmt::join(arguments, ", ")),
                        kind.meaning);
  }
  return text + "walk:run()\n";
}

std::shared_ptr<Object> make_walk(const tester::Case& origin, tester::Bench& bench) {
  return std::make_shared<ScriptWalk>(origin, bench);
}

}  // namespace mrc::scripts
