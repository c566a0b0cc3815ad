/* Never ends: rank 2 waits for a message from rank 0, rank 4 computes, and the rest wait for both. */
#include "planted.h"

int main(int argc, char **argv) {
    start_job(&argc, &argv);
    int value = 0;
    balanced_steps(15);
    MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD); /* @last */
    if (world_rank() == 2) MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* @receive */
    if (world_rank() == 4) work(600);
    MPI_Barrier(MPI_COMM_WORLD); /* @barrier */
    return end_job(0);
}
