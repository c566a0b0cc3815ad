#!/usr/bin/env python3
"""Runs seeded random MPI programs under rankfold, with random settings, and kills some of them.

No job may hang, every run must be readable, and a job that ended normally must have exactly the
counts that its program tallied, but for the calls that a signal handler jumped out of.
A failure keeps its directory and names its seed.
"""

import argparse
import contextlib
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent
PATIENCE_SECONDS = 90
MARK = "SOAK_JOB"
POINT_TO_POINT = ["Send", "Ssend", "Isend", "Recv", "Irecv", "Sendrecv", "Send_init", "Recv_init", "Startall"]
ONE_MACHINE = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "UCX_TLS": "self,sm",
    "HYDRA_IFACE": "lo",
}
SETTINGS = {
    "RANKFOLD_INTERVAL": ["1ms", "3ms", "10ms", "50ms", "200ms", "1s"],
    "RANKFOLD_TRACE": ["representatives", "representatives", "all", "none"],
    "RANKFOLD_CLUSTERS": ["1", "2", "16"],
    "RANKFOLD_MEMORY": ["64K", "1M", "32M"],
    "RANKFOLD_SPILL_LIMIT": ["0", "100K", "1G", "1G"],
    "RANKFOLD_PROGRESS_THREAD": ["no", "no", "yes"],
    "RANKFOLD_NODE_SIZE": ["1", "2", "3", "64"],
    "RANKFOLD_FAN_IN": ["2", "64"],
    "RANKFOLD_SAMPLE_RATE": ["100", "1000"],
    "RANKFOLD_SAMPLE_SOURCE": ["auto", "timer"],
    "RANKFOLD_SMOOTHING": ["1", "1", "4"],
    "RANKFOLD_METRICS": ["", 'n = sum(count("MPI_*")) by node', "slow = sum(compute > mean(compute))"],
}


class Failure(Exception):
    """A job hung, or its run is wrong."""


@dataclass
class Kill:
    number: signal.Signals
    after_seconds: float
    rank: int | None  # None is every process of the job.


@dataclass
class Trial:
    seed: int
    mpi: str
    ranks: int
    settings: dict[str, str]
    kill: Kill | None
    exiting_rank: int | None  # A signal handler calls exit on it.


def draw(seed: int) -> Trial:
    chance = random.Random(seed)
    mpi = chance.choice(["openmpi", "openmpi", "mpich"])
    # MPICH's waiting ranks spin, so more of them than cores would only measure the scheduler.
    ranks = chance.randint(1, 8 if mpi == "openmpi" else 3)
    settings = {name: chance.choice(values) for name, values in SETTINGS.items()}
    number = chance.choice([signal.SIGTERM, signal.SIGINT, signal.SIGKILL, signal.SIGSEGV])
    victim = chance.choice([None, chance.randrange(ranks)]) if number != signal.SIGSEGV else 0
    kill = Kill(number, chance.uniform(0, 0.1), victim)
    fate, exiting = chance.random(), chance.randrange(ranks)
    return Trial(seed, mpi, ranks, settings, kill if fate < 0.25 else None, exiting if fate > 0.9 else None)


def send(directory: Path, number: signal.Signals, rank: int | None) -> None:
    """Launchers put ranks in process groups of their own, so a job is told by a variable that it inherits."""
    of_rank = {f"{name}={rank}".encode() for name in ["OMPI_COMM_WORLD_RANK", "PMI_RANK"]}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            variables = set((process / "environ").read_bytes().split(b"\0"))
            if f"{MARK}={directory}".encode() in variables and (rank is None or variables & of_rank):
                os.kill(int(process.name), number)


