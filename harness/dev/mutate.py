"""Makes mechanical mutations of the reference's source, runs the suite on each, and lists the survivors.

The checkout is never changed: each mutation is compiled beside the build, and linked in place of its file.
"""

import argparse
import json
import os
import random
import re
import shlex
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# The runs that judge each folder. The explorer comes last, since its failures take long to shrink.
RUNS = {
    "endpoint": [["--filter", "requestor.*"], ["--filter", "responder.*"], ["--filter", "endpoint.*"],
                 ["--filter", "explore.*"]],
    "switch": [["--dut", "reference-switch"]],
}
OUTCOMES = ("caught", "crashed", "stopped", "undecided", "survived")
SECONDS_FOR_A_RUN = 30
BYTES_FOR_A_RUN = 3 << 30

SWAPS = {
    " < ": " <= ", " <= ": " < ", " > ": " >= ", " >= ": " > ", " == ": " != ", " != ": " == ",
    " && ": " || ", " || ": " && ", " + ": " - ", " - ": " + ", " += ": " -= ", " -= ": " += ", " * ": " / ",
    "std::min": "std::max", "std::max": "std::min", "true": "false", "false": "true",
}
TOKEN = re.compile("|".join(map(re.escape, SWAPS)) + r"|(?<![\w.'])\d+(?![\w.'])|!(?=[\w(])")
STATEMENT = re.compile(r"\s+(\+\+|--)?[\w.*]+(->|\.|\(|\[|;| [-+|&]?= ).*;$|\s+(return|continue|break);$")
NOT_CODE = re.compile(r'"[^"]*"|//.*|/\*.*?\*/|^#.*')


@dataclass(frozen=True)
class Mutation:
    file: Path
    line: int
    before: str
    after: str

    def source(self) -> str:
        lines = self.file.read_text().split("\n")
        lines[self.line - 1] = self.after
        return "\n".join(lines)


def mutations_of(file: Path) -> Iterator[Mutation]:
    lines = file.read_text().split("\n")
    for number, line in enumerate(lines, 1):
        code = NOT_CODE.sub(lambda match: " " * len(match[0]), line)
        for match in TOKEN.finditer(code):
            token = match[0]
            other = str(int(token) + 1) if token.isdigit() else SWAPS.get(token, "")
            yield Mutation(file, number, line, line[:match.start()] + other + line[match.end():])
        if STATEMENT.match(code.rstrip()) and NOT_CODE.sub("", lines[number - 2]).rstrip()[-1:] in "{};":
            yield Mutation(file, number, line, "")


class Workshop:
    """Builds `mrc` from the build's libraries, with an object for each of the reference's files."""

    def __init__(self, build: Path, folder: Path) -> None:
        self.build = build
        self.folder = folder
        self.files = [file for name in RUNS for file in sorted((ROOT / "reference" / name).glob("*.cpp"))
                      if not file.stem.endswith("_test")]
        commands = subprocess.check_output(["ninja", "-C", build, "-t", "commands", "bin/mrc"], text=True)
        words = shlex.split(commands.splitlines()[-1].split("&&")[1])
        replaced = tuple(f"/libmrc_{name}.a" for name in RUNS)
        self.link_words = [word for word in words if not word.endswith(replaced)]

    def compile(self, source: Path, into: Path, *flags: str) -> bool:
        command = ["g++", "-std=c++20", "-w", "-DFMT_SHARED", f"-I{ROOT}", *flags, "-c", str(source), "-o", str(into)]
        return subprocess.run(command, stderr=subprocess.DEVNULL).returncode == 0

    def compile_all(self, pool: ThreadPoolExecutor, kind: str, *flags: str) -> dict[Path, Path]:
        (self.folder / kind).mkdir()
        objects = {file: self.folder / kind / f"{file.stem}.o" for file in self.files}
        if not all(pool.map(lambda file: self.compile(file, objects[file], *flags), self.files)):
            raise SystemExit("mutate: the reference does not compile as it is")
        return objects

    def link(self, objects: dict[Path, Path], program: Path, *flags: str) -> None:
        words = [str(program) if word == "bin/mrc" else word for word in self.link_words]
        subprocess.run([words[0], "-fuse-ld=gold", *flags, *map(str, objects.values()), *words[1:]],
                       cwd=self.build, check=True)


