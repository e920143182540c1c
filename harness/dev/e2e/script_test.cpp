// mrc run --script and mrc script, as a user meets them.
#include "harness/dev/e2e/testing.hpp"

namespace mrc::cli::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;

const std::string incident = "--script two-trims-and-a-lost-sack";
const std::string stalling = " --dut mutant:stalls-on-two-trims-and-a-lost-sack";

struct Scripts : ProgramTest {
  /// The report's only case.
  json run(const std::string& source, const std::string& options = "") const {
    write("mine.lua", source);
    return sh("mrc run --json --script mine.lua " + options).json()["cases"][0];
  }

  void expect_mistake(const std::string& source, int line, const std::string& words) const {
    SCOPED_TRACE(source.substr(0, 200));
    write("mine.lua", source);
    const Output output = sh("mrc run --json --script mine.lua");
    EXPECT_EQ(output.code, 2);
    const json report = output.json();
    EXPECT_EQ(report["cases"][0]["verdict"], "ERROR");
    EXPECT_EQ(count(report["requirements"], "FAIL") + count(report["requirements"], "PASS"), 0U);
    EXPECT_THAT(report["cases"][0]["findings"].dump(),
                AllOf(HasSubstr("mine.lua:" + std::to_string(line) + ":"), HasSubstr(words)));
  }
};

TEST_F(Scripts, EveryExamplePassesOnItsReference) {
  const json examples = sh("mrc list scripts --json").json();
  EXPECT_GE(examples.size(), 15U);
  for (const json& example : examples) {
    const Output output = sh("mrc run --json --script " + example["name"].get<std::string>());
    EXPECT_EQ(output.code, 0) << example["name"];
    EXPECT_EQ(output.json()["cases"][0]["verdict"], "PASS") << example["name"];
  }
}

TEST_F(Scripts, TheManualsScriptsPass) {
  const Output output = sh(
      "awk '/^```$/ { file = \"\" } file { print > file } /^```lua/ { file = ++n \".lua\" }' " MRC_SOURCE_DIR
      "/docs/scripts.md\nfor f in *.lua; do mrc run --script $f >&2 && echo $f; done");
  EXPECT_EQ(output.out, "1.lua\n2.lua\n") << output.err;
}

TEST_F(Scripts, TheIncidentFailsOnlyADeviceWithThatBug) {
  const Output output = sh("mrc run " + incident + stalling + " --out out");
  EXPECT_EQ(output.code, 1);
  EXPECT_THAT(output.out, AllOf(HasSubstr("FAIL MRC-6.2.1-1"), HasSubstr("two-trims-and-a-lost-sack.lua:")));
  EXPECT_THAT(read("out/report.html"),
              AllOf(HasSubstr("a WriteIMM of 16384 bytes"), HasSubstr("arrow lost")));
  EXPECT_EQ(sh("mrc run --script trimmed-twice" + stalling).code, 0);
}

TEST_F(Scripts, AMismatchGivesTheLineTheFieldBothValuesAndTheFrame) {
  const json finding =
      run("local qp = device:requestor()\nqp:write(100)\nqp:expect{ write = 1, dmalen = 99 }")["findings"][0];
  EXPECT_EQ(finding["requirement"], "SCRIPT-1");
  EXPECT_EQ(finding["verdict"], "FAIL");
  EXPECT_THAT(finding["message"], AllOf(HasSubstr("mine.lua:3:"), HasSubstr("reth.dmalen")));
  EXPECT_EQ(finding["expected"], "99");
  EXPECT_THAT(finding["observed"], ::testing::StartsWith("100"));
  EXPECT_EQ(finding["frame"], 1);
}

TEST_F(Scripts, TheMonitorJudgesWhatAScriptDoesNotMention) {
  const json one =
      run("local qp = device:responder()\nqp:send(qp:write(8))\nwait()", "--dut mutant:ack-credit-zero");
  EXPECT_EQ(one["verdict"], "FAIL");
  EXPECT_EQ(one["findings"][0]["requirement"], "MRC-6.4-1");
}

TEST_F(Scripts, AScriptThatShowsNothingPassesNothing) {
  for (const char* source : {"", "tests 'MRC-6.3-1'", "local qp = device:responder()\nqp:write(8)"}) {
    EXPECT_NE(run(source)["verdict"], "PASS") << source;
  }
}

