/* Starts and ends MPI, and nothing else: ends.
 *
 * Rank 0 prints the milliseconds that it spent in the two calls.
 */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

int main(int argc, char **argv) {
    struct timespec start, end;
    int rank;
    clock_gettime(CLOCK_MONOTONIC, &start);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Finalize();
    clock_gettime(CLOCK_MONOTONIC, &end);
    if (rank == 0) printf("result %f\n", (end.tv_sec - start.tv_sec) * 1e3 + (end.tv_nsec - start.tv_nsec) / 1e6);
    return 0;
}
