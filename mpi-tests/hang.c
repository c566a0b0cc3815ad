/* Hangs: rank 2 waits for a message that rank 0 never sends, rank 3 polls for one from rank 1, and
 * the others wait for them in a barrier. */
#include "common.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = world_rank(), arrived = 0;
    for (int step = 0; step < 10; step++) MPI_Allreduce(MPI_IN_PLACE, &arrived, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 2) MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);     /* @receive */
    while (rank == 3 && !arrived) MPI_Iprobe(1, 0, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE); /* @poll */
    MPI_Barrier(MPI_COMM_WORLD);                                                             /* @barrier */
    MPI_Finalize();
    return 0;
}
