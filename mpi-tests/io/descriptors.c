/* Copies, replaces and reuses descriptors on one rank. Every file is written once, so its size is the answer. */
#define _GNU_SOURCE
#include "common.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static char data[1000];

static int create(const char *path) { return open(path, O_CREAT | O_WRONLY | O_APPEND, 0644); }

static void put(int file, size_t bytes) { CHECK(write(file, data, bytes) == (ssize_t)bytes); }

static void copies(void) {
    int first = create("first"), second = create("second");
    int all[] = {dup(first), fcntl(first, F_DUPFD, 200), fcntl(first, F_DUPFD_CLOEXEC, 0), dup3(first, 300, O_CLOEXEC)};
    close(first);
    for (int index = 0; index < 4; index++) put(all[index], 10);
    CHECK(dup2(second, all[0]) == all[0] && dup2(-1, all[1]) == -1 && dup2(all[2], all[2]) == all[2]);
    for (int index = 0; index < 4; index++) put(all[index], 100);
}

static void streams_and_descriptors(void) {
    FILE *stream = fopen("mixed", "a");
    put(fileno(stream), 7);
    CHECK(fwrite(data, 1, 70, stream) == 70 && fclose(stream) == 0);
    stream = fdopen(create("mixed"), "a");
    CHECK(fwrite(data, 1, 700, stream) == 700 && fclose(stream) == 0);
}

static void other_names(void) {
    CHECK(mkdir("inner", 0755) == 0 && symlink("inner", "alias") == 0);
    put(create("inner/named"), 1);
    put(create("alias/../alias/named"), 2);
    int directory = open("inner", O_RDONLY | O_DIRECTORY);
    put(openat(directory, "named", O_WRONLY | O_APPEND), 4);
    CHECK(chdir("inner") == 0);
    put(create("named"), 8);
    CHECK(chdir("..") == 0);
}

static void opened_unseen(void) {
    put((int)syscall(SYS_openat, AT_FDCWD, "unseen", O_CREAT | O_WRONLY, 0644), 33);
}

/* Each of these takes the number that a file has just had. */
static void no_files(void) {
    int ends[2], file = create("reused");
    put(file, 5);
    close(file);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && ends[0] == file);
    put(ends[0], 100);
    CHECK(read(ends[1], data, 100) == 100);

    file = create("reused");
    syscall(SYS_close, file);
    CHECK(pipe(ends) == 0 && ends[0] == file);
    put(ends[1], 100);
    CHECK(read(ends[0], data, 100) == 100);

    FILE *stream = fopen("reused", "a");
    file = fileno(stream);
    fclose(stream);
    CHECK(memfd_create("memory", 0) == file);
    put(file, 100);

    put(open("/dev/null", O_WRONLY), 100);
    CHECK(read(open("/proc/self/status", O_RDONLY), data, 100) == 100);
}

static void children(void) {
    int file = create("parent"), status;
    pid_t child = vfork();
    if (child == 0) {
        dup2(open("/dev/null", O_WRONLY), file);
        _exit(write(file, data, 500) == 500 && close(file) == 0 ? 0 : 1);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    put(file, 21);
    child = vfork();
    if (child == 0) _exit(dup2(open("first", O_RDONLY), file) == file ? 0 : 1);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    put(file, 21);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    copies();
    streams_and_descriptors();
    other_names();
    opened_unseen();
    no_files();
    children();
    MPI_Finalize();
    return 0;
}
