/* Rank 1 sends five messages of 8 bytes to rank 0, which waits for a sixth, and then aborts. */
#include "common.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    char message[8] = {0};
    if (world_rank() == 1) {
        for (int count = 0; count < 5; count++) MPI_Send(message, 8, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        work(0.3);
        MPI_Abort(MPI_COMM_WORLD, 3);
    }
    for (int count = 0; count < 6; count++) MPI_Recv(message, 8, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
