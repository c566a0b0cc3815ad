"""Writes files as Python programs do, on one rank, with a child process started in between."""

import shutil
import subprocess

import numpy
from mpi4py import MPI

array = numpy.arange(50_000, dtype="f8") + MPI.COMM_WORLD.rank

with open("arrays", "wb") as arrays, open("text", "w", encoding="ascii") as text:
    for _ in range(5):
        array.tofile(arrays)
        subprocess.run(["true"], stdout=arrays, check=True)
        print("a line", file=text, flush=True)

numpy.save("saved.npy", array)
assert numpy.fromfile("arrays").size == 5 * array.size
shutil.copyfile("text", "copy")
