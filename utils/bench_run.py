#!/usr/bin/env python3
"""Times gbe-run's interpreter and simulator beside Oclgrind, on large launches of corpus kernels.

Each time is the wall time of the whole launch less that of a launch of one work-group on the same
buffers, which takes away start-up, parsing and Oclgrind's compiler. Oclgrind runs `source.cl`
through piglit's cl-program-tester. Before any timing, the simulator and Oclgrind must both pass a
test that expects every byte that the interpreter wrote.
"""

import argparse
import math
import random
import re
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from corpus import ROOT, CommandFailed, require_tools, run

ITEMS = 65536
SIZES = {"char": 1, "short": 2, "int": 4, "float": 4, "long": 8}


@dataclass(frozen=True)
class Case:
    """A launch of ITEMS work-items, whose first `outputs` arguments are written.

    In an argument, `{elements}` is four for each work-item. A kernel that strides over its buffer
    needs that, or one work-group would do all the work.
    """

    name: str
    local_size: tuple[int, int]
    outputs: int
    args: list[str]


def buffer(element: str, length: int, low: int = 0, high: int = 0) -> str:
    """A buffer of numbers from `low` to `high`, which repeat with a period that no size shares."""
    numbers = random.Random(length + high)
    values = " ".join(str(numbers.randint(low, high)) for _ in range(min(length, 61)))
    return f"buffer {element}[{length}] repeat {values}"


