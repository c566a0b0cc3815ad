/* Spawns a world of two, which states its calls in `expected-spawned`. Ranks of another world are no peers. */
#include "expect.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm parent, children;
    int data[8] = {0};
    MPI_Comm_get_parent(&parent);
    if (parent == MPI_COMM_NULL) {
        CALL(MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                            MPI_ERRCODES_IGNORE));
        for (int child = 0; child < 2; child++) SENDS(NOBODY, 12, MPI_Send(data, 3, MPI_INT, child, 0, children));
        RECEIVES(ANYBODY, 16, MPI_Gather(NULL, 0, MPI_INT, data, 2, MPI_INT, MPI_ROOT, children));
        CALL(MPI_Comm_disconnect(&children));
    } else {
        int peer = 1 - world_rank();
        expectations_file = "expected-spawned";
        RECEIVES(NOBODY, 12, MPI_Recv(data, 8, MPI_INT, MPI_ANY_SOURCE, 0, parent, MPI_STATUS_IGNORE));
        MOVES(peer, 4, 4, MPI_Sendrecv_replace(data, 1, MPI_INT, peer, 0, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        SENDS(NOBODY, 8, MPI_Gather(data, 2, MPI_INT, NULL, 0, MPI_INT, 0, parent));
        CALL(MPI_Comm_disconnect(&parent));
    }
    MPI_Finalize();
    return 0;
}
