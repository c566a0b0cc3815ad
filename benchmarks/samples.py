#!/usr/bin/env python3
"""Holds rankfold's stack samples of LAMMPS against `perf record` on the same run, and measures what they cost.

Build first with `cargo build --release`, and leave the machine idle. It needs Debian's lammps and linux-perf.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from common import LAUNCH_VARIABLES, RELEASE, compile_program

MELT_INPUT = Path("/usr/share/lammps/examples/melt/in.melt")
SOURCES = ("perf", "timer")
MOST_POINTS = 3.0
LEAST_WHOLE = 0.95
MOST_COST = 0.005


def launch(directory: Path, prefix: list[str], options: list[str], program: list[str]) -> tuple[str, dict[str, Any]]:
    """Runs one rank on one core, which rankfold's threads must share. Returns its output and its report."""
    run = tempfile.mkdtemp(dir=directory)
    rankfold = [str(RELEASE / "rankfold"), "run", "--quiet", "--output", run, *options, "--"]
    words = ["mpirun.openmpi", "--bind-to", "core", "-n", "1", *prefix, *rankfold, *program]
    output = subprocess.check_output(words, cwd=directory, env={**os.environ, **LAUNCH_VARIABLES}, timeout=600)
    return output.decode(), json.loads(subprocess.check_output([RELEASE / "rankfold", "report", "--json", run]))


def lammps(directory: Path, steps: int) -> list[str]:
    script = re.sub(r"(?m)^run\s+\d+", f"run {steps}", MELT_INPUT.read_text())
    (directory / "in.melt").write_text(script)
    return ["lmp", "-in", "in.melt", "-log", "none"]


def perf_shares(directory: Path) -> dict[str, float]:
    """Each function's percentage of the main thread's samples, by its name without parameters."""
    words = ["perf", "report", "-iperf.data", "--stdio", "--comm", "lmp", "--percentage=relative", "--sort=symbol"]
    table = subprocess.check_output(words, cwd=directory, text=True, stderr=subprocess.DEVNULL)
    rows = re.findall(r"(?m)^\s*([\d.]+)%\s+\[\.\] (.*?)\s*(?:- +-\s*)?$", table)
    return {name: float(share) for share, name in rows}


def agrees_with_perf(directory: Path, source: str, steps: int) -> bool:
    perf = ["perf", "record", "--quiet", "-operf.data", "--event", "cpu-clock:u", "--freq", "997", "--"]
    _, report = launch(directory, perf, ["--sample-source", source], lammps(directory, steps))
    whole = sum(row["self_seconds"] for row in report["functions"])
    # A template's name begins with its return type.
    ours = {row["function"].removeprefix("void "): 100 * row["self_seconds"] / whole for row in report["functions"]}
    worst = 0.0
    for name, share in list(perf_shares(directory).items())[:5]:
        print(f"  {share:5.1f}% by perf record, {ours.get(name, 0):5.1f}% by rankfold  {name}")
        worst = max(worst, abs(share - ours.get(name, 0)))
    sampling = report["sampling"]
    print(f"  at most {worst:.1f} points apart; {1 - sampling['cut_share']:.1%} of {sampling['samples']} stacks whole")
    return worst <= MOST_POINTS and 1 - sampling["cut_share"] >= LEAST_WHOLE


def costs(directory: Path, rounds: int, steps: int) -> dict[str, float]:
    """A slowdown this small drowns in a shared machine's noise, so it is measured in two parts.

    The time that a spinning rank is kept from its core has the kernel's part too, but walks only short stacks
    with warm caches. So what the walks take beyond that in LAMMPS is added, as rankfold has timed them.
    """
    spin = [compile_program("mpicc.openmpi", "interruptions.c", directory)]
    settings = {"off": ["--sample-rate", "0"]} | {source: ["--sample-source", source] for source in SOURCES}
    lost: dict[str, list[float]] = {name: [] for name in settings}
    walks: dict[str, list[float]] = {name: [] for name in settings}
    for _ in range(rounds):
        for name, options in settings.items():
            output, report = launch(directory, [], options, spin)
            lost[name].append(float(output.split()[-1]))
            walks[name].append(report["cost"]["sampling_seconds"] / report["wall_seconds"])
    shares = {}
    for source in SOURCES:
        _, report = launch(directory, [], settings[source], lammps(directory, steps))
        interruptions = statistics.median(lost[source]) - statistics.median(lost["off"])
        longer = report["cost"]["sampling_seconds"] / report["wall_seconds"] - statistics.median(walks[source])
        shares[source] = interruptions + max(longer, 0)
        print(f"  {source}: {shares[source]:.2%}, of which {interruptions:.2%} in a spinning rank")
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=6000, help="of LAMMPS")
    parser.add_argument("--rounds", type=int, default=5, help="of the spinning rank")
    arguments = parser.parse_args()
    is_met = True
    with tempfile.TemporaryDirectory() as name:
        for source in SOURCES:
            print(f"The five hottest functions, sampled by {source}")
            is_met &= agrees_with_perf(Path(name), source, arguments.steps)
        print("Cost at the default rate")
        is_met &= max(costs(Path(name), arguments.rounds, arguments.steps // 3).values()) <= MOST_COST
    sys.exit(0 if is_met else "a target is missed")


if __name__ == "__main__":
    main()
