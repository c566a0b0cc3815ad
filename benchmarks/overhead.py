#!/usr/bin/env python3
"""Measures what rankfold and its peers add to a job, all interleaved in one run, with Open MPI.

Build first with `cargo build --release`. EZTrace is measured if it is installed.
"""

import argparse
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from common import BALANCE_INPUT, LAUNCH_VARIABLES, RELEASE, compile_program

CALL_CASES = {
    "tags": "MPI_Send to MPI_PROC_NULL, 1,024 tags",
    "allreduce": "MPI_Allreduce on one rank",
    "exchange": "Irecv + Isend + Waitall, each",
    "fortran": "the same from Fortran",
    "new-tags": "the same, every tag new",
    "iprobe": "unsuccessful MPI_Iprobe",
    "test": "unsuccessful MPI_Test",
    "pwrite": "pwrite",
    "one-thread": "MPI_Send, THREAD_MULTIPLE",
    "two-threads": "the same on two threads at once",
}
REQUEST_CASES = {
    "waitall": "MPI_Waitall on 52 requests, for each",
    "testall": "unsuccessful MPI_Testall on 1,000",
    "testany": "unsuccessful MPI_Testany on 1,000",
    "testsome": "unsuccessful MPI_Testsome on 1,000",
    "copy": "memcpy of 1,000 handles, for comparison",
}
PARTS = ["calls", "requests", "files", "lammps", "ends"]


@dataclass(frozen=True)
class Tool:
    """A way to start a rank: the words before the program."""

    name: str
    prefix: tuple[str, ...] = ()
    # The rounds within a job. Slow tools get fewer, or their traces would fill the disk.
    batches: int = 5


@dataclass
class Outcome:
    output: str
    report: dict[str, Any] = field(default_factory=dict)

    def number(self, pattern: str = r"result ([\d.]+)") -> float:
        found = re.search(pattern, self.output)
        if not found:
            sys.exit(f"the job printed no result:\n{self.output}")
        return float(found[1])


BARE = Tool("bare", batches=40)


def rankfold_tool(library: Path, trace: str) -> Tool:
    variables = (f"LD_PRELOAD={library}", "RANKFOLD_OUTPUT=run", f"RANKFOLD_TRACE={trace}")
    return Tool("rankfold" if trace == "all" else "rankfold at its defaults", ("env", *variables), batches=40)


def launch(tool: Tool, ranks: int, command: list[str], bound_to: str = "") -> Outcome:
    binding = ["--bind-to", bound_to] if bound_to else []
    words = ["mpirun.openmpi", "--oversubscribe", *binding, "-n", str(ranks), *tool.prefix, *command]
    with tempfile.TemporaryDirectory() as directory:
        variables = {**os.environ, **LAUNCH_VARIABLES}
        job = subprocess.run(words, cwd=directory, env=variables, capture_output=True, text=True, timeout=600)
        if job.returncode != 0:
            sys.exit(f"{' '.join(words)} failed:\n{job.stdout}{job.stderr}")
        # On a shared stream, the ranks' lines would mix.
        output = job.stdout + job.stderr + "".join(file.read_text() for file in Path(directory).glob("peaks"))
        if not tool.name.startswith("rankfold"):
            return Outcome(output)
        report = json.loads(subprocess.check_output([RELEASE / "rankfold", "report", "--json", f"{directory}/run"]))
        if report["trace"]["events_lost"] or not report["complete"]:
            sys.exit(f"{' '.join(words)} lost events, so its time would flatter rankfold")
        return Outcome(output, report)


def spread(values: list[float], digits: int = 1) -> str:
    """The median, with the lower and upper quartile."""
    low, middle, high = statistics.quantiles(values, n=4, method="inclusive")
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def best(values: list[float]) -> float:
    """The lowest decile: what is left when a shared machine's other work stays away."""
    return statistics.quantiles(values, n=10, method="inclusive")[0]


def print_table(title: str, rows: list[list[str]]) -> None:
    print(f"\n{title}\n")
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print(f"| {' | '.join(row)} |", flush=True)