TEST_F(Scripts, HarmThatNeverHappensIsNoPass) {
  EXPECT_EQ(run("qp = device:requestor() qp:drop{ sack = 50 } qp:write(8):expect_complete()")["verdict"],
            "INCONCLUSIVE");
}

TEST_F(Scripts, ALegalDeviceIsGivenTheTimeThatTheScriptsHarmCosts) {
  for (const char* start : {"qp = device:requestor() for _ = 1, 12 do qp:lose(1) end",
                            "qp = device:requestor{ timeout = 24 } qp:drop{ ack = 1 }"}) {
    EXPECT_EQ(run(std::string(start) + " qp:write(8):expect_complete()")["verdict"], "PASS") << start;
  }
}

TEST_F(Scripts, ADeadlineIsTheScriptsOwnAndNoRequirements) {
  const json one =
      run("tests 'MRC-6.2.3-1' qp = device:requestor() qp:answer 'nothing' qp:write(8)\n"
          "qp:expect{ write = 1, rtx = true, within = '1ms' }");
  EXPECT_EQ(one["findings"][0]["requirement"], "SCRIPT-1");
  EXPECT_EQ(one["findings"][0]["verdict"], "FAIL");
}

TEST_F(Scripts, AFlagReadsAsTrueOrFalse) {
  EXPECT_EQ(run("qp = device:requestor() qp:write(8) p = qp:await(1) assert(not p.rtx and p.ar) "
                "expect_equal(p.ar, 1)")["verdict"],
            "PASS");
}

TEST_F(Scripts, AFileFromWindowsRunsAsACleanOne) {
  const json one = run("\xEF\xBB\xBF-- One write.\r\ndevice:requestor():write(8):expect_complete()\r\n");
  EXPECT_EQ(one["verdict"], "PASS");
  EXPECT_EQ(one["summary"], "One write.");
}

TEST_F(Scripts, AMistakeIsAnErrorWithItsLineAndALikelyFix) {
  const std::string requestor = "local qp = device:requestor()\n";
  const std::string responder = "local qp = device:responder()\n";
  expect_mistake(requestor + "qp:trimm(3)", 2, "'trim'");
  expect_mistake(requestor + "qp.trim(3)", 2, "colon");
  expect_mistake(requestor + "qp:trim(0)", 2, "count from 1");
  expect_mistake(requestor + "qp:expect{ write = 1, rxt = true }", 2, "'rtx'");
  expect_mistake(requestor + "qp:expect{ write = 1, within = 50 }", 2, "50ms");
  expect_mistake(requestor + "qp:expect{ write = 1, within = 50ms }", 2, "in quotes");
  expect_mistake(requestor + "qp:write(8):expect_complete()\nqp:lose(1)", 3, "before the write");
  expect_mistake(requestor + "qp:expect{ write = 1 }", 2, "post more first");
  expect_mistake(requestor + "qp:expect{ sack = 1 }", 2, "a requestor sends no");
  expect_mistake(responder + "qp:expect{ ack = true }", 2, "qp:send");
  expect_mistake(responder + "qp:write(8):expect_complete()", 2, "qp:send(1)");
  expect_mistake(responder + "qp:send(qp:write(8), { rtx = 2 })", 2, "from 0 to 1");
  expect_mistake(requestor + "qp:trim(3)\nqp:write(300):expect_complete()", 2, "no packet 3");
  expect_mistake(requestor + "qp:answer 'nothing'\nqp:write(8):expect_complete()", 3, "everything");
  expect_mistake(requestor + "qp:expect_no{ write = true, rtx = 2 }", 2, "from 0 to 1");
  expect_mistake(requestor + "qp:write(8)\nexpect_equal(qp:await(1).opcode, 'write_only')", 3,
                 "packet:expect");
  expect_mistake(responder + "qp:expect_no{ write = true }", 2, "a responder sends no");
  expect_mistake(responder + "qp:probe():expect{ cack_psn = 4 }", 2, "qp:psn(4)");
  const std::string completes = "\nm:expect_complete()";
  expect_mistake(responder + "m = qp:write(8) qp:send(m, { r_key = 1 })" + completes, 3, "other fields");
  expect_mistake(responder + "m = qp:write_imm(8, { receive = false }) qp:send(m)" + completes, 3,
                 "no receive");
  expect_mistake(
      "qp = device:responder{ max_wimm = 1 } qp:write_imm(8) m = qp:write_imm(8) qp:send(2, 1)" + completes,
      2, "max_wimm");
  expect_mistake("device:requestor{ pmut = 1024 }", 1, "'pmtu'");
  expect_mistake("tests 'MRC-7.5.3-66'", 1, "MRC-7.5.3-6");
  expect_mistake("device:call('query_qpp')", 1, "agent-protocol.md");
}