def cases() -> list[Case]:
    n = ITEMS
    pixels = buffer("uchar", n, 0, 255)
    return [
        Case(
            "saxpy",
            (64, 1),
            1,
            [
                buffer("float", 4 * n, -9, 9),
                buffer("float", 4 * n, -8, 8),
                "float 2.75",
                "int {elements}",
            ],
        ),
        Case(
            "md5",
            (64, 1),
            1,
            [buffer("uint", 4 * n), buffer("uint", n + 32, 0, 2**32 - 1), buffer("uchar", n, 1, 2)],
        ),
        Case(
            "crc32",
            (64, 1),
            1,
            [buffer("uint", n), buffer("uchar", 256, 0, 255), buffer("ushort", 2 * n, 0, 40)],
        ),
        Case(
            "modexp",
            (64, 1),
            1,
            [
                buffer("uint", n),
                buffer("ulong", n, 1, 2**63),
                buffer("ulong", n, 1, 2**20),
                buffer("uint", n, 2, 2**31),
            ],
        ),
        Case(
            "rng64",
            (64, 1),
            2,
            [buffer("ulong", 3 * n), buffer("int", n), "ulong 12345", f"ulong {2**62}"],
        ),
        Case(
            "prefix-scan",
            (32, 1),
            2,
            [buffer("uint", 2 * n), buffer("uint", n // 32), buffer("uint", 2 * n, 0, 999)],
        ),
        Case("sobel", (8, 8), 2, [buffer("uchar", n), buffer("char", n), pixels, "int 90"]),
        Case("median", (8, 8), 1, [buffer("uchar", n), pixels]),
        Case("dct8x8", (8, 8), 1, [buffer("short", n), pixels, buffer("uchar", 64, 2, 60)]),
        Case(
            "transpose",
            (8, 4),
            1,
            [buffer("int", 2 * n), buffer("int", 2 * n, 0, 9999), "int 256", "int 512"],
        ),
    ]


def launch(case: Case, *, whole: bool, outputs: list[str]) -> str:
    x, y = case.local_size
    side = math.isqrt(ITEMS)
    size = (x, y) if not whole else (ITEMS, 1) if y == 1 else (side, side)
    args = (arg.format(elements=4 * size[0] * size[1]) for arg in case.args)
    lines = [
        "[test]",
        f"kernel_name: app_{case.name.replace('-', '_')}",
        f"dimensions: {1 if y == 1 else 2}",
        f"global_size: {size[0]} {size[1]} 0",
        f"local_size: {x} {y} 0",
        *(f"arg_in: {index} {arg}" for index, arg in enumerate(args)),
        *(f"arg_out: {index} {arg}" for index, arg in enumerate(outputs)),
    ]
    return "\n".join(lines) + "\n"


def byte_size(arg: str) -> int:
    match = re.match(r"buffer u?([a-z]+)\[(\d+)\]", arg)
    assert match, arg
    return SIZES[match[1]] * int(match[2])


class Bench:
    """Runs one case on each tool."""

    def __init__(self, options: argparse.Namespace, case: Case, folder: Path) -> None:
        self.options = options
        self.case = case
        self.kernel: Path = options.corpus / f"app-{case.name}"
        self.test = folder / "launch.cl"
        self.binary = folder / "kernel.bin"
        compiler = options.bin / "gbe-opt"
        run([compiler, self.kernel / "kernel.gir", "-target=skl", "-emit=bin", "-o", self.binary])

    def commands(self, text: str) -> list[list[str | Path]]:
        """Writes a test. Returns the commands for Oclgrind, the interpreter and the simulator."""
        source = re.sub(r"(?s)/\*!.*?!\*/", "", (self.kernel / "source.cl").read_text())
        self.test.write_text(f"/*!\n[config]\nname: bench\n\n{text}!*/\n{source}")
        ours = [self.options.bin / "gbe-run", f"-tests={self.test}"]
        return [
            ["oclgrind", self.options.tester, self.test],
            [*ours, self.kernel / "kernel.gir"],
            [*ours, self.binary],
        ]

    def check_outputs(self) -> None:
        written = self.case.args[: self.case.outputs]
        types = [f"buffer ulong[{byte_size(arg) // 8}]" for arg in written]
        printed = run(self.commands(launch(self.case, whole=True, outputs=types))[1]).decode()
        expected = re.findall(r"^arg_out: \d+ (.*)", printed.replace("\\\n", ""), re.MULTILINE)
        assert len(expected) == len(written)
        oclgrind, _, simulator = self.commands(launch(self.case, whole=True, outputs=expected))
        run(simulator)
        if b'"result": "pass"' not in run(oclgrind):
            raise CommandFailed(f"Oclgrind did not pass {self.case.name}")

    def seconds(self, *, whole: bool) -> list[float]:
        anything = (
            f"buffer uint[{byte_size(self.case.args[0]) // 4}] repeat 0 tolerance {2**32 - 1}"
        )
        commands = self.commands(launch(self.case, whole=whole, outputs=[anything]))
        return [min(timed(command) for _ in range(self.options.runs)) for command in commands]


def timed(command: list[str | Path]) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the cases to run, such as md5 (default: all)")
    parser.add_argument(
        "--bin", type=Path, default=ROOT / "target/release", help="the folder of our tools"
    )
    parser.add_argument("--corpus", type=Path, default=ROOT.parent / "shared/corpus")
    parser.add_argument(
        "--tester", default="/usr/lib/x86_64-linux-gnu/piglit/bin/cl-program-tester"
    )
    parser.add_argument("--runs", type=int, default=3, help="each time is the least of this many")
    options = parser.parse_args()
    require_tools(parser, options.bin)

    print(f"{'ms':12} {'Oclgrind':>9} {'interpreter':>18} {'simulator':>18}")
    ratios: list[tuple[float, float]] = []
    for case in cases():
        if options.names and case.name not in options.names:
            continue
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(options, case, Path(folder))
            bench.check_outputs()
            pairs = zip(bench.seconds(whole=True), bench.seconds(whole=False), strict=True)
        theirs, interpreter, simulator = (1000 * (whole - one) for whole, one in pairs)
        if min(theirs, interpreter, simulator) <= 0:
            raise CommandFailed(f"{case.name}: one work-group took as long as the whole launch")
        ratios.append((theirs / interpreter, theirs / simulator))
        cells = f"{interpreter:10.1f} {ratios[-1][0]:6.1f}x {simulator:10.1f} {ratios[-1][1]:6.1f}x"
        print(f"{case.name:12} {theirs:9.0f} {cells}", flush=True)
    means = [statistics.geometric_mean(column) for column in zip(*ratios, strict=True)]
    print(f"{'geometric mean':22} {means[0]:17.1f}x {means[1]:17.1f}x")


if __name__ == "__main__":
    try:
        main()
    except CommandFailed as failure:
        sys.exit(f"error: {failure}")
