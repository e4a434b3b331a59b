#!/usr/bin/env python3
"""Times gbe-lit against LLVM's lit with FileCheck, and gbe-check against FileCheck.

examples:
  utils/bench_harness.py
  utils/bench_harness.py check --megabytes 10
"""

import argparse
import fnmatch
import itertools
import os
import random
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import corpus

LINES_PER_FUNCTION = 250

LIT_CONFIG = """\
import lit.formats
config.name = "gbe"
config.test_format = lit.formats.ShTest()
config.suffixes = [".gir"]
config.excludes = ["Inputs"]
config.environment["PATH"] = {path!r}
"""


@dataclass
class Timing:
    wall: float
    cpu: float


def measure(command: corpus.Command) -> Timing:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    corpus.run(command)
    wall = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Timing(wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def compare(name: str, ours: corpus.Command, theirs: corpus.Command, repeats: int) -> list[str]:
    """A row of the table: the best of a few runs, taken in turns. Every run must pass."""
    rounds = [(measure(ours), measure(theirs)) for _ in range(repeats)]
    walls = [min(pair[side].wall for pair in rounds) for side in (0, 1)]
    cpus = [min(pair[side].cpu for pair in rounds) for side in (0, 1)]
    row = [name]
    for our, their in (walls, cpus):
        row += [f"{our:.2f}", f"{their:.2f}", f"{their / our:.1f}x"]
    return row


def bench_lit(args: argparse.Namespace, folder: Path) -> list[list[str]]:
    """Runs copies of those of our `.gir` tests that LLVM's lit can run too."""
    suite = folder / "suite"
    shutil.copytree(corpus.ROOT / "test", suite)
    path = os.pathsep.join([str(args.llvm / "bin"), str(args.bin), os.environ["PATH"]])
    (suite / "lit.cfg").write_text(LIT_CONFIG.format(path=path))
    (suite / "gbe-lit.cfg").write_text("suffixes = .gir\nstrict = true\n")
    ours = [args.bin / "gbe-lit", f"-j{args.jobs}", suite]
    theirs = [sys.executable, args.llvm / "build/utils/lit/lit.py", f"-j{args.jobs}", suite]

    usable = sorted(
        passing(ours, r"PASS: (.*) \(", suite) & passing(theirs, r"PASS: gbe :: (.*) \(", suite)
    )
    if not usable:
        raise corpus.CommandFailed("no test passes under both runners")
    copies = list(itertools.islice(itertools.cycle(usable), args.tests))
    for index, test in enumerate(copies):
        # A folder for each round keeps the names, which some tests check.
        target = folder / "copies" / str(index // len(usable)) / test.relative_to(suite)
        if not target.parent.exists():
            shutil.copytree(test.parent, target.parent, ignore=other_tests)
        shutil.copy(test, target)
    for name in ("lit.cfg", "gbe-lit.cfg"):
        shutil.copy(suite / name, folder / "copies")
    ours[-1] = theirs[-1] = folder / "copies"
    return [compare(f"{args.tests} tests ({len(usable)} distinct)", ours, theirs, args.repeats)]


def other_tests(folder: str, names: list[str]) -> list[str]:
    """Leaves the files that a test may read."""
    return [] if "Inputs" in Path(folder).parts else fnmatch.filter(names, "*.gir")


def passing(command: corpus.Command, pattern: str, suite: Path) -> set[Path]:
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return {suite / name for name in re.findall(f"^{pattern}", output, re.MULTILINE)}


def bench_check(args: argparse.Namespace, folder: Path) -> list[list[str]]:
    """Checks one large listing in several styles."""
    rng = random.Random(0)
    listing = folder / "input.txt"
    functions = 0
    with listing.open("w") as out:
        while out.tell() < args.megabytes * 1_000_000:
            out.write(f".decl_function f{functions}_\n")
            for _ in range(LINES_PER_FUNCTION):
                a, b, c = rng.sample(range(1000), 3)
                out.write(f"  {rng.choice(('ADD', 'MUL', 'XOR'))}.int32  %{a} %{b} %{c}\n")
            out.write("  MOV.int32  %7 %7\n  RET %7\n.end_function\n")
            functions += 1
        out.write("total 12345\n")

    label = "CHECK-LABEL: .decl_function f{}_\n"
    variables = "CHECK: MOV.int32 [[R:%[0-9]+]] [[R]]\nCHECK-NEXT: RET [[R]]\n"
    styles = {
        "fixed text at the end": "CHECK: total 12345\n",
        "regex at the end": "CHECK: {{[a-z]+}} [[#]]{{$}}\n",
        "absent regex": "CHECK-NOT: {{SUB|DIV}}.int32\n",
        "a label for each function": "".join(map(label.format, range(functions))),
        "variables in each function": "".join(
            label.format(n) + variables for n in range(functions)
        ),
    }
    rows = []
    for name, text in styles.items():
        (folder / "checks.txt").write_text(text)
        arguments: list[str | Path] = [folder / "checks.txt", "--input-file", listing]
        ours, theirs = args.bin / "gbe-check", args.llvm / "bin/FileCheck"
        rows.append(
            compare(
                f"{args.megabytes} MB, {name}",
                [ours, *arguments],
                [theirs, *arguments],
                args.repeats,
            )
        )
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("only", nargs="?", choices=("lit", "check"))
    parser.add_argument("--bin", type=Path, default=corpus.ROOT / "target" / "release")
    parser.add_argument("--llvm", type=Path, default=Path("/usr/lib/llvm-15"))
    parser.add_argument("--tests", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count())
    args = parser.parse_args()
    args.bin = args.bin.resolve()
    corpus.require_tools(parser, args.bin)
    if not (args.llvm / "bin/FileCheck").is_file():
        parser.error(f"{args.llvm} has no FileCheck: install llvm-15-tools, or give --llvm")

    rows = [["seconds", "wall: ours", "LLVM", "speed-up", "CPU: ours", "LLVM", "speed-up"]]
    try:
        for name, bench in (("lit", bench_lit), ("check", bench_check)):
            if args.only in (None, name):
                with tempfile.TemporaryDirectory() as folder:
                    rows += bench(args, Path(folder).resolve())
    except corpus.CommandFailed as failure:
        print(failure, file=sys.stderr)
        return 1
    corpus.print_table(rows, left_columns=1)
    return 0


if __name__ == "__main__":
    sys.exit(main())
