/* Makes two calls on one line, 3 times each, after rank 1 has sent 5 messages of 8 bytes to rank 0. */
#include "common.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    double value = 0;
    for (int message = 0; message < 5; message++) {
        if (world_rank() == 1) MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        if (world_rank() == 0) MPI_Recv(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int step = 0; step < 3; step++) MPI_Barrier(MPI_COMM_WORLD), MPI_Barrier(MPI_COMM_WORLD); /* @twice */
    MPI_Finalize();
    return 0;
}
