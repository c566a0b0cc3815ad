/* Passes null and invalid datatypes where the standard ignores them, on two ranks. To inspect one is fatal. */
#include "expect.h"
#include <stdint.h>

static int out[16], in[16];

static void collectives(MPI_Datatype ignored) {
    MPI_Comm world = MPI_COMM_WORLD;
    MOVES(NOBODY, 8, 16, MPI_Allgather(MPI_IN_PLACE, -5, ignored, in, 2, MPI_INT, world));
    MOVES(NOBODY, 16, 16, MPI_Alltoall(MPI_IN_PLACE, -5, ignored, in, 2, MPI_INT, world));
    if (world_rank() == 0) {
        MOVES(0, 8, 16, MPI_Gather(MPI_IN_PLACE, -5, ignored, in, 2, MPI_INT, 0, world));
        MOVES(0, 16, 8, MPI_Scatter(out, 2, MPI_INT, MPI_IN_PLACE, -5, ignored, 0, world));
    } else {
        SENDS(0, 8, MPI_Gather(out, 2, MPI_INT, NULL, -5, ignored, 0, world));
        RECEIVES(0, 8, MPI_Scatter(NULL, -5, ignored, in, 2, MPI_INT, 0, world));
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    collectives(MPI_DATATYPE_NULL);
#ifndef MPI_ABI_VERSION
    /* MPICH's library for the standard ABI follows this pointer itself. */
    collectives((MPI_Datatype)(intptr_t)0x1234);
#endif
#ifndef OPEN_MPI
    /* Open MPI itself refuses these. */
    int other = 1 - world_rank(), counts[2] = {0}, places[2] = {0};
    MPI_Datatype types[2] = {MPI_DATATYPE_NULL, MPI_DATATYPE_NULL};
    counts[other] = 3;
    types[other] = MPI_INT;
    MOVES(NOBODY, 12, 12, MPI_Alltoallw(out, counts, places, types, in, counts, places, types, MPI_COMM_WORLD));
#endif
    MPI_Finalize();
    return 0;
}
