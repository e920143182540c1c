// A script's variable `device`.
#include <fmt/format.h>

#include "conformance/scripts/qp.hpp"
#include "conformance/scripts/steps.hpp"

namespace mrc::scripts {
namespace {

using tester::Capability;

class ScriptDevice : public Object {
 public:
  ScriptDevice(Session& session, tester::Bench& bench) : session_(session), bench_(bench) {}

  std::string_view kind() const override { return "the device"; }
  const Methods& methods() const override {
    static const Methods all{{"requestor", method(&ScriptDevice::requestor)},
                             {"responder", method(&ScriptDevice::responder)},
                             {"explorer", method(&ScriptDevice::explorer)},
                             {"has", method(&ScriptDevice::has)},
                             {"needs", method(&ScriptDevice::needs)},
                             {"call", method(&ScriptDevice::call)},
                             {"send", method(&ScriptDevice::send)}};
    return all;
  }
  Table properties() override {
    const tester::DeviceInfo& device = bench_.device();
    return {.keys = {{"name", device.name},
                     {"firmware", device.firmware},
                     {"planes", bench_.planes()},
                     {"max_wimm", device.max_wimm},
                     {"max_wimm_dest", device.max_wimm_dest}}};
  }

 private:
  tester::QpOptions options_in(const Value& argument) {
    constexpr std::size_t most_qps = 256;
    constexpr std::int64_t most_room = 16 << 20;
    if (qps_.size() == most_qps) {
      throw Mistake("the script has made 256 QPs; look for a loop that never ends");
    }
    Table given = argument.table("the QP's options");
    std::vector<std::string> known;
    const auto read = [&]<class T>(const char* key, T& member, std::int64_t least, std::int64_t most) {
      if (const Value value = given.take(known.emplace_back(key)); !value.is_nil()) {
        member = std::is_same_v<T, bool> ? value.flag(key) : value.number<T>(key, least, most);
      }
    };
    // Unlike a case's, its timer runs, so that a device gets over whatever a script loses.
    tester::QpOptions options{.retry = bench_.retry_for_signals()};
    options.retry.timeout = bench_.profile().timing.ack_timeout;
    std::int32_t window = 1;
    std::int32_t first_psn = -1;
    read("pmtu", options.pmtu, 256, 4096);
    read("window", window, 1, std::int64_t{UINT8_MAX} * wire::mpr_unit);
    read("first_psn", first_psn, 0, Psn::modulus - 1);
    read("max_wimm", options.most_immediates, 0, UINT16_MAX);
    read("timeout", options.retry.timeout, 0, RetryPolicy::max_timeout);
    read("retry_linear", options.retry.linear, 0, RetryPolicy::max_linear);
    read("retry_exponential", options.retry.exponential, 0, RetryPolicy::forever);
    read("trim_nack", options.trim_nack, 0, 1);
    read("dynamic_mpr", options.dynamic_mpr, 0, 1);
    read("service_time", options.service_time, 0, 1);
    read("room", options.room, 0, most_room);
    given.expect_no_more(known);

    if (!is_valid_pmtu(options.pmtu)) {
      Value(options.pmtu).refuse("pmtu", "256, 512, 1024, 2048 or 4096");
    }
    if (options.pmtu > bench_.profile().pmtu || window > bench_.device().mprs().back() * wire::mpr_unit) {
      throw tester::Stop(
          Verdict::not_applicable,
          fmt::format("The script needs a pmtu of {} in the profile, and a window of {} packets",
                      options.pmtu, std::max(window, wire::mpr_unit)));
    }
    for (const auto& [is_wanted, capability] : {std::pair{options.dynamic_mpr, Capability::dynamic_mpr},
                                                {options.service_time, Capability::service_time}}) {
      if (is_wanted) {
        bench_.need(capability);
      }
    }
    options.window_rank = bench_.device().rank_of_mpr((window + wire::mpr_unit - 1) / wire::mpr_unit);
    options.first_psn =
        first_psn < 0 ? std::nullopt : std::optional(Psn(static_cast<std::uint32_t>(first_psn)));
    if (options.first_psn) {
      session_.note_psn();
    }
    session_.spend(options.room);
    return options;
  }

  Value requestor(const Arguments& arguments) {
    return qps_.emplace_back(make_requestor(session_, bench_, options_in(arguments[0])));
  }
  Value responder(const Arguments& arguments) {
    return qps_.emplace_back(make_responder(session_, bench_, options_in(arguments[0])));
  }

  Value explorer(const Arguments& arguments) {
    std::vector<std::string> ids;
    std::vector<const tester::Case*> origins;
    for (const tester::Case& spec : session_.script().reach().cases) {
      if (spec.takes_steps()) {
        ids.emplace_back(origins.emplace_back(&spec)->id);
      }
    }
    return make_walk(*origins.at(arguments[0].choice("the explorer's case", ids)), bench_);
  }

  Value has(const Arguments& arguments) {
    return bench_.device().has(arguments[0].choice<Capability>("the capability"));
  }
  void needs(const Arguments& arguments) { bench_.need(arguments[0].choice<Capability>("the capability")); }

  Value call(const Arguments& arguments) {
    // The monitor keeps account of all that is made.
    constexpr std::size_t cost_of_a_call = 16384;
    session_.spend(cost_of_a_call);
    session_.note_bypass();
    try {
      return session_.script().reach().call_agent(bench_.agent(), arguments[0].text("the op"),
                                                  arguments[1].table("its arguments"));
    } catch (const Refused& refusal) {
      return Table{.keys = {{"error", refusal.what()}}};
    }
  }

  Value send(const Arguments& arguments) {
    constexpr std::size_t shortest_frame = 14;
    constexpr std::size_t longest_frame = 9000;
    const std::string& bytes = arguments[0].text("the frame's bytes");
    if (bytes.size() < shortest_frame || bytes.size() > longest_frame) {
      throw Mistake(fmt::format(
          "the frame has {} bytes; it should have 14 to 9000, from the Ethernet header on", bytes.size()));
    }
    const std::int64_t plane =
        arguments[1].is_nil()
            ? 1
            : arguments[1].integer("the plane", 1, static_cast<std::int64_t>(bench_.planes()));
    session_.note_bypass();
    return raw(bench_.send(Buffer(bytes.begin(), bytes.end()), static_cast<Plane>(plane - 1)));
  }

  Session& session_;
  tester::Bench& bench_;
  /// They outlast the script, for the checks at its end.
  std::vector<std::shared_ptr<Object>> qps_;
};

}  // namespace

void run_on_endpoint(const Script& script, tester::Bench& bench) {
  Session session(script, bench, name(bench.encapsulation()));
  session.run(std::make_shared<ScriptDevice>(session, bench));
  // A script that only provokes leaves the judging to the monitor.
  for (const RequirementId requirement : script.spec().covers) {
    if (requirement != RequirementId(script_expectation)) {
      bench.credit({requirement});
    }
  }
}

}  // namespace mrc::scripts
