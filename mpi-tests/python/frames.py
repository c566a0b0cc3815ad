"""Calls MPI through ctypes, so that it runs on any Python, and prints where the interpreter says that each call is."""

import ctypes
import sys
import time

helper = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
helper.world.restype = ctypes.c_void_p
mpi, world = ctypes.CDLL(None), ctypes.c_void_p(helper.world())


def here():
    frame = sys._getframe(1)
    print("site", "%s:%d %s" % (frame.f_code.co_filename.split("/")[-1], frame.f_lineno, frame.f_code.co_name))
    return world


def generate():
    for _ in range(2):
        yield mpi.MPI_Barrier(here())


def größe_π():
    try:
        raise ValueError
    except ValueError:
        mpi.MPI_Barrier(here())


class Solver:
    def __init__(self):
        mpi.MPI_Barrier(here())
        helper.native_kernel()


def innermost():
    end = time.thread_time() + 0.2
    while time.thread_time() < end:
        for _ in range(20000):
            pass


def called_back():
    innermost()


def outer():
    helper.native_caller(ctypes.CFUNCTYPE(None)(called_back))


mpi.MPI_Init(None, None)
list(generate())
größe_π()
Solver()
outer()
# Long steps in the lines and in the bytecode have entries of their own kind in a table of lines.
text = "def far():\n" + "\n" * 700 + "    x = [" + "world, " * 400 + "]\n"
text += "    mpi.MPI_Barrier(here())\n    return x\nfar()"
for name in ["one.py", "two.py"]:
    exec(compile(text, name, "exec"))
mpi.MPI_Finalize()
