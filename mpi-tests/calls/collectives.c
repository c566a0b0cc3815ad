/* Every collective on three ranks, also in place. Arguments that the standard ignores are rubbish. */
#include "collective.h"

#define RUBBISH ((void *)24)
#define NO_TYPE MPI_DATATYPE_NULL

static int out[64], in[64];
static MPI_Comm comm;
static int rank;
/* Rank r's share is r + 1 integers: 24 bytes in all. */
static const count_t shares[] = {1, 2, 3};
static const displacement_t places[] = {0, 8, 16}, byte_places[] = {0, 32, 64};

static void as_root(int root, int peer) {
    int mine = 4 * (rank + 1);
    COLLECTIVE(peer, 20, 0, Bcast, Ibcast, out, 5, MPI_INT, root, comm);
    COLLECTIVE(peer, 24, 24, Reduce, Ireduce, out, in, 6, MPI_INT, MPI_SUM, root, comm);
    COLLECTIVE(peer, 24, 24, Reduce, Ireduce, MPI_IN_PLACE, in, 6, MPI_INT, MPI_SUM, root, comm);
    COLLECTIVE(peer, 8, 24, Gather, Igather, out, 2, MPI_INT, in, 1, MPI_2INT, root, comm);
    COLLECTIVE(peer, 8, 24, Gather, Igather, MPI_IN_PLACE, 77, NO_TYPE, in, 2, MPI_INT, root, comm);
    COLLECTIVE(peer, mine, 24, Gatherv, Igatherv, out, rank + 1, MPI_INT, in, shares, places, MPI_INT, root, comm);
    COLLECTIVE(peer, mine, 24, Gatherv, Igatherv, MPI_IN_PLACE, 77, NO_TYPE, in, shares, places, MPI_INT, root, comm);
    COLLECTIVE(peer, 24, 8, Scatter, Iscatter, out, 1, MPI_2INT, in, 2, MPI_INT, root, comm);
    COLLECTIVE(peer, 24, 8, Scatter, Iscatter, out, 2, MPI_INT, MPI_IN_PLACE, 77, NO_TYPE, root, comm);
    COLLECTIVE(peer, 24, mine, Scatterv, Iscatterv, out, shares, places, MPI_INT, in, rank + 1, MPI_INT, root, comm);
    COLLECTIVE(peer, 24, mine, Scatterv, Iscatterv, out, shares, places, MPI_INT, MPI_IN_PLACE, 7, NO_TYPE, root, comm);
}

static void as_other(int root, int peer) {
    int n = rank + 1;
    COLLECTIVE(peer, 0, 20, Bcast, Ibcast, in, 5, MPI_INT, root, comm);
    for (int i = 0; i < 2; i++) COLLECTIVE(peer, 24, 0, Reduce, Ireduce, out, NULL, 6, MPI_INT, MPI_SUM, root, comm);
    for (int i = 0; i < 2; i++)
        COLLECTIVE(peer, 8, 0, Gather, Igather, out, 2, MPI_INT, RUBBISH, 77, NO_TYPE, root, comm);
    for (int i = 0; i < 2; i++)
        COLLECTIVE(peer, 4 * n, 0, Gatherv, Igatherv, out, n, MPI_INT, NULL, RUBBISH, RUBBISH, NO_TYPE, root, comm);
    for (int i = 0; i < 2; i++)
        COLLECTIVE(peer, 0, 8, Scatter, Iscatter, RUBBISH, 77, NO_TYPE, in, 2, MPI_INT, root, comm);
    for (int i = 0; i < 2; i++)
        COLLECTIVE(peer, 0, 4 * n, Scatterv, Iscatterv, NULL, RUBBISH, RUBBISH, NO_TYPE, in, n, MPI_INT, root, comm);
}

