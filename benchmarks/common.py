"""What the benchmarks share: where things are, and how their programs are built and launched."""

import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
RELEASE = HERE.parent / "target" / "release"
BALANCE_INPUT = Path("/usr/share/lammps/examples/balance/in.balance")
LAUNCH_VARIABLES = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMP_NUM_THREADS": "1",
}


def compile_program(compiler: str, source: str, into: Path, *flags: str) -> str:
    program = into / source.replace(".", "_")
    subprocess.run([compiler, "-O2", "-Wall", "-Werror", "-pthread", *flags, HERE / source, "-o", program], check=True)
    return str(program)
