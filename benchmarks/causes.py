#!/usr/bin/env python3
"""Plants each cause of slowness, and compares rankfold's cause and saving with the truth.

The true saving is the wall time less that of the same job with the cure applied. Build first with
`cargo build --release`, and leave the machine idle.
"""

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common import HERE, LAUNCH_VARIABLES, RELEASE

ROOT = HERE.parent
RANKFOLD = RELEASE / "rankfold"
STEPS = 60
STRENGTHS = (0.4, 0.7, 1.0, 1.5, 2.0)
LEAST_RIGHT = 0.95
MOST_ERROR = 0.25
MOST_COST = 0.0005


@dataclass(frozen=True)
class Plant:
    mode: str
    # A cause, or a kind of finding that has none.
    answer: str
    strengths: tuple[float, ...] = STRENGTHS


PLANTS = [
    Plant("more", "work"),
    Plant("sleep", "blocked"),
    Plant("pipe", "blocked"),
    Plant("faults", "paging"),
    # A neighbour cannot take more than its whole time.
    Plant("neighbour", "contention", (0.4, 0.6, 0.8, 1.0)),
    Plant("shared", "oversubscribed", (0.0,)),
]


class Bench:
    def __init__(self, directory: Path, mpis: list[str]) -> None:
        self.directory, self.mpis, self.runs = directory, mpis, 0
        self.cured: dict[tuple[str, float], float] = {}
        for mpi in mpis:
            source = ROOT / "mpi-tests" / "findings" / "causes.c"
            flags = ["-O2", "-g", "-Wall", "-Werror", "-pthread", f"-I{ROOT / 'mpi-tests'}"]
            subprocess.run([f"mpicc.{mpi}", *flags, source, "-o", directory / mpi], check=True)

    def launch(self, mpi: str, prefix: list[str], *arguments: object) -> float:
        """Returns the job's wall time, as it measured it."""
        command = [*prefix, f"mpirun.{mpi}", "-n", "2", str(self.directory / mpi), *map(str, arguments)]
        variables = {**os.environ, **LAUNCH_VARIABLES}
        output = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120, check=True).stdout
        return max(map(float, re.findall(r"^wall\d+ (\S+)", output, re.MULTILINE)))

    def profile(self, mpi: str, *arguments: object) -> tuple[float, dict[str, Any]]:
        self.runs += 1
        run = str(self.directory / f"run-{self.runs}")
        wall = self.launch(mpi, [str(RANKFOLD), "run", "-o", run], *arguments)
        return wall, json.loads(subprocess.check_output([RANKFOLD, "report", run, "--json"], timeout=120))

    def cured_wall(self, mpi: str, plant: Plant, strength: float) -> float:
        """More work is cured by giving each rank half of it, and all else by removing it."""
        share = strength / 2 if plant.mode == "more" else 0.0
        if (mpi, share) not in self.cured:
            self.cured[mpi, share] = self.launch(mpi, [], "even", 0, share, STEPS)
        return self.cured[mpi, share]

    def trial(self, plant: Plant, mpi: str, rank: int, strength: float) -> tuple[bool, float]:
        """Whether the first finding is right, and its saving over the measured one."""
        wall, report = self.profile(mpi, plant.mode, rank, strength, STEPS)
        first = (report["findings"] or [{}])[0]
        ranks = "0-1" if plant.mode == "shared" else str(rank)
        is_right = (first.get("cause") or first.get("kind"), first.get("ranks")) == (plant.answer, ranks)
        if not is_right:
            print(f"  wrong: {plant.mode} {strength} on rank {rank}, {mpi}: {first.get('text')}", file=sys.stderr)
        return is_right, first.get("recoverable_seconds", 0.0) / (wall - self.cured_wall(mpi, plant, strength))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20, help="for each cause")
    parser.add_argument("--mpi", nargs="+", default=["openmpi", "mpich"], help="as in mpirun.openmpi")
    options = parser.parse_args()
    has_met_all = True
    with tempfile.TemporaryDirectory() as directory:
        bench = Bench(Path(directory), options.mpi)
        print("| planted | answer | right | stated / measured saving: median (least to most) |\n|---|---|---|---|")
        for plant in PLANTS:
            cases = itertools.cycle(itertools.product(plant.strengths, (0, 1), options.mpi))
            trials = [bench.trial(plant, mpi, rank, it) for it, rank, mpi in itertools.islice(cases, options.runs)]
            savings = sorted(saving for is_right, saving in trials if is_right) or [0.0]
            right = sum(is_right for is_right, _ in trials)
            has_met_all &= right >= LEAST_RIGHT * options.runs and max(1 - savings[0], savings[-1] - 1) <= MOST_ERROR
            spread = f"{statistics.median(savings):.2f} ({savings[0]:.2f} to {savings[-1]:.2f})"
            print(f"| `{plant.mode}` | `{plant.answer}` | {right} of {options.runs} | {spread} |", flush=True)
        wall, report = bench.profile(options.mpi[0], "none", 0, 0, 1500)
        cost = report["cost"]["reading_seconds"] / wall
        print(f"\nA healthy run of {wall:.0f} s has {len(report['findings'])} findings; the readings took {cost:.3%}.")
        has_met_all &= cost <= MOST_COST and not report["findings"]
    print("All targets are met." if has_met_all else "A target is missed.")
    return 0 if has_met_all else 1


if __name__ == "__main__":
    sys.exit(main())