def measure_calls(tools: list[Tool], cases: list[str], rounds: int, scratch: Path) -> None:
    in_c = compile_program("mpicc.openmpi", "calls.c", scratch)
    in_fortran = compile_program("mpif90.openmpi", "calls.f90", scratch)
    added: dict[tuple[str, str], list[float]] = defaultdict(list)
    background: dict[str, list[float]] = defaultdict(list)
    clock: list[float] = []
    # For the null send: the share of the wrapped calls' time that rankfold states, over the share that is measured.
    stated_over_measured: list[float] = []

    def run(tool: Tool, case: str) -> None:
        batches = 5 if case == "pwrite" else tool.batches
        # Fortran times its turns by the wall clock, so its background thread must have the other core.
        bound_to = "none" if case in ("fortran", "one-thread", "two-threads") else "core"
        outcome = launch(tool, 1, [in_fortran if case == "fortran" else in_c, case, str(batches)], bound_to)
        calls = outcome.report["trace"]["events_seen"] if outcome.report else 1
        if case == "fortran":
            in_background = outcome.report["cost"]["background_seconds"] * 1e9 / calls if outcome.report else 0
        else:
            in_background = outcome.number(r"background (-?[\d.]+)")
        lines = [list(map(float, line.split())) for line in re.findall(r"^round (.*)", outcome.output, re.MULTILINE)]
        # Two threads fill both cores, so their times hold the background's already.
        totals = [more + (0 if case == "two-threads" else in_background) for _, more, *_ in lines]
        added[case, tool.name] += totals
        clock.extend(pair for line in lines for pair in line[2:])
        if outcome.report:
            background[case].append(in_background)
        if outcome.report and case == "tags":
            stated = outcome.report["cost"]["share_with_background"] * outcome.report["wall_seconds"] * 1e9 / calls
            stated_over_measured.append(stated / statistics.mean(totals))

    for _ in range(rounds):
        for case in cases:
            # The peers are MPI tools, and not all of them may be called by several threads.
            for tool in tools[:1] if case in ("pwrite", "one-thread", "two-threads") else tools:
                run(tool, case)

    rows = [["call", "rankfold", "in clock pairs", "in its best tenth", "of that in the background"]]
    rows[0] += [heading for tool in tools[1:] for heading in (tool.name, "times rankfold")]
    pair = statistics.median(clock)
    for case in cases:
        own = added[case, "rankfold"]
        row = [CALL_CASES[case], spread(own), f"{statistics.median(own) / pair:.2f}", f"{best(own) / pair:.2f}"]
        row.append(f"{statistics.median(background[case]):.1f}")
        for tool in tools[1:]:
            theirs = added[case, tool.name]
            ratio = statistics.median(theirs or [0]) / statistics.median(own)
            row += [spread(theirs, 0), f"{ratio:.1f}"] if theirs else ["", ""]
        rows.append(row)
    print_table(f"Nanoseconds added to a call, background included. A pair of clock reads adds {spread(clock)}.", rows)
    if stated_over_measured:
        print(f"\nFor the null send, the summary states {spread(stated_over_measured, 2)} of the measured cost.")


def measure_requests(tool: Tool, rounds: int, scratch: Path) -> None:
    program = compile_program("mpicc.openmpi", "requests.c", scratch)
    outcomes = [launch(tool, 1, [program], "core") for _ in range(rounds)]
    rows = [["call", "added"]]
    for name, title in REQUEST_CASES.items():
        rows.append([title, spread([outcome.number(rf"{name} (-?[\d.]+)") for outcome in outcomes])])
    print_table("Nanoseconds added on the rank's own thread, in the best turn of each job.", rows)


def measure_files(rounds: int, scratch: Path) -> None:
    program = compile_program("mpicc.openmpi", "small_files.c", scratch)
    job = ["mpirun.openmpi", "-n", "2", program, "100000"]

    def seconds(words: list[str]) -> float:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
            variables, began = {**os.environ, **LAUNCH_VARIABLES}, time.monotonic()
            subprocess.run(words, cwd=directory, env=variables, capture_output=True, timeout=600, check=True)
            return time.monotonic() - began

    pairs = [(seconds(job), seconds([str(RELEASE / "rankfold"), "run", *job])) for _ in range(rounds)]
    columns = ([bare for bare, _ in pairs], [mine for _, mine in pairs], [mine / bare for bare, mine in pairs])
    rows = [["bare", "rankfold run", "times bare, round by round"], [spread(column, 2) for column in columns]]
    print_table("Seconds for a whole job in which each of 2 ranks writes and removes 100,000 files on tmpfs.", rows)


