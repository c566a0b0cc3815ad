/* Rank 0 waits in one barrier for the second that the others work first. */
#include "common.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    if (world_rank() > 0) work(1);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
