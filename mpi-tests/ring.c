/* Passes 1,000 bytes round the ranks. Arguments: the laps (100), and the seconds of work in each (0). */
#include "common.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = world_rank(), size = world_size();
    int laps = (int)number_argument(argc, argv, 1, 100);
    static char out[1000], in[1000];
    if (rank == 0) {
        puts("started");
        fflush(stdout);
    }
    for (int lap = 0; lap < laps; lap++) {
        MPI_Request request;
        work(number_argument(argc, argv, 2, 0));
        MPI_Irecv(in, sizeof in, MPI_BYTE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request); /* @receive */
        MPI_Send(out, sizeof out, MPI_BYTE, (rank + 1) % size, 0, MPI_COMM_WORLD);                 /* @send */
        MPI_Wait(&request, MPI_STATUS_IGNORE);                                                     /* @wait */
    }
    if (rank == 0) printf("laps %d\n", laps);
    MPI_Finalize();
    return 0;
}