def measure_lammps(tools: list[Tool], rounds: int, scratch: Path) -> None:
    floor = compile_program("mpicc.openmpi", "clock_only.c", scratch, "-shared", "-fPIC")
    tools = [BARE, Tool("clock reads alone", ("env", f"LD_PRELOAD={floor}")), *tools]
    command = ["/usr/bin/time", "-aopeaks", "-fpeak %M", "lmp", "-in", str(BALANCE_INPUT), "-log", "none"]
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    for _ in range(rounds):
        # In a new order each time, since a job may leave the machine slower for the next.
        for tool in random.sample(tools, len(tools)):
            # The tool goes between `time` and the program, so that only the rank is measured.
            outcomes[tool.name].append(launch(Tool(tool.name, (*command[:3], *tool.prefix)), 2, command[3:]))

    def loop_times(name: str) -> list[float]:
        return [outcome.number(r"Loop time of ([\d.]+)") for outcome in outcomes[name]]

    def peak_mib(name: str) -> float:
        peaks = [max(map(int, re.findall(r"peak (\d+)", outcome.output))) for outcome in outcomes[name]]
        return statistics.median(peaks) / 1024

    rows = [["tool", "loop seconds", "times bare, round by round", "best tenth over bare's", "MiB added", "stated %"]]
    for name in (tool.name for tool in tools):
        ratios = [mine / bare for mine, bare in zip(loop_times(name), loop_times("bare"))]
        row = [name, spread(loop_times(name), 3), spread(ratios, 3)]
        row.append(f"{best(loop_times(name)) / best(loop_times('bare')):.3f}")
        stated = [100 * each.report["cost"]["share_with_background"] for each in outcomes[name] if each.report]
        rows.append([*row, f"{peak_mib(name) - peak_mib('bare'):.1f}", spread(stated) if stated else ""])
    trace = outcomes["rankfold"][0].report["trace"]
    size = f"{trace['events_kept']:,} events in {trace['bytes'] / trace['events_kept']:.2f} bytes each"
    print_table(f"LAMMPS in.balance on 2 ranks. rankfold's whole trace has {size}.", rows)


def measure_ends(tool: Tool, sizes: list[int], rounds: int, scratch: Path) -> None:
    program = compile_program("mpicc.openmpi", "ends.c", scratch)
    rows = [["ranks", "bare", "with rankfold", "added, round by round"]]
    for ranks in sizes:
        repeats = range(rounds * 3 if ranks <= 8 else 2)
        pairs = [[launch(each, ranks, [program]).number() for each in (BARE, tool)] for _ in repeats]
        columns = ([bare for bare, _ in pairs], [mine for _, mine in pairs], [mine - bare for bare, mine in pairs])
        rows.append([str(ranks), *map(spread, columns)])
    print_table("Milliseconds in MPI_Init and MPI_Finalize on rank 0, the summary included.", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--rounds", type=int, default=7, help="how often each job is run; at least 2")
    parser.add_argument("--cases", nargs="+", choices=CALL_CASES, default=list(CALL_CASES))
    parser.add_argument("--ranks", nargs="+", type=int, default=[2, 8, 32], help="the sizes for `ends`")
    parser.add_argument("--library", type=Path, default=RELEASE / "librankfold.so")
    parser.add_argument("--peer", type=Path, action="append", default=[], help="another tool's library to preload")
    parser.add_argument("--no-eztrace", action="store_true")
    options = parser.parse_args()

    library = options.library.resolve()
    tools, at_defaults = [rankfold_tool(library, "all")], rankfold_tool(library, "representatives")
    if shutil.which("eztrace") and not options.no_eztrace:
        tools.append(Tool("EZTrace", ("eztrace", "-t", "openmpi")))
    tools += [Tool(peer.stem, ("env", f"LD_PRELOAD={peer.resolve()}")) for peer in options.peer]

    print(f"Medians, with the quartiles in brackets, of {options.rounds} rounds.")
    with tempfile.TemporaryDirectory() as scratch:
        if "calls" in options.parts:
            measure_calls(tools, options.cases, options.rounds, Path(scratch))
        if "requests" in options.parts:
            measure_requests(tools[0], options.rounds, Path(scratch))
        if "files" in options.parts:
            measure_files(options.rounds, Path(scratch))
        if "lammps" in options.parts:
            # A loop is short, so it needs more rounds.
            measure_lammps([at_defaults, *tools], 4 * options.rounds, Path(scratch))
        if "ends" in options.parts:
            measure_ends(at_defaults, options.ranks, options.rounds, Path(scratch))


if __name__ == "__main__":
    main()
