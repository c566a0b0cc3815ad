/* Two versions of one program. docs/got-slower.md finds what changed.
 *
 *   regression old    rebuilds its lists of neighbours in every tenth step
 *   regression new    rebuilds them in every step */
#include <mpi.h>
#include <string.h>

enum { STEPS = 150, ATOMS = 2000, SWEEPS = 800 };

static double position[ATOMS], force[ATOMS];
static int neighbours[ATOMS];

__attribute__((noinline)) static void find_neighbours(void) {
    for (int i = 0; i < ATOMS; i++) {
        int near = 0;
        for (int j = 0; j < ATOMS; j++) near += (position[i] - position[j]) * (position[i] - position[j]) < 9;
        neighbours[i] = near;
    }
}

__attribute__((noinline)) static double compute_forces(void) {
    double energy = 0;
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int i = 0; i < ATOMS; i++) energy = 0.5 * energy + (force[i] = neighbours[i] / (1 + position[i]));
    return energy;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rebuild_every = argc > 1 && strcmp(argv[1], "new") == 0 ? 1 : 10;
    for (int i = 0; i < ATOMS; i++) position[i] = i;
    for (int step = 0; step < STEPS; step++) {
        if (step % rebuild_every == 0) find_neighbours();
        double energy = compute_forces();
        MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
