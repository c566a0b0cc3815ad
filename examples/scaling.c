/* A two-level solver. The ranks share the fine grid, but rank 0 solves the coarse grid alone, so more ranks
 * help less and less. docs/scaling.md finds it. */
#include <mpi.h>

enum { STEPS = 30, FINE = 400000, FINE_SWEEPS = 10, COARSE = 1000, COARSE_SWEEPS = 3000 };

static double fine[FINE], coarse[COARSE];

__attribute__((noinline)) static void smooth_fine_grid(int cells) {
    for (int sweep = 0; sweep < FINE_SWEEPS; sweep++)
        for (int i = 1; i < cells; i++) fine[i] = 0.5 * (fine[i - 1] + fine[i]) + coarse[0] + 1;
}

__attribute__((noinline)) static void solve_coarse_grid(void) {
    for (int sweep = 0; sweep < COARSE_SWEEPS; sweep++)
        for (int i = 1; i < COARSE; i++) coarse[i] = 0.5 * (coarse[i - 1] + coarse[i]) + 1;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int step = 0; step < STEPS; step++) {
        smooth_fine_grid(FINE / ranks);
        MPI_Reduce(fine, coarse, COARSE, MPI_DOUBLE, MPI_MIN, 0, MPI_COMM_WORLD);
        if (rank == 0) solve_coarse_grid();
        MPI_Bcast(coarse, COARSE, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
