"""Known messages through mpi4py, on two ranks. Rank 0 prints the size of the object that each rank sends."""

import pickle
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
comm = world.Split(0, -world.rank)
other = 1 - comm.rank
out = array("i", [world.rank] * 10)
into = array("i", [0] * 100)

for _ in range(5):
    request = comm.Irecv(into, MPI.ANY_SOURCE)
    comm.Ssend(out, other)
    request.Wait()
assert into[9] == 1 - world.rank

comm.Allreduce(MPI.IN_PLACE, out)
assert list(out) == [1] * 10
comm.Alltoallv([out, [2, 2], [0, 2], MPI.INT], [into, [2, 2], [0, 2], MPI.INT])

message = {"step": 1, "text": "hello"}
request = comm.isend(message, other)
assert comm.recv(source=other) == message
request.wait()
if world.rank == 0:
    print("pickled", len(pickle.dumps(message, pickle.HIGHEST_PROTOCOL)))
