/* This program never ends. Each rank tests its own residual, and not the job's, so the last rank leaves the loop
 * one iteration before the others. docs/hangs.md finds it. */
#include <mpi.h>

static int rank, ranks;

static void exchange_halo(double residual) {
    double arriving;
    int up = (rank + 1) % ranks, down = (rank + ranks - 1) % ranks;
    MPI_Sendrecv(&residual, 1, MPI_DOUBLE, up, 0, &arriving, 1, MPI_DOUBLE, down, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void solve(void) {
    for (double residual = rank == ranks - 1 ? 0.5 : 1; residual > 1e-6; residual /= 2) exchange_halo(residual);
}

static void write_results(void) {
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    solve();
    write_results();
    MPI_Finalize();
    return 0;
}
