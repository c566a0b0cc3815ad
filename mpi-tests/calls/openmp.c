/* OpenMP threads of two ranks take turns at MPI_THREAD_SERIALIZED; each completes the receive of the one before. */
#include "expect.h"

enum { THREADS = 3, TURNS = 12 };

int main(int argc, char **argv) {
    int level, queried, out[TURNS] = {0}, in[TURNS];
    MPI_Request pending = MPI_REQUEST_NULL;
    CALL(MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level));
    MPI_Query_thread(&queried);
    CHECK(level == MPI_THREAD_SERIALIZED && queried == level);
    int peer = 1 - world_rank();
#pragma omp parallel for ordered schedule(static, 1) num_threads(THREADS)
    for (int turn = 1; turn <= TURNS; turn++) {
#pragma omp ordered
        {
            CALL(MPI_Wait(&pending, MPI_STATUS_IGNORE));
            RECEIVES(peer, 4 * turn, MPI_Irecv(in, TURNS, MPI_INT, peer, 0, MPI_COMM_WORLD, &pending));
            SENDS(peer, 4 * turn, MPI_Send(out, turn, MPI_INT, peer, 0, MPI_COMM_WORLD));
        }
    }
    CALL(MPI_Wait(&pending, MPI_STATUS_IGNORE));
    MPI_Finalize();
    return 0;
}
