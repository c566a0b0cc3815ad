/* Does I/O in signal handlers that interrupt I/O, malloc and MPI, and cancels threads inside I/O calls. */
#define _GNU_SOURCE
#include "common.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

static atomic_int handled, cleaned_up;

static void write_in_handler(int number) {
    (void)number;
    int saved = errno, file = open("handler", O_CREAT | O_WRONLY | O_APPEND, 0644);
    if (write(file, "h", 1) == 1 && close(file) == 0) handled++;
    errno = saved;
}

static void signals(void) {
    struct sigaction action = {.sa_handler = write_in_handler, .sa_flags = SA_RESTART};
    struct itimerval often = {{0, 200}, {0, 200}}, never = {{0, 0}, {0, 0}};
    sigaction(SIGALRM, &action, NULL);
    raise(SIGALRM);
    setitimer(ITIMER_REAL, &often, NULL);
    while (handled < 1000) {
        int file = open("main", O_CREAT | O_WRONLY | O_APPEND, 0644);
        CHECK(write(file, "main", 4) == 4 && close(file) == 0);
        free(malloc(100000));
        MPI_Send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    }
    setitimer(ITIMER_REAL, &never, NULL);
}

static void clean_up(void *unused) {
    (void)unused;
    int file = open("cleanup", O_CREAT | O_WRONLY | O_APPEND, 0644);
    if (write(file, "c", 1) == 1 && close(file) == 0) cleaned_up++;
}

/* The cancellation is pending, so it strikes inside the call. */
static void *be_cancelled(void *call) {
    char byte;
    int ends[2], file = open("main", O_RDONLY);
    FILE *stream = fopen("main", "r");
    CHECK(pipe(ends) == 0);
    pthread_cleanup_push(clean_up, NULL);
    pthread_cancel(pthread_self());
    switch ((size_t)call) {
    case 0: CHECK(read(file, &byte, 1) < 0); break;
    case 1: CHECK(read(ends[0], &byte, 1) < 0); break;
    case 2: CHECK(fscanf(stream, "%c", &byte) < 0); break;
    default: CHECK(open("main", O_RDONLY) < 0); break;
    }
    pthread_cleanup_pop(0);
    return NULL;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    signals();
    for (size_t turn = 0; turn < 40; turn++) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, NULL, be_cancelled, (void *)(turn % 4));
        CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    }
    CHECK(cleaned_up == 40);
    MPI_Finalize();
    return 0;
}
