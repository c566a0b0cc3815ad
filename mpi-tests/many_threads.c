/* Starts threads in waves. Arguments: the waves, the threads in each, and the sends of each thread. */
#include "footprint.h"
#include <pthread.h>

static int sends;
static pthread_barrier_t wave_is_done;

static void *send_some(void *unused) {
    for (int count = 0; count < sends; count++) MPI_Send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, count, MPI_COMM_WORLD);
    pthread_barrier_wait(&wave_is_done);
    return unused;
}

int main(int argc, char **argv) {
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    CHECK(level == MPI_THREAD_MULTIPLE && argc == 4);
    int waves = atoi(argv[1]), width = atoi(argv[2]);
    sends = atoi(argv[3]);
    pthread_t *threads = calloc(width, sizeof *threads);
    pthread_barrier_init(&wave_is_done, NULL, width);
    for (int wave = 0; wave < waves; wave++) {
        for (int which = 0; which < width; which++) CHECK(pthread_create(&threads[which], NULL, send_some, NULL) == 0);
        for (int which = 0; which < width; which++) pthread_join(threads[which], NULL);
    }
    MPI_Finalize();
    print_peak();
    return 0;
}
