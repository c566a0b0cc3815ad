/* All ranks have the same work, yet the last one is late in every step. It also keeps a history of the field,
 * and takes fresh memory for that each time. docs/slow-rank.md finds it. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 30, CELLS = 100000, SWEEPS = 30, HISTORY_BYTES = 40 << 20, PAGE = 4096 };

static double field[CELLS];
char *history;

__attribute__((noinline)) static void relax(void) {
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int i = 1; i < CELLS; i++) field[i] = 0.5 * (field[i - 1] + field[i]) + 1;
}

__attribute__((noinline)) static void record_history(void) {
    free(history);
    history = malloc(HISTORY_BYTES);
    for (int at = 0; history && at < HISTORY_BYTES; at += PAGE) memcpy(history + at, &field[at / PAGE], sizeof *field);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int step = 0; step < STEPS; step++) {
        relax();
        if (rank == ranks - 1) record_history();
        MPI_Allreduce(&field[CELLS - 1], &field[0], 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
