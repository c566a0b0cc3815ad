/* Frees datatypes and communicators, also under pending requests, so that MPI reuses their handles. Three ranks. */
#include "expect.h"

static char out[4096], in[4096];

static MPI_Datatype block_of(int bytes) {
    MPI_Datatype type;
    MPI_Type_vector(bytes, 1, 2, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int me = world_rank();
    CHECK(world_size() == 3);
    for (int round = 0; round < 6; round++) {
        /* The ring turns the other way in every other round. */
        int step = round % 2 ? 2 : 1, to = (me + step) % 3, from = (me + 3 - step) % 3, bytes = 10 + round;
        MPI_Comm comm, decoy_comm;
        MPI_Request requests[2];
        CALL(MPI_Comm_split(MPI_COMM_WORLD, 0, me * step % 3, &comm));
        int next = (rank_in(comm) + 1) % 3, previous = (rank_in(comm) + 2) % 3;
        MPI_Datatype type = block_of(bytes);
        MOVES(to, bytes, bytes,
              MPI_Sendrecv(out, 1, type, next, 0, in, 9, type, previous, 0, comm, MPI_STATUS_IGNORE));

        if (round < 4) {
            RECEIVES(from, 2 * bytes, MPI_Irecv(in, 9, type, MPI_ANY_SOURCE, 0, comm, &requests[0]));
            SENDS(to, 2 * bytes, MPI_Isend(out, 2, type, next, 0, comm, &requests[1]));
        } else {
            CALL(MPI_Recv_init(in, 9, type, MPI_ANY_SOURCE, 0, comm, &requests[0]));
            CALL(MPI_Send_init(out, 3, type, next, 0, comm, &requests[1]));
            RECEIVES(from, 3 * bytes, MPI_Start(&requests[0]));
            SENDS(to, 3 * bytes, MPI_Start(&requests[1]));
        }
        MPI_Type_free(&type);
        CALL(MPI_Comm_free(&comm));
        MPI_Datatype decoy = block_of(99);
        CALL(MPI_Comm_split(MPI_COMM_WORLD, me, 0, &decoy_comm));
        SENDS(me, 99, MPI_Bcast(out, 1, decoy, 0, decoy_comm));
        CALL(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
        for (int i = 0; i < 2 && round >= 4; i++) CALL(MPI_Request_free(&requests[i]));
        MPI_Type_free(&decoy);
        CALL(MPI_Comm_free(&decoy_comm));
    }
    MPI_Finalize();
    return 0;
}
