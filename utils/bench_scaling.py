#!/usr/bin/env python3
"""Shows how -O2's time and memory grow from a kernel to one ten times as long.

examples:
  utils/bench_scaling.py
  utils/bench_scaling.py loops --callgrind --keep /tmp/kernels
"""

import argparse
import resource
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import corpus

MOST_GROWTH = 13
REPEATS = 3
OPERATIONS = ("ADD", "XOR", "MUL", "SUB")

Shape = Callable[[int], Iterator[str]]


def mix(step: int, values: int) -> str:
    """An instruction that depends on earlier ones, and repeats none."""
    into, other = step % values, (step * 7 + 3) % values
    other = (into + 1) % values if other == into else other
    return f"{OPERATIONS[step // 3 % 4]}.uint32 %v{into} %v{into} %v{other}"


def kernel(values: int, body: Iterator[str]) -> Iterator[str]:
    """Loads `values` registers, runs `body` on them, and stores them."""
    yield from (".decl_function scaling", "decl_input.global %out", "LOADI.uint32 %two 2")
    yield from ("SHL.uint32 %at %local_id_0 %two", "LOADI.uint32 %row 4096")
    for value in range(values):
        yield from (f"LOAD.uint32.global {{%v{value}}} %at", "ADD.uint32 %at %at %row")
    yield from body
    for value in range(values):
        yield from ("SUB.uint32 %at %at %row", f"STORE.uint32.global %at {{%v{value}}}")
    yield from ("RET", ".end_function")


def straight(length: int) -> Iterator[str]:
    return kernel(16, (mix(step, 16) for step in range(length)))


def spilling(length: int) -> Iterator[str]:
    return kernel(250, (mix(step, 250) for step in range(length - 1000)))


def blocks(length: int) -> Iterator[str]:
    def body() -> Iterator[str]:
        for block in range(length // 6):
            yield f"LT.uint32 %p{block} %v{block % 16} %v{(block + 5) % 16}"
            yield from (f"BRA<%p{block}> -> $skip{block}", f"LABEL $then{block}")
            yield from (mix(2 * block, 16), mix(2 * block + 1, 16), f"LABEL $skip{block}")

    return kernel(16, body())


def loops(length: int) -> Iterator[str]:
    """One nest, as deep as the length allows."""

    def body() -> Iterator[str]:
        depth = length // 6
        for level in range(depth):
            yield from (f"LABEL $head{level}", mix(level, 16))
        for level in reversed(range(depth)):
            yield mix(depth + level, 16)
            yield f"LT.uint32 %p{level} %v{level % 16} %v{(level + 5) % 16}"
            yield from (f"BRA<%p{level}> -> $head{level}", f"LABEL $after{level}")

    return kernel(16, body())


SHAPES: dict[str, Shape] = {shape.__name__: shape for shape in (straight, blocks, loops, spilling)}


@dataclass(frozen=True)
class Cost:
    work: float
    megabytes: float


def measure(command: corpus.Command, callgrind: bool) -> Cost:
    """Peak memory, with the least CPU time of a few runs or else a count of instructions."""
    runs = [cost_of_one_run(command) for _ in range(1 if callgrind else REPEATS)]
    work = corpus.cpu_instructions(command) / 1e6 if callgrind else min(run.work for run in runs)
    return Cost(work, runs[0].megabytes)


def cost_of_one_run(command: corpus.Command) -> Cost:
    # A child of this process would start with its peak memory, so a small one measures.
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["time", "-f", "%M", "-o", report.name, *command]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        corpus.run(timed)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return Cost(seconds * 1000, int(report.read()) / 1024)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--bin", type=Path, default=corpus.ROOT / "target" / "release")
    parser.add_argument("--target", action="append", choices=corpus.TARGETS)
    parser.add_argument("--length", type=int, default=10_000, help="of the shorter kernel")
    parser.add_argument("--callgrind", action="store_true", help="count instructions, not time")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="leave the kernels there")
    args = parser.parse_args()
    corpus.require_tools(parser, args.bin)
    if unknown := set(args.shapes) - set(SHAPES):
        parser.error(f"no such shape: {', '.join(unknown)}")
    work = "million instructions" if args.callgrind else "CPU ms"
    rows = [["shape", "target", work, "growth", "MB", "growth"]]
    is_linear = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name in args.shapes or SHAPES:
            files = {n: folder / f"{name}-{n}.gir" for n in (args.length, 10 * args.length)}
            for length, file in files.items():
                file.write_text("\n".join(SHAPES[name](length)) + "\n")
            for target in args.target or ("ivb", "skl"):
                command = [args.bin / "gbe-opt", "-O2", f"-target={target}", "-emit=bin"]
                small, large = (measure([*command, f], args.callgrind) for f in files.values())
                rows.append([name, target])
                for before, after in (small.work, large.work), (small.megabytes, large.megabytes):
                    rows[-1] += [f"{before:.0f} -> {after:.0f}", f"{after / before:.1f}"]
                    is_linear &= after / before <= MOST_GROWTH
    corpus.print_table(rows, left_columns=2)
    return 0 if is_linear else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except corpus.CommandFailed as failure:
        sys.exit(str(failure))