TEST_F(Scripts, FilesProcessesAndBytecodeAreRefused) {
  for (const char* source : {"io.open('made', 'w')", "os.execute('touch made')", "require 'io'",
                             "dofile 'mine.lua'", "load('return 1')", "debug.sethook()"}) {
    expect_mistake(source, 1, "no files, processes or bytecode");
  }
  EXPECT_FALSE(exists("made"));
  expect_mistake("\x1bLuaT", 1, "not bytecode");
  expect_mistake("string.dump(function() end)", 1, "dump");
}

TEST_F(Scripts, EndlessLoopsAndHugeAllocationsAreRefused) {
  expect_mistake("\nwhile true do end", 2, "never ends");
  expect_mistake("while true do wait '1s' end", 1, "never ends");
  expect_mistake("while true do device:responder():close() end", 1, "never ends");
  expect_mistake("local function f() return 1 + f() end f()", 1, "");
  expect_mistake("local s = string.rep('x', 1 << 30)", 1, "64 MiB");
  expect_mistake("local s = 'x' while true do s = s .. s end", 1, "64 MiB");
  expect_mistake("local t = {} t[1] = t print(t)", 1, "too deeply nested");
  expect_mistake("device:requestor():write(1 << 30)", 1, "4194304");
}

TEST_F(Scripts, AFailureOfTheExplorerIsReproducedFromACopyOfTheReport) {
  const std::string dut = " --dut mutant:early-immediate-lost --json";
  const json first = sh("mrc run --filter responder.random --seed 5 --out out" + dut).json();
  ASSERT_EQ(first["cases"][0]["verdict"], "FAIL");
  const std::string script = " --script elsewhere/scripts/responder.random.lua";
  const json again = sh("mv out elsewhere; mrc run" + script + dut).json();
  EXPECT_EQ(again["cases"][0]["verdict"], "FAIL");
  for (const char* key : {"requirement", "expected", "observed", "frame"}) {
    EXPECT_EQ(again["cases"][0]["findings"][0][key], first["cases"][0]["findings"][0][key]) << key;
  }
  EXPECT_EQ(sh("mrc run" + script).code, 0);
}

TEST_F(Scripts, ACapturedConnectionBecomesAScriptForEitherRole) {
  ASSERT_EQ(sh("mrc run --script trim-nack --out out").code, 0);
  for (const auto& [role, step] :
       {std::pair{"requestor", "qp:trim(2)"}, {"responder", "qp:send(2, { trimmed = true })"}}) {
    const std::string source =
        sh(std::string("mrc script out/captures/script.trim-nack.pcapng --role ") + role).out;
    EXPECT_THAT(source, HasSubstr(step));
    EXPECT_EQ(run(source)["verdict"], "PASS") << source;
  }
  EXPECT_EQ(sh("mrc script out/captures/script.trim-nack.pcapng").code, 2);
  // At the sender, only the NACK shows a trim.
  EXPECT_THAT(
      sh("mrc run --script trimmed-twice --out sent >&2; mrc script sent/captures/script.* --role requestor")
          .out,
      HasSubstr("qp:trim(2)\nqp:trim(2)\n"));
}

TEST_F(Scripts, AReportHoldsWhatAVendorNeedsToRepeatIt) {
  const json one = run("device:requestor():write(8):expect_complete()", "--dut example --out out");
  EXPECT_EQ(read("out/" + one["script"].get<std::string>()), read("mine.lua"));
  EXPECT_THAT(read("out/" + one["transcript"].get<std::string>()), HasSubstr(R"("op":"post_send")"));
  EXPECT_EQ(sh("cd out; mrc run --dut setup/profile.toml --script scripts/script.mine.lua").code, 0);
}

TEST_F(Scripts, ALadderShowsTheFieldAtFault) {
  EXPECT_EQ(sh("mrc run --dut mutant:port-mask-inverted --filter MRC-7.4.8-2 --out out").code, 1);
  EXPECT_THAT(read("out/report.html"), ::testing::ContainsRegex("rung[^\n]*mask=0x"));
}

}  // namespace
}  // namespace mrc::cli::testing
