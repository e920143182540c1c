// The style sheet of every page.
#pragma once

#include <string_view>

namespace mrc::report {

inline constexpr std::string_view html_style = R"css(
:root { color-scheme: light; --line: #d5d9de; --muted: #59636e; --wash: #f5f7f9; }
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; max-width: 76rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.6rem; margin: 0 0 .8rem; }
h2 { font-size: 1.2rem; margin: 2.2rem 0 .6rem; }
h3 { font-size: 1rem; margin: 1.6rem 0 .4rem; }
.problem > h3 { margin: 0; }
nav { background: var(--wash); border-radius: 6px; padding: .6rem 1rem; margin: 1rem 0; overflow-wrap: anywhere; }
nav ul { margin: 0; padding-left: 1rem; columns: 22rem; column-gap: 2.5rem; }
nav li { break-inside: avoid; }
a { color: #0b5cad; }
code, pre { font: 13px/1.45 ui-monospace, monospace; }
code, dd, dt, .text, .problem, summary { overflow-wrap: anywhere; }
table { border-collapse: collapse; width: 100%; }
th, td { text-align: left; vertical-align: top; padding: .3rem .6rem; border-bottom: 1px solid var(--line); }
th { background: var(--wash); }
.scroll { overflow-x: auto; }
.rows { margin: .8rem 0; }
.prose thead th { position: sticky; top: 0; }
tr[id] { scroll-margin-top: 9rem; }
tr:target { background: #fffbe6; outline: 2px solid #e6b800; }
details { margin: .6rem 0; }
summary { cursor: pointer; }
.key { white-space: nowrap; }
.note { color: var(--muted); font-size: .9em; }
dl { display: grid; grid-template-columns: fit-content(16rem) minmax(0, 1fr); gap: .15rem 1rem; margin: .6rem 0; }
dt { color: var(--muted); }
dd { margin: 0; }
.headline { font-size: 1.05rem; font-weight: 600; padding: .7rem 1rem; border-radius: 6px; margin: 0; }
.headline + .headline { margin-top: .5rem; }
.verdict { font-size: .8rem; font-weight: 600; padding: .1rem .45rem; border-radius: 4px; white-space: nowrap; }
.PASS, .BASELINE { background: #d9f2df; color: #11552a; }
.FAIL, .ALERT { background: #fbdcdc; color: #8f1414; }
.WARN, .WARNING { background: #fdeec2; color: #6b4a00; }
.ERROR, .MISSING { background: #ecdcf7; color: #5b1f86; }
.INCONCLUSIVE { background: #dcebfa; color: #124a80; }
.NOT_APPLICABLE, .NOT_TESTED, .unjudged { background: #e9ecef; color: #49525c; }
.problem { border: 1px solid var(--line); border-radius: 6px; padding: .8rem 1rem; margin: .8rem 0; }
.text { margin: .6rem 0; }
pre { max-height: 12rem; overflow: auto; white-space: pre-wrap; }
.finding { border-top: 1px solid var(--line); margin-top: .6rem; }
.rung.blamed { background: #fff3c4; font-weight: 600; }
.numbers { width: auto; font-variant-numeric: tabular-nums; }
.numbers tr > :not(:first-child) { text-align: right; }
.numbers td:not(:first-child) { white-space: nowrap; }
.numbers th { vertical-align: bottom; }
.numbers td:first-child { overflow-wrap: break-word; }
figure { margin: 1.4rem 0; }
figcaption { font-weight: 600; overflow-wrap: anywhere; }
.plot { display: block; width: 100%; max-width: 60rem; font-size: 13px; }
.plot.narrow { display: none; max-width: 32rem; }
.plot text { fill: var(--muted); }
.legend span { margin-right: 1.2rem; display: inline-block; overflow-wrap: anywhere; }
.legend i { display: inline-block; width: .8em; height: .8em; margin-right: .35em; border-radius: 2px; }
h1, h2, .headline, .matrix th { overflow-wrap: anywhere; }
.origin { font-size: .75rem; font-weight: 700; letter-spacing: .04em; padding: .05rem .4rem; white-space: nowrap; border: 2px solid; }
.VIRTUAL, .MODEL { border-style: dashed; color: #59636e; }
.SOFTWARE, .MIXED, .CAPTURE, .UNIDENTIFIED { color: #0b5cad; }
.HARDWARE { background: #1c2128; border-color: #1c2128; color: #fff; }
.matrix, .verdicts { table-layout: fixed; }
.verdicts tr > * { box-sizing: border-box; overflow-wrap: anywhere; }
.verdicts th:first-child { width: 10rem; }
.verdicts th:nth-child(n+3) { width: 7.5rem; }
.verdicts tr > :nth-child(n+3) { padding-inline: .2rem; font-size: .85rem; }
.verdicts .verdict { font-size: .7rem; padding-inline: .3rem; }
.matrix th, .matrix td { border: 1px solid var(--line); text-align: center; vertical-align: middle; width: 8rem; padding-inline: .2rem; }
.matrix tr > :first-child { position: sticky; left: 0; }
.matrix td { padding: .5rem .3rem; overflow-wrap: anywhere; }
.matrix td a { display: block; color: inherit; font-weight: 600; text-decoration: none; }
.matrix td a > b { text-decoration: underline; }
.FAIL.moved { background: #fff; box-shadow: inset 0 0 0 4px #fbdcdc; }
small { display: block; font-weight: 400; }
.ladder { display: grid; grid-template-columns: min-content minmax(0, 1fr); max-width: 58rem; font: 13px/1.35 ui-monospace, monospace; }
.abreast { display: grid; grid-template-columns: repeat(auto-fit, minmax(19rem, 1fr)); gap: 1.5rem; }
.ends { display: flex; justify-content: space-between; gap: 1rem; padding-bottom: .3rem; overflow-wrap: anywhere; }
.ends b:last-child { text-align: right; }
.margin { color: var(--muted); text-align: right; padding: .4rem .6rem 0 0; min-width: 4.5rem; overflow-wrap: normal; }
.rung { border: solid #49525c; border-width: 0 2px; padding: .4rem 0 .5rem; }
.rung .note { padding: .3rem .9rem 0; }
.arrow { position: relative; padding: 0 .9rem .1rem; border-bottom: 2px solid; overflow-wrap: anywhere; }
.arrow::after { content: ""; position: absolute; bottom: -6px; border: 5px solid transparent; }
.right .arrow::after { right: -5px; border-left: 11px solid; }
.left .arrow { color: #0b5cad; text-align: right; }
.left .arrow::after { left: -5px; border-right: 11px solid; }
.lost { border-bottom-style: dashed; width: 70%; }
.left .lost { margin-left: auto; }
.right .lost::after, .left .lost::after { content: "\2715"; border: 0; bottom: -.75em; color: #b3261e; font-weight: 700; }
.aside { padding: 0 .5rem; color: var(--muted); font-style: italic; overflow-wrap: anywhere; }
.left .aside { text-align: right; }
.rung:has(.gap) { border-style: dotted; }
.gap { color: var(--muted); text-align: center; }
@media (max-width: 46rem) {
  .plot.wide { display: none; }
  .plot.narrow { display: block; }
}
@media (max-width: 40rem) {
  dl { display: block; }
  dd { margin-bottom: .4rem; }
  .key { white-space: normal; }
  td .key { white-space: nowrap; }
}
)css";

/// Turns the rows of a table that needs {0} rem into cards, in which each cell has its column's name.
inline constexpr std::string_view html_cards = R"css(@media (max-width: {0}rem) {{
  .w{0}, .w{0} tbody {{ display: block; }}
  .w{0} thead {{ display: none; }}
  .w{0} tr {{ display: flex; flex-wrap: wrap; gap: .3rem 1rem; padding: .6rem 0; border-top: 1px solid var(--line); scroll-margin-top: 1rem; }}
  table.w{0} tbody tr > :nth-child(n) {{ border: 0; padding: 0; min-width: 0; text-align: left; white-space: normal; overflow-wrap: anywhere; }}
  .w{0} td .key {{ white-space: normal; }}
  .w{0} td:empty {{ display: none; }}
  .w{0} td[data-label]::before {{ content: attr(data-label); display: block; color: var(--muted); font-size: .8rem; }}
  .numbers.w{0} tr {{ display: grid; grid-template-columns: repeat(auto-fill, minmax(6.2rem, 1fr)); }}
  .numbers.w{0} td:first-child {{ grid-column: 1 / -1; font-weight: 600; }}
  .numbers.w{0} td::before, .numbers.w{0} .note {{ font-weight: 400; }}
  .verdicts.w{0} td {{ flex: 0 0 10rem; }}
  .verdicts.w{0} td:nth-child(-n+2) {{ flex-basis: 100%; }}
  .verdicts.w{0} td:nth-child(-n+2)::before {{ content: none; }}
  .matrix.w{0} tr {{ gap: .3rem; border: 0; }}
  table.matrix.w{0} tbody tr > :nth-child(n) {{ flex: 1 1 45%; box-sizing: border-box; padding: .4rem .6rem; position: static; }}
  table.matrix.w{0} tbody tr > th:first-child {{ flex-basis: 100%; }}
  .matrix.w{0} td[data-label]::before {{ content: "to " attr(data-label); color: inherit; }}
}}
)css";

}  // namespace mrc::report
