/* What MPI 4 added to point-to-point calls, on two ranks. */
#include "counts.h"

static int out[64], in[64];

static void partitioned(MPI_Comm comm, int other, int peer) {
    MPI_Request requests[2];
    int arrived;
    CALL(MPI_Precv_init(in, 4, 6, MPI_INT, other, 1, comm, MPI_INFO_NULL, &requests[0]));
    CALL(MPI_Psend_init(out, 4, 6, MPI_INT, other, 1, comm, MPI_INFO_NULL, &requests[1]));
    for (int round = 0; round < 2; round++) {
        RECEIVES(peer, 96, MPI_Start(&requests[0]));
        SENDS(peer, 96, MPI_Start(&requests[1]));
        CALL(MPI_Pready(0, requests[1]));
        CALL(MPI_Pready_range(1, 2, requests[1]));
        CALL(MPI_Pready_list(1, (int[]){3}, requests[1]));
        POLL(arrived, MPI_Parrived(requests[0], 3, &arrived));
        CALL(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    }
    for (int i = 0; i < 2; i++) CALL(MPI_Request_free(&requests[i]));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    CHECK(world_size() == 2);
    MPI_Comm reversed = reversed_world(), comm;
    MPI_Request request;
    int peer = 1 - world_rank(), other = unreversed(peer), mine = 3 + world_rank(), theirs = 3 + peer;
    CALL(MPI_Comm_idup_with_info(reversed, MPI_INFO_NULL, &comm, &request));
    CALL(MPI_Wait(&request, MPI_STATUS_IGNORE));

    /* The receive's count is exact, because MPICH does not tell what arrived. */
    MOVES(peer, 4 * mine, 4 * theirs,
          MPI_Isendrecv(out, mine, MPI_INT, other, 0, in, theirs, MPI_INT, other, 0, comm, &request));
    CALL(MPI_Wait(&request, MPI_STATUS_IGNORE));
    MOVES(peer, 36, 36, MPI_Isendrecv_replace(in, 9, MPI_INT, other, 0, other, 0, comm, &request));
    CALL(MPI_Wait(&request, MPI_STATUS_IGNORE));
    partitioned(comm, other, peer);
    MPI_Finalize();
    return 0;
}
