/* Each rank computes, and now and then saves its field to a file of its own. docs/slow-io.md finds what that costs.
 *
 *   checkpoint           writes one number at a time
 *   checkpoint blocks    the fix: writes the whole field at once */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { STEPS = 40, SAVE_EVERY = 10, CELLS = 100000, SWEEPS = 30 };

static double field[CELLS];

__attribute__((noinline)) static void relax(void) {
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int i = 1; i < CELLS; i++) field[i] = 0.5 * (field[i - 1] + field[i]) + 1;
}

__attribute__((noinline)) static void save_field(int rank, int cells_at_once) {
    char name[32];
    snprintf(name, sizeof name, "field.%d", rank);
    int file = open(name, O_WRONLY | O_CREAT, 0644);
    ssize_t bytes = cells_at_once * (ssize_t)sizeof *field;
    for (int i = 0; i < CELLS; i += cells_at_once)
        if (write(file, &field[i], bytes) != bytes) {
            perror(name);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    close(file);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int cells_at_once = argc > 1 && strcmp(argv[1], "blocks") == 0 ? CELLS : 1;
    for (int step = 1; step <= STEPS; step++) {
        relax();
        MPI_Barrier(MPI_COMM_WORLD);
        if (step % SAVE_EVERY == 0) save_field(rank, cells_at_once);
    }
    MPI_Finalize();
    return 0;
}
