/* Reads the clock for two seconds, and prints the share of that time in which it was kept from its processor.
 * A long gap is another program's turn or the host's, and is left out. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    double start = seconds(), last = start, lost = 0;
    while (last < start + 2) {
        double now = seconds(), gap = now - last;
        lost += gap > 1e-6 && gap < 1e-3 ? gap : 0;
        last = now;
    }
    printf("%f\n", lost / (last - start));
    MPI_Finalize();
}
