/* Passes messages round a ring, with a receive always pending and a region always open. The last rank is
 * slow twice, so that its events are kept for two stretches and not between them. */
#include "common.h"
#include <rankfold.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = world_rank(), size = world_size(), steps = 100;
    char out[100] = {0}, in[100];
    MPI_Request receive, send;
    MPI_Irecv(in, 100, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &receive);
    for (int step = 0; step < steps; step++) {
        rankfold_region_begin("step");
        if (step / 20 % 2 == 0 || rank == size - 1) work(0.02);
        MPI_Barrier(MPI_COMM_WORLD);
        /* The size tells the sender. */
        MPI_Isend(out, 1 + rank + 10 * (step % 9), MPI_BYTE, (rank + 1) % size, 0, MPI_COMM_WORLD, &send);
        MPI_Wait(&receive, MPI_STATUS_IGNORE);
        if (step + 1 < steps) MPI_Irecv(in, 100, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &receive);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        rankfold_region_end("step");
    }
    MPI_Finalize();
    return 0;
}
