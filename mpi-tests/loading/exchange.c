/* A few stated calls and 77 bytes to a file on each rank, for the tests of how the library gets into a program. */
#include "expect.h"

int main(int argc, char **argv) {
    CALL(MPI_Init(&argc, &argv));
    int next = (world_rank() + 1) % world_size(), previous = (world_rank() + world_size() - 1) % world_size();
    int *out = calloc(8, sizeof(int)), *in = calloc(8, sizeof(int));
    MPI_Request request;
    for (int step = 0; step < 5; step++) {
        RECEIVES(previous, 12, MPI_Irecv(in, 8, MPI_INT, previous, 0, MPI_COMM_WORLD, &request));
        SENDS(next, 12, MPI_Send(out, 3, MPI_INT, next, 0, MPI_COMM_WORLD));
        CALL(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
    MOVES(NOBODY, 8, 8, MPI_Allreduce(MPI_IN_PLACE, in, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    int file = open("data.bin", O_WRONLY | O_CREAT, 0600);
    CHECK(pwrite(file, (char[77]){0}, 77, 77 * world_rank()) == 77);
    close(file);
    free(out);
    free(in);
    CALL(MPI_Finalize());
    return 0;
}
