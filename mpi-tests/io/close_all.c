/* Changes directory, then again and again closes every descriptor that MPI does not need,
 * and takes the lowest numbers for a file of its own. */
#define _GNU_SOURCE
#include "common.h"
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { DESCRIPTORS = 256, COPIES = 8 };

/* MPI needs its sockets, pipes and devices. A regular file could be the profiler's. */
static void close_files(void) {
    for (int descriptor = 3; descriptor < DESCRIPTORS; descriptor++) {
        char link[32], path[4096] = "";
        snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
        int gone = readlink(link, path, sizeof path - 1) < 0;
        if (gone || strstr(path, "/run") || strstr(path, "/kept")) close(descriptor);
    }
}

int main(int argc, char **argv) {
    CHECK(mkdir("elsewhere", 0755) == 0);
    MPI_Init(&argc, &argv);
    CHECK(chdir("elsewhere") == 0);
    for (int turn = 0; turn < 200; turn++) {
        close_files();
        for (int copy = 0; copy < COPIES; copy++) CHECK(write(open("kept", O_CREAT | O_WRONLY | O_APPEND, 0644), "k", 1) == 1);
        work(0.002);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    int file = fcntl(open("kept", O_WRONLY), F_DUPFD, DESCRIPTORS), null = open("/dev/null", O_WRONLY);
#if __GLIBC_PREREQ(2, 34)
    closefrom(DESCRIPTORS);
#else
    close(file);
#endif
    CHECK(syscall(SYS_dup3, null, file, 0) == file && write(file, "not kept", 8) == 8);
    MPI_Finalize();
    return 0;
}
