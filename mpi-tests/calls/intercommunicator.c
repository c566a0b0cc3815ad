/* Messages and collectives between a pair (world ranks 2 and 1, in that order) and a single rank (0). */
#include "collective.h"

#define NO_TYPE MPI_DATATYPE_NULL

static int out[64], in[64];
static MPI_Comm inter;
static const count_t shares[] = {2, 3};
static const displacement_t places[] = {0, 8}, byte_places[] = {0, 32};
static const MPI_Datatype integers[] = {MPI_INT, MPI_INT};

/* The single rank is the root. */
static void root_of_pair(void) {
    COLLECTIVE(ANYBODY, 20, 0, Bcast, Ibcast, out, 5, MPI_INT, MPI_ROOT, inter);
    COLLECTIVE(ANYBODY, 0, 24, Reduce, Ireduce, out, in, 6, MPI_INT, MPI_SUM, MPI_ROOT, inter);
    COLLECTIVE(ANYBODY, 0, 16, Gather, Igather, NULL, 77, NO_TYPE, in, 2, MPI_INT, MPI_ROOT, inter);
    COLLECTIVE(ANYBODY, 0, 20, Gatherv, Igatherv, NULL, 77, NO_TYPE, in, shares, places, MPI_INT, MPI_ROOT, inter);
    COLLECTIVE(ANYBODY, 16, 0, Scatter, Iscatter, out, 2, MPI_INT, NULL, 77, NO_TYPE, MPI_ROOT, inter);
    COLLECTIVE(ANYBODY, 20, 0, Scatterv, Iscatterv, out, shares, places, MPI_INT, NULL, 77, NO_TYPE, MPI_ROOT, inter);
}

static void pair_under_root(int n) {
    COLLECTIVE(0, 0, 20, Bcast, Ibcast, in, 5, MPI_INT, 0, inter);
    COLLECTIVE(0, 24, 0, Reduce, Ireduce, out, in, 6, MPI_INT, MPI_SUM, 0, inter);
    COLLECTIVE(0, 8, 0, Gather, Igather, out, 2, MPI_INT, NULL, 77, NO_TYPE, 0, inter);
    COLLECTIVE(0, 4 * n, 0, Gatherv, Igatherv, out, n, MPI_INT, NULL, NULL, NULL, NO_TYPE, 0, inter);
    COLLECTIVE(0, 0, 8, Scatter, Iscatter, NULL, 77, NO_TYPE, in, 2, MPI_INT, 0, inter);
    COLLECTIVE(0, 0, 4 * n, Scatterv, Iscatterv, NULL, NULL, NULL, NO_TYPE, in, n, MPI_INT, 0, inter);
}

/* World rank 1 is the root, and world rank 2 stands by. */
static void root_within_pair(void) {
    int me = world_rank(), root = me == 0 ? 1 : me == 1 ? MPI_ROOT : MPI_PROC_NULL, peer = me == 0 ? 1 : ANYBODY;
    int at_root = me == 1 ? 12 : 0, at_single = me == 0 ? 12 : 0;
    COLLECTIVE(peer, at_root, at_single, Bcast, Ibcast, in, 3, MPI_INT, root, inter);
    COLLECTIVE(peer, at_single, at_root, Reduce, Ireduce, out, in, 3, MPI_INT, MPI_SUM, root, inter);
    COLLECTIVE(peer, at_single, at_root, Gather, Igather, out, 3, MPI_INT, in, 3, MPI_INT, root, inter);
    COLLECTIVE(peer, at_root, at_single, Scatter, Iscatter, out, 3, MPI_INT, in, 3, MPI_INT, root, inter);
}

/* `counts` has an entry for each remote rank, and they add up to `total` bytes. */
static void without_root(int remote_size, const count_t *counts, int total) {
    int local_size = 3 - remote_size, each = 8 * remote_size, block = 4 / local_size;
    count_t blocks[] = {block, block}, ones[] = {1, 1};
    COLLECTIVE(NOBODY, 28, 28, Allreduce, Iallreduce, out, in, 7, MPI_INT, MPI_SUM, inter);
    COLLECTIVE(NOBODY, 8, each, Allgather, Iallgather, out, 2, MPI_INT, in, 2, MPI_INT, inter);
    COLLECTIVE(NOBODY, 4, 4 * remote_size, Allgatherv, Iallgatherv, out, 1, MPI_INT, in, ones, places, MPI_INT, inter);
    COLLECTIVE(NOBODY, each, each, Alltoall, Ialltoall, out, 2, MPI_INT, in, 2, MPI_INT, inter);
    COLLECTIVE(NOBODY, total, total, Alltoallv, Ialltoallv, out, counts, places, MPI_INT, in, counts, places, MPI_INT,
               inter);
    COLLECTIVE(NOBODY, total, total, Alltoallw, Ialltoallw, out, counts, byte_places, integers, in, counts, byte_places,
               integers, inter);
    /* These two count by the local group. */
    COLLECTIVE(NOBODY, 16, 4 * block, Reduce_scatter, Ireduce_scatter, out, in, blocks, MPI_INT, MPI_SUM, inter);
    MOVES(NOBODY, 16, 4 * block, MPI_Reduce_scatter_block(out, in, block, MPI_INT, MPI_SUM, inter));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    CHECK(world_size() == 3);
    MPI_Comm side, merged;
    int single = world_rank() == 0;
    CALL(MPI_Comm_split(MPI_COMM_WORLD, single, -world_rank(), &side));
    CALL(MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, single ? 2 : 0, 7, &inter));
    if (single) {
        SENDS(2, 4, MPI_Send(out, 1, MPI_INT, 0, 0, inter));
        SENDS(1, 4, MPI_Send(out, 1, MPI_INT, 1, 0, inter));
        for (int from = 1; from <= 2; from++)
            RECEIVES(from, 4 * from, MPI_Recv(in, 64, MPI_INT, MPI_ANY_SOURCE, from, inter, MPI_STATUS_IGNORE));
        root_of_pair();
        without_root(2, shares, 20);
    } else {
        const count_t *mine = &shares[rank_in(side)];
        RECEIVES(0, 4, MPI_Recv(in, 64, MPI_INT, MPI_ANY_SOURCE, 0, inter, MPI_STATUS_IGNORE));
        SENDS(0, 4 * world_rank(), MPI_Send(out, world_rank(), MPI_INT, 0, world_rank(), inter));
        pair_under_root((int)*mine);
        without_root(1, mine, 4 * (int)*mine);
    }
    root_within_pair();
    CALL(MPI_Intercomm_merge(inter, single, &merged));
    MOVES(2, world_rank() == 2 ? 4 : 0, world_rank() == 2 ? 0 : 4, MPI_Bcast(in, 1, MPI_INT, 0, merged));
    MPI_Finalize();
    return 0;
}
