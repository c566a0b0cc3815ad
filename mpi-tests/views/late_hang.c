/* Runs well for a second, with hundreds of short barriers, and then hangs: rank 1 waits for a message that rank 0
 * never sends, and rank 0 waits for rank 1 in a barrier. Before that, both compute for a tenth of a second. */
#include "spin.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = world_rank(), goes_on = 1;
    for (double end = seconds_now() + 1; goes_on;) {
        for (int step = 0; step < 20; step++) {
            spin(step % 2 == rank ? 0.0025 : 0.002);
            MPI_Barrier(MPI_COMM_WORLD);
        }
        goes_on = seconds_now() < end;
        MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    }
    work(0.1);
    if (rank == 1) MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* @receive */
    MPI_Barrier(MPI_COMM_WORLD);                                                         /* @barrier */
    MPI_Finalize();
    return 0;
}
