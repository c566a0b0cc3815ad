/* Eight threads write at once, each to a file of its own and all to one stream. */
#include "common.h"
#include <fcntl.h>
#include <pthread.h>

enum { THREADS = 8, WRITES = 3000 };

static FILE *shared;

static void *write_files(void *number) {
    static const char data[512];
    char path[32];
    snprintf(path, sizeof path, "thread.%d", (int)(size_t)number);
    for (int turn = 0; turn < WRITES; turn++) {
        /* Descriptors' numbers go from thread to thread. */
        int file = open(path, O_CREAT | O_WRONLY | O_APPEND, 0644);
        size_t bytes = 100 + (size_t)number;
        CHECK(write(file, data, bytes) == (ssize_t)bytes && close(file) == 0);
        fprintf(shared, "%d\n", turn);
    }
    return NULL;
}

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    pthread_t threads[THREADS];
    shared = fopen("shared", "w");
    for (size_t number = 0; number < THREADS; number++) pthread_create(&threads[number], NULL, write_files, (void *)number);
    for (size_t number = 0; number < THREADS; number++) pthread_join(threads[number], NULL);
    fclose(shared);
    MPI_Finalize();
    return 0;
}
