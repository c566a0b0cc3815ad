/* Never ends. Rank 0 spins in its own code, rank 1 waits there for a lock, and the rest wait in MPI. */
#include "burn.h"
#include <pthread.h>

static void converge(void) { BURN(1000) } /* @spin */

static void lock_twice(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    pthread_mutex_lock(&lock); /* @lock */
}

static void exchange(void) { MPI_Barrier(MPI_COMM_WORLD); } /* @barrier */

static void step(int rank) {
    if (rank == 0) {
        converge();
    } else if (rank == 1) {
        lock_twice();
    }
    exchange();
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    step(world_rank()); /* @step */
    MPI_Finalize();
}
