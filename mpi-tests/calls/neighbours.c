/* Neighbourhood collectives on each kind of topology, on three ranks. */
#include "collective.h"

static int out[64], in[64];
static const displacement_t places[] = {0, 8};
static const MPI_Aint byte_places[] = {0, 32};

/* `sources` and `destinations` are the neighbours that exist: MPI_PROC_NULL moves nothing. */
static void exchange(MPI_Comm comm, int sources, int destinations) {
    const count_t threes[] = {3, 3};
    const MPI_Datatype doubles[] = {MPI_DOUBLE, MPI_DOUBLE};
    int any = destinations > 0;
    COLLECTIVE(NOBODY, 8 * any, 8 * sources, Neighbor_allgather, Ineighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT,
               comm);
    COLLECTIVE(NOBODY, 12 * any, 12 * sources, Neighbor_allgatherv, Ineighbor_allgatherv, out, 3, MPI_INT, in, threes,
               places, MPI_INT, comm);
    COLLECTIVE(NOBODY, 8 * destinations, 8 * sources, Neighbor_alltoall, Ineighbor_alltoall, out, 2, MPI_INT, in, 2,
               MPI_INT, comm);
    COLLECTIVE(NOBODY, 12 * destinations, 12 * sources, Neighbor_alltoallv, Ineighbor_alltoallv, out, threes, places,
               MPI_INT, in, threes, places, MPI_INT, comm);
    COLLECTIVE(NOBODY, 24 * destinations, 24 * sources, Neighbor_alltoallw, Ineighbor_alltoallw, out, threes,
               byte_places, doubles, in, threes, byte_places, doubles, comm);
    CALL(MPI_Comm_free(&comm));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    CHECK(world_size() == 3);
    MPI_Comm comm;
    int rank = world_rank(), in_line = rank == 1 ? 2 : 1;

    CALL(MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){3}, (int[]){1}, 0, &comm));
    exchange(comm, 2, 2);
    CALL(MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){3}, (int[]){0}, 0, &comm));
    exchange(comm, in_line, in_line);
    CALL(MPI_Graph_create(MPI_COMM_WORLD, 3, (int[]){1, 3, 4}, (int[]){1, 0, 2, 1}, 0, &comm));
    exchange(comm, in_line, in_line);

    /* Each rank sends to all higher ones. */
    int ranks[] = {0, 1, 2, 0}, weights[] = {1, 1};
    CALL(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, rank, ranks, weights, 2 - rank, ranks + rank + 1, weights,
                                        MPI_INFO_NULL, 0, &comm));
    exchange(comm, rank, 2 - rank);
    MPI_Finalize();
    return 0;
}