def launch(trial: Trial, build: Path, program: Path, directory: Path) -> int:
    preload = f"LD_PRELOAD={build / 'librankfold.so'}"
    command = [f"mpirun.{trial.mpi}", "-n", str(trial.ranks), "env", preload, str(program), str(trial.seed)]
    command += [] if trial.exiting_rank is None else [str(trial.exiting_rank)]
    variables = os.environ | ONE_MACHINE | trial.settings | {MARK: str(directory), "RANKFOLD_OUTPUT": "run"}
    # A killed Open MPI leaves its files behind.
    variables |= {"TMPDIR": str(directory), "OMPI_MCA_btl_vader_backing_directory": str(directory)}
    log = directory / "output"
    deadline = time.monotonic() + PATIENCE_SECONDS
    with log.open("w") as output:
        job = subprocess.Popen(
            command, cwd=directory, env=variables, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        if trial.kill:
            while "started" not in log.read_text() and job.poll() is None and time.monotonic() < deadline:
                time.sleep(0.005)
            time.sleep(trial.kill.after_seconds)
            send(directory, trial.kill.number, trial.kill.rank)
        return job.wait(deadline - time.monotonic())
    except subprocess.TimeoutExpired:
        raise Failure("the job hung") from None
    finally:
        send(directory, signal.SIGKILL, None)
        job.wait()


def read_report(build: Path, run: Path) -> Any:
    result = subprocess.run([build / "rankfold", "report", run, "--json"], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise Failure(f"the run is not readable: {result.stderr.strip()}")
    return json.loads(result.stdout)


def check_counts(trial: Trial, report: Any, directory: Path) -> None:
    tallied: Counter[str] = Counter()
    for rank in range(trial.ranks):
        for line in (directory / f"tally-{rank}").read_text().splitlines():
            name, count = line.split()
            tallied[name] += int(count)
    found = Counter({name: call["count"] for name, call in report["calls"].items()})
    messages = [report["calls"].get(f"MPI_{name}", {}) for name in POINT_TO_POINT]
    found["sent"] = sum(call.get("bytes_sent", 0) for call in messages)
    found["received"] = sum(call.get("bytes_received", 0) for call in messages)
    found["written"] = report["files"].get(str(directory / "soak.dat"), {}).get("bytes_written", 0)
    in_doubt = Counter(dict.fromkeys(["lseek", "MPI_Rsend"], tallied.pop("jumps")))
    wrong = [
        f"{name} is {found[name]}, not {count}"
        for name, count in tallied.items()
        if not count <= found[name] <= count + in_doubt[name]
    ]
    trace = report["trace"]
    unaccounted = trace["events_seen"] - trace["events_kept"] - trace["events_lost"]
    if trial.settings["RANKFOLD_TRACE"] == "all" and unaccounted:
        wrong.append(f"events are neither kept nor lost: {trace}")
    # A small --memory has no room to sample every thread.
    faults = [fault for fault in report["faults"] if "were not sampled, for lack of room" not in fault["text"]]
    if trial.settings["RANKFOLD_SPILL_LIMIT"] == "1G" and (trace["events_lost"] or faults):
        wrong.append(f"{trace['events_lost']} events are lost: {report['faults']}")
    if not report["complete"] or report["damage"]:
        wrong.append(f"the run is not whole: {report['ending']['text']} {report['damage']}")
    if wrong:
        raise Failure("; ".join(wrong))


def check_exit(report: Any, directory: Path) -> None:
    """Other ranks make such sends too, and the launcher may kill them before they are counted."""
    said = re.search(r"exits after (\d+) sends", (directory / "output").read_text())
    found = report["calls"].get("MPI_Rsend", {}).get("count", 0)
    if not said or found < int(said[1]) or "status 3" not in report["ending"]["text"]:
        raise Failure(f"{found} sends are counted, where the rank {said and said[0]}: {report['ending']['text']}")


def attempt(trial: Trial, build: Path, program: Path, directory: Path) -> str:
    status = launch(trial, build, program, directory)
    report = read_report(build, directory / "run")
    if trial.exiting_rank is not None:
        check_exit(report, directory)
        return "exited in a handler"
    # Hydra exits with 0 after some signals, so the tallies say whether the program reached its end.
    if trial.kill and (status != 0 or len(list(directory.glob("tally-*"))) < trial.ranks):
        return "killed and readable"
    if status != 0:
        raise Failure(f"the job failed with status {status}")
    check_counts(trial, report, directory)
    return "exact"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1, help="the first seed (1)")
    parser.add_argument("--count", type=int, default=200, help="how many programs (200)")
    parser.add_argument("--build", type=Path, default=REPOSITORY / "target/release", help="where rankfold was built")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    if not (build / "librankfold.so").exists():
        parser.error(f"{build} has no librankfold.so: run `cargo build --release`")
    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as programs:
        for trial in map(draw, range(arguments.first, arguments.first + arguments.count)):
            program = Path(programs) / trial.mpi
            if not program.exists():
                source = REPOSITORY / "mpi-tests/random_program.c"
                subprocess.run([f"mpicc.{trial.mpi}", "-g", "-w", "-pthread", source, "-o", program], check=True)
            directory = Path(tempfile.mkdtemp(prefix=f"soak-{trial.seed}-")).resolve()
            try:
                outcomes[attempt(trial, build, program, directory)] += 1
                shutil.rmtree(directory)
            except Failure as failure:
                outcomes["failed"] += 1
                print(f"seed {trial.seed}: {failure}\n  {trial}\n  see {directory}", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items())))
    return 1 if outcomes["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