static void reductions(const void *source) {
    COLLECTIVE(NOBODY, 28, 28, Allreduce, Iallreduce, source, in, 7, MPI_INT, MPI_MAX, comm);
    COLLECTIVE(NOBODY, 12, 12, Scan, Iscan, source, in, 3, MPI_INT, MPI_MAX, comm);
    COLLECTIVE(NOBODY, 16, rank == 0 ? 0 : 16, Exscan, Iexscan, source, in, 4, MPI_INT, MPI_MAX, comm);
    COLLECTIVE(NOBODY, 24, 4 * (rank + 1), Reduce_scatter, Ireduce_scatter, source, in, shares, MPI_INT, MPI_MAX, comm);
    COLLECTIVE(NOBODY, 60, 20, Reduce_scatter_block, Ireduce_scatter_block, source, in, 5, MPI_INT, MPI_MAX, comm);
}

static void gathers_to_all(void) {
    int n = rank + 1;
    COLLECTIVE(NOBODY, 8, 24, Allgather, Iallgather, out, 2, MPI_INT, in, 1, MPI_2INT, comm);
    COLLECTIVE(NOBODY, 8, 24, Allgather, Iallgather, MPI_IN_PLACE, 77, NO_TYPE, in, 2, MPI_INT, comm);
    COLLECTIVE(NOBODY, 4 * n, 24, Allgatherv, Iallgatherv, out, n, MPI_INT, in, shares, places, MPI_INT, comm);
    COLLECTIVE(NOBODY, 4 * n, 24, Allgatherv, Iallgatherv, MPI_IN_PLACE, 7, NO_TYPE, in, shares, places, MPI_INT, comm);
}

static void all_to_all(void) {
    int n = rank + 1;
    count_t my_share[] = {n, n, n}, symmetric[] = {n, n + 1, n + 2};
    MPI_Datatype by_rank[] = {MPI_CHAR, MPI_SHORT, MPI_DOUBLE}, integers[] = {MPI_INT, MPI_INT, MPI_INT};
    MPI_Datatype my_type[] = {by_rank[rank], by_rank[rank], by_rank[rank]};
    int sizes[] = {1, 2, 8}, both = 12 * (n + 1);
    COLLECTIVE(NOBODY, 24, 24, Alltoall, Ialltoall, out, 2, MPI_INT, in, 1, MPI_2INT, comm);
    COLLECTIVE(NOBODY, 24, 24, Alltoall, Ialltoall, MPI_IN_PLACE, 77, NO_TYPE, in, 2, MPI_INT, comm);
    COLLECTIVE(NOBODY, 24, 12 * n, Alltoallv, Ialltoallv, out, shares, places, MPI_INT, in, my_share, places, MPI_INT,
               comm);
    COLLECTIVE(NOBODY, both, both, Alltoallv, Ialltoallv, MPI_IN_PLACE, NULL, NULL, NO_TYPE, in, symmetric, places,
               MPI_INT, comm);
    COLLECTIVE(NOBODY, 1 + 4 + 24, 3 * n * sizes[rank], Alltoallw, Ialltoallw, out, shares, byte_places, by_rank, in,
               my_share, byte_places, my_type, comm);
    COLLECTIVE(NOBODY, both, both, Alltoallw, Ialltoallw, MPI_IN_PLACE, NULL, NULL, NULL, in, symmetric, byte_places,
               integers, comm);
}

static void barriers(void) {
    MPI_Request request;
    MOVES(NOBODY, 0, 0, MPI_Barrier(comm));
    MOVES(NOBODY, 0, 0, MPI_Ibarrier(comm, &request));
    CALL(MPI_Wait(&request, MPI_STATUS_IGNORE));
    PERSISTENT(0, 0, "MPI_Barrier_init", MPI_Barrier_init, comm);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    CHECK(world_size() == 3);
    comm = reversed_world();
    rank = rank_in(comm);
    (rank == 2 ? as_root : as_other)(2, unreversed(2));
    reductions(out);
    reductions(MPI_IN_PLACE);
    gathers_to_all();
    all_to_all();
    barriers();
    MPI_Finalize();
    return 0;
}
