#!/usr/bin/env python3
"""Holds the waiting that a job estimates against the exact replay of the same run, and times both.

Build first with `cargo build --release`, and leave the machine idle. It needs Debian's lammps, gromacs, hpcc and
linux-perf.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from common import BALANCE_INPUT, HERE, LAUNCH_VARIABLES, RELEASE, compile_program

PROGRAMS = HERE.parent / "mpi-tests"
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")
PATTERNS = {"chain 150": 2, "halo 100": 2, "turns 250": 2, "meeting 250": 2, "ring 100 sleep": 5, "farm 200 sleep": 3}
PATTERNS |= {"starved 200": 3, "chatter 1500000": 2}
MOST_SHARE_OF_WAITING = 0.1
MOST_SHARE_OF_WALL = 0.01
# A rank stands out if it causes this many times as much waiting as the next.
STANDS_OUT = 1.5
LEAST_EVENTS_A_SECOND = 5e6
MOST_NANOS_A_CALL = 2.0
SAMPLES_A_SECOND = 10_000


def quietly(directory: Path, *words: str | Path) -> bytes:
    variables = {**os.environ, **LAUNCH_VARIABLES}
    return subprocess.check_output(words, cwd=directory, env=variables, stderr=subprocess.DEVNULL, timeout=600)


def prepare(directory: Path) -> dict[str, tuple[int, list[str]]]:
    """Each case's ranks and command."""
    quietly(directory, "mpicc.openmpi", "-O2", "-g", "-I", PROGRAMS, "-o", "patterns", PROGRAMS / "waits/patterns.c")
    water = ["-f", str(PROGRAMS / "applications/water.mdp"), "-p", str(PROGRAMS / "applications/water.top")]
    quietly(directory, "gmx", "grompp", "-c", "/usr/share/gromacs/top/spc216.gro", "-maxwarn", "2", *water)
    (directory / "in.balance").write_text(BALANCE_INPUT.read_text().replace("10000", "100000"))
    one_row = HPCC_INPUT.read_text().replace("2            Ps", "1 Ps")
    (directory / "hpccinf.txt").write_text(one_row.replace("1000         Ns", "1500 Ns"))
    return {name: (ranks, ["./patterns", *name.split()]) for name, ranks in PATTERNS.items()} | {
        "LAMMPS": (2, ["lmp", "-in", "in.balance", "-log", "none"]),
        "GROMACS": (2, ["gmx_mpi", "mdrun", "-ntomp", "1", "-pin", "off", "-nsteps", "6000", "-s", "topol.tpr"]),
        "HPCC": (2, ["hpcc"]),
    }


def record(directory: Path, ranks: int, command: list[str]) -> tuple[dict[str, Any], float]:
    """The run's report, and the seconds that making it took."""
    shutil.rmtree(directory / "run", ignore_errors=True)
    launcher = ["mpirun.openmpi", "--oversubscribe", "-n", str(ranks)]
    quietly(directory, RELEASE / "rankfold", "run", "--quiet", "--trace", "all", "-o", "run", *launcher, *command)
    began = time.monotonic()
    report = quietly(directory, RELEASE / "rankfold", "report", "--json", "run")
    return json.loads(report), time.monotonic() - began


def agrees(name: str, report: dict[str, Any]) -> bool:
    waits, wall = report["waits"], report["wall_seconds"] * report["ranks"]
    exact, estimate = waits["waiting_seconds"], waits["estimate"]
    error = estimate["waiting_seconds"] - exact
    caused = sorted(((rank["caused_waiting_seconds"], rank["rank"]) for rank in report["per_rank"]), reverse=True)
    stands_out = caused[0][0] >= max(STANDS_OUT * caused[1][0], MOST_SHARE_OF_WALL * wall)
    is_same_cause = not stands_out or caused[0][1] == estimate["most_causing_rank"]
    cause = f"rank {caused[0][1]}, estimated {estimate['most_causing_rank']}" if stands_out else "none stands out"
    print(f"{name:16} {exact / wall:7.1%} {error / exact:+10.1%} {error / wall:+8.2%}  {cause}")
    is_near = abs(error) <= max(MOST_SHARE_OF_WAITING * exact, MOST_SHARE_OF_WALL * wall)
    return waits["method"] == "exact" and is_near and is_same_cause


def is_cheap(directory: Path, case: str) -> bool:
    """A nanosecond is lost in the noise of wall times, so it is taken from the samples in the analysis's own code."""
    shutil.rmtree(directory / "run", ignore_errors=True)
    perf = ["perf", "record", "--quiet", "-o", "perf.data", "--event", "cpu-clock:u", "--freq", str(SAMPLES_A_SECOND)]
    program = compile_program("mpicc.openmpi", "calls.c", directory)
    quietly(directory, *perf, "env", f"LD_PRELOAD={RELEASE}/librankfold.so", "RANKFOLD_OUTPUT=run", program, case, "60")
    table = quietly(directory, "perf", "report", "-i", "perf.data", "--stdio", "-n", "--sort", "symbol").decode()
    samples = sum(map(int, re.findall(r"(?m)^\s*[\d.]+%\s+(\d+)\s.*waits", table)))
    calls: int = json.loads(quietly(directory, RELEASE / "rankfold", "report", "--json", "run"))["trace"]["events_seen"]
    nanos = samples / SAMPLES_A_SECOND * 1e9 / calls
    print(f"{case:16} {nanos:.1f} ns a call")
    return 0 < nanos <= MOST_NANOS_A_CALL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="such as LAMMPS, chain or cost; all by default")
    wanted = parser.parse_args().cases
    is_met = True
    print(f"{'':16} waiting  off by, of it  of wall  causes most")
    with tempfile.TemporaryDirectory() as directory:
        for name, (ranks, command) in prepare(Path(directory)).items():
            if wanted and name.split()[0] not in wanted:
                continue
            report, seconds = record(Path(directory), ranks, command)
            is_met &= agrees(name, report)
            if name == "LAMMPS":
                rate = report["trace"]["events_kept"] / seconds
                print(f"  the whole report, with its replay, read {rate / 1e6:.1f} million events a second")
                is_met &= rate >= LEAST_EVENTS_A_SECOND
        for case in ("tags", "allreduce", "exchange", "new-tags") if not wanted or "cost" in wanted else ():
            is_met &= is_cheap(Path(directory), case)
    sys.exit(0 if is_met else "a target is missed")


if __name__ == "__main__":
    main()