def outcome_of(program: Path, subject: str) -> str:
    """One of OUTCOMES, which docs/development.md explains."""
    codes = set()
    for options in RUNS[subject]:
        try:
            run = subprocess.run(["prlimit", f"--as={BYTES_FOR_A_RUN}", "--core=0", program, "run", "--json", *options],
                                 capture_output=True, timeout=SECONDS_FOR_A_RUN)
        except subprocess.TimeoutExpired:
            return "crashed"
        if not run.stdout:
            return "crashed"
        if {case["verdict"] for case in json.loads(run.stdout)["cases"]} & {"FAIL", "WARN"}:
            return "caught"
        codes.add(run.returncode)
    return "stopped" if 2 in codes else "undecided" if 3 in codes else "survived"


def measure_coverage(workshop: Workshop, pool: ThreadPoolExecutor) -> set[tuple[Path, int]]:
    """Prints each folder's branch coverage, and returns the lines that no run reaches."""
    objects = workshop.compile_all(pool, "coverage", "--coverage")
    program = workshop.folder / "coverage" / "mrc"
    workshop.link(objects, program, "--coverage")
    for options in (["--dut", "reference"], *RUNS["switch"]):
        subprocess.run([program, "run", *options], stdout=subprocess.DEVNULL, check=True)
    unreached = set()
    branches: Counter[tuple[str, bool]] = Counter()
    for file, compiled in objects.items():
        report = subprocess.check_output(["gcov", "--branch-probabilities", "--json-format", "--stdout", compiled])
        for entry in json.loads(report)["files"]:
            for line in entry["lines"] if Path(entry["file"]) == file else []:
                branches.update((file.parent.name, each["count"] > 0) for each in line["branches"] if not each["throw"])
                if line["count"] == 0:
                    unreached.add((file, line["line_number"]))
    for name in RUNS:
        taken, total = branches[name, True], branches[name, True] + branches[name, False]
        print(f"reference/{name}: mrc run takes {taken} of {total} branches ({100 * taken // total} %)", flush=True)
    return unreached


def try_mutation(workshop: Workshop, objects: dict[Path, Path], mutation: Mutation) -> str | None:
    """None if it does not compile."""
    with tempfile.TemporaryDirectory(dir=workshop.folder) as name:
        source = Path(name) / mutation.file.name
        source.write_text(mutation.source())
        if not workshop.compile(source, source.with_suffix(".o")):
            return None
        workshop.link(objects | {mutation.file: source.with_suffix(".o")}, Path(name) / "mrc")
        return outcome_of(Path(name) / "mrc", mutation.file.parent.name)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev mutate", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--count", type=int, default=300, help="how many mutations to try (default 300)")
    parser.add_argument("--seed", type=int, default=1, help="decides the sample (default 1)")
    parser.add_argument("--only", nargs="+", default=[], metavar="FILE:LINE", help="try these places, such as prober.cpp:40")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=arguments.build) as name, ThreadPoolExecutor(os.cpu_count()) as pool:
        workshop = Workshop(arguments.build, Path(name))
        unreached = measure_coverage(workshop, pool)
        objects = workshop.compile_all(pool, "plain", "-O1")
        waiting = [each for file in workshop.files for each in mutations_of(file)
                   if not arguments.only or f"{file.name}:{each.line}" in arguments.only]
        print(f"There are {len(waiting)} mutations to draw from.", flush=True)
        random.Random(arguments.seed).shuffle(waiting)
        outcomes: Counter[str] = Counter()
        while waiting and (left := arguments.count - outcomes.total()) > 0:
            batch, waiting = waiting[:left], waiting[left:]
            for mutation, outcome in zip(batch, pool.map(lambda each: try_mutation(workshop, objects, each), batch)):
                outcomes.update([outcome] if outcome else [])
                if outcome in ("survived", "undecided"):
                    where = f"{mutation.file.relative_to(ROOT)}:{mutation.line}"
                    note = ", never reached" if (mutation.file, mutation.line) in unreached else ""
                    print(f"{where}: {outcome}{note}\n  - {mutation.before.strip()}\n  + {mutation.after.strip()}", flush=True)
        print(", ".join(f"{outcomes[each]} {each}" for each in OUTCOMES))


if __name__ == "__main__":
    main()
