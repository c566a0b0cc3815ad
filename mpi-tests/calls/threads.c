/* Threads of two ranks communicate at once, and complete requests that other threads, now gone, started. */
#include "expect.h"
#include <pthread.h>

enum { THREADS = 4, MESSAGES = 50, ROUNDS = 3, ROOM = 64 };
static MPI_Comm comm;
static int peer, other;
static int out[ROOM], in[THREADS][MESSAGES][ROOM];
static MPI_Request requests[THREADS][2 * MESSAGES];

static void *start(void *argument) {
    int thread = (int)(long)argument, count = 1 + thread;
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Request *pair = &requests[thread][2 * i];
        RECEIVES(peer, 4 * count, MPI_Irecv(in[thread][i], ROOM, MPI_INT, other, thread, comm, &pair[0]));
        SENDS(peer, 4 * count, MPI_Isend(out, count, MPI_INT, other, thread, comm, &pair[1]));
    }
    return NULL;
}

static void *complete(void *argument) {
    int thread = (int)(long)argument, data[ROOM] = {0}, tag = THREADS + thread;
    CALL(MPI_Waitall(2 * MESSAGES, requests[(thread + 1) % THREADS], MPI_STATUSES_IGNORE));
    MOVES(peer, 40, 40, MPI_Sendrecv_replace(data, 10, MPI_INT, other, tag, other, tag, comm, MPI_STATUS_IGNORE));
    return NULL;
}

static void on_new_threads(void *(*job)(void *)) {
    pthread_t threads[THREADS];
    for (long i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, job, (void *)i) == 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

int main(int argc, char **argv) {
    int level;
    CALL(MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level));
    CHECK(level == MPI_THREAD_MULTIPLE && world_size() == 2);
    comm = reversed_world();
    peer = 1 - world_rank();
    other = unreversed(peer);
    for (int round = 0; round < ROUNDS; round++) {
        on_new_threads(start);
        on_new_threads(complete);
    }
    MPI_Finalize();
    return 0;
}
