/* A particle code in miniature. Each rank owns a slab of space, and a step costs it time for each particle there.
 * Part of the way through, a dense cloud forms in one slab, and every other rank starts to wait for it.
 *
 * The work is a sleep, so that the profile looks the same on a laptop as on a node with a core for every rank. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum { STEPS = 200, CLOUD_FORMS = 100, PARTICLES = 10000, CLOUD = 20000, HALO = 2048, NANOSECONDS_EACH = 2000 };

static void push_particles(long particles) {
    struct timespec work = {0, particles * NANOSECONDS_EACH};
    nanosleep(&work, NULL);
}

static void exchange_halo(int rank, int ranks) {
    static double leaving[HALO], arriving[HALO];
    int up = (rank + 1) % ranks, down = (rank + ranks - 1) % ranks;
    MPI_Sendrecv(leaving, HALO, MPI_DOUBLE, up, 0, arriving, HALO, MPI_DOUBLE, down, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    long total = 0;
    for (int step = 0; step < STEPS; step++) {
        long particles = PARTICLES + (rank == ranks / 3 && step >= CLOUD_FORMS ? CLOUD : 0);
        push_particles(particles);
        MPI_Allreduce(&particles, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
        exchange_halo(rank, ranks);
    }
    if (rank == 0) printf("%d steps on %d ranks, ending with %ld particles\n", STEPS, ranks, total);
    MPI_Finalize();
    return 0;
}
