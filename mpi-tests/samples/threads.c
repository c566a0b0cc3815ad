/* One rank with two threads. The argument says how they share its work:
 *   serial  four fifths of each step are outside the parallel region
 *   uneven  the main thread has five times the other's work in the parallel region
 *   busy    evenly
 *   clock   evenly, by watching OpenMP's clock
 *   device  evenly, mostly asleep as if for a device
 *   joined  two threads of its own compute, and the main one waits for them
 *   alone   there is no second thread
 */
#include "burn.h"
#include <omp.h>
#include <pthread.h>

NOT_INLINED static void prepare(void) { BURN(0.012) } /* @serial */
NOT_INLINED static void solve(double seconds) { BURN(seconds) }

static void *solve_all(void *nothing) {
    solve(1.0);
    return nothing;
}

static void step(const char *mode) {
    if (strcmp(mode, "serial") == 0 || strcmp(mode, "alone") == 0) {
        prepare();
    }
#pragma omp parallel num_threads(strcmp(mode, "alone") == 0 ? 1 : 2)
    if (strcmp(mode, "clock") == 0) {
        for (double end = omp_get_wtime() + 0.015; omp_get_wtime() < end;) {
        }
    } else if (strcmp(mode, "device") == 0) {
        work(0.012);
        solve(0.003);
    } else {
        int has_more = strcmp(mode, "busy") == 0 || (strcmp(mode, "uneven") == 0 && omp_get_thread_num() == 0);
        solve(has_more ? 0.015 : 0.003);
    }
}

int main(int argc, char **argv) {
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    if (strcmp(argv[1], "joined") == 0) {
        pthread_t threads[2];
        for (int thread = 0; thread < 2; thread++) {
            CHECK(pthread_create(&threads[thread], NULL, solve_all, NULL) == 0);
        }
        for (int thread = 0; thread < 2; thread++) {
            pthread_join(threads[thread], NULL);
        }
    }
    for (int steps = 0; steps < 80 && strcmp(argv[1], "joined") != 0; steps++) {
        step(argv[1]);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
