// The style sheet of every page.
#pragma once

#include <string_view>

namespace mrc::report {

inline constexpr std::string_view html_style = R"css(
:root { color-scheme: light; --line: #d5d9de; --muted: #59636e; --wash: #f5f7f9; }
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.6rem; margin: 0 0 .8rem; }
h2 { font-size: 1.2rem; margin: 2.2rem 0 .6rem; }
h3 { font-size: 1rem; margin: 0; }
a { color: #0b5cad; }
code, .frames { font: 13px/1.45 ui-monospace, monospace; }
code, dd, .frames td:last-child { overflow-wrap: anywhere; }
table { border-collapse: collapse; width: 100%; }
th, td { text-align: left; vertical-align: top; padding: .3rem .6rem; border-bottom: 1px solid var(--line); }
th { background: var(--wash); }
.scroll { overflow-x: auto; }
.key { white-space: nowrap; }
.note { color: var(--muted); font-size: .9em; }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: .15rem 1rem; margin: .6rem 0; }
dt { color: var(--muted); }
dd { margin: 0; }
.headline { font-size: 1.15rem; font-weight: 600; padding: .7rem 1rem; border-radius: 6px; margin: 0; }
.verdict { font-size: .8rem; font-weight: 600; padding: .1rem .45rem; border-radius: 4px; white-space: nowrap; }
.PASS { background: #d9f2df; color: #11552a; }
.FAIL { background: #fbdcdc; color: #8f1414; }
.WARN { background: #fdeec2; color: #6b4a00; }
.ERROR { background: #ecdcf7; color: #5b1f86; }
.INCONCLUSIVE { background: #dcebfa; color: #124a80; }
.NOT_APPLICABLE, .NOT_TESTED { background: #e9ecef; color: #49525c; }
.problem { border: 1px solid var(--line); border-radius: 6px; padding: .8rem 1rem; margin: .8rem 0; }
.problem > p { margin: .4rem 0; }
.finding { border-top: 1px solid var(--line); margin-top: .6rem; }
.frames td, .frames th { padding: .1rem .6rem; }
.frames .blamed { background: #fff3c4; font-weight: 600; }
.numbers { width: auto; font-variant-numeric: tabular-nums; }
.numbers td:not(:first-child), .numbers th:not(:first-child) { text-align: right; white-space: nowrap; }
.numbers td:first-child { overflow-wrap: anywhere; min-width: 8rem; }
.plot { display: block; width: 100%; min-width: 36rem; max-width: 60rem; font-size: 13px; }
.plot text { fill: var(--muted); }
.legend span { margin-right: 1.2rem; display: inline-block; overflow-wrap: anywhere; }
.legend i { display: inline-block; width: .8em; height: .8em; margin-right: .35em; border-radius: 2px; }
)css";

}  // namespace mrc::report
