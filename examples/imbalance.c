/* A particle code in miniature. Each rank owns a slab of space, and moves the particles in it in every step.
 * Halfway through the steps a dense cloud forms in one slab, and the other ranks start to wait for its owner.
 *
 *   imbalance           the owner of that slab moves the whole cloud
 *   imbalance shared    the fix: all ranks share the cloud */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { STEPS = 200, CLOUD_FORMS = 100, PARTICLES = 20000, CLOUD = 30000, SUBSTEPS = 100, HALO = 2048 };

static double position[PARTICLES + CLOUD], velocity[PARTICLES + CLOUD];

/* Each particle swings on a spring. */
__attribute__((noinline)) static void push_particles(int particles) {
    for (int i = 0; i < particles; i++) {
        double x = position[i], v = velocity[i];
        for (int substep = 0; substep < SUBSTEPS; substep++) x += 0.01 * (v += 0.01 * (1 - x));
        position[i] = x, velocity[i] = v;
    }
}

static void exchange_halo(int rank, int ranks) {
    static double arriving[HALO];
    int up = (rank + 1) % ranks, down = (rank + ranks - 1) % ranks;
    MPI_Sendrecv(position, HALO, MPI_DOUBLE, up, 0, arriving, HALO, MPI_DOUBLE, down, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    int rank, ranks, total = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int is_shared = argc > 1 && strcmp(argv[1], "shared") == 0;
    int my_cloud = is_shared ? CLOUD / ranks : rank == ranks / 2 ? CLOUD : 0;

    for (int step = 0; step < STEPS; step++) {
        int particles = PARTICLES / ranks + (step >= CLOUD_FORMS ? my_cloud : 0);
        push_particles(particles);
        MPI_Allreduce(&particles, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        exchange_halo(rank, ranks);
    }
    if (rank == 0) printf("%d steps on %d ranks, ending with %d particles\n", STEPS, ranks, total);
    MPI_Finalize();
    return 0;
}
