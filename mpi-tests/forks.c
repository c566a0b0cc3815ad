/* Starts children in every way, between 30 barriers, while another thread keeps the library busy.
 * Only the children write to child.dat. */
#define _GNU_SOURCE
#include "common.h"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/wait.h>

static atomic_int done;

static void *keep_busy(void *unused) {
    int file = open("parent.dat", O_WRONLY | O_CREAT, 0644);
    while (!done) CHECK(pwrite(file, "x", 1, 0) == 1);
    return unused;
}

static void write_much(void) {
    int file = open("child.dat", O_WRONLY | O_CREAT, 0644);
    for (int count = 0; count < 5000; count++) CHECK(pwrite(file, "x", 1, 0) == 1);
}

static int status_of(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return status;
}

static void start_child(int way) {
    pid_t child;
    if (way == 0) {
        if ((child = fork()) == 0) write_much(), exit(5);
        CHECK(status_of(child) == W_EXITCODE(5, 0));
    } else if (way == 1) {
        if ((child = fork()) == 0) write_much(), raise(SIGTERM), _exit(1);
        CHECK(status_of(child) == SIGTERM);
    } else if (way == 2) {
        if ((child = fork()) == 0) execlp("sh", "sh", "-c", "echo x >> child.dat", NULL), _exit(1);
        CHECK(status_of(child) == 0);
    } else if (way == 3) {
        if ((child = vfork()) == 0) signal(SIGTERM, SIG_IGN), _exit(6);
        CHECK(status_of(child) == W_EXITCODE(6, 0));
        CHECK(signal(SIGTERM, SIG_DFL) == SIG_DFL);
    } else if (way == 4) {
        CHECK(system("kill -TERM $$") == SIGTERM);
    } else {
        CHECK(posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
        CHECK(status_of(child) == 0);
    }
}

int main(int argc, char **argv) {
    int level;
    pthread_t thread;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    pthread_create(&thread, NULL, keep_busy, NULL);
    for (int step = 0; step < 30; step++) {
        start_child(step % 6);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    done = 1;
    pthread_join(thread, NULL);
    MPI_Finalize();
    return 0;
}
