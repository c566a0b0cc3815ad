/* A library to preload. While the file named by SLOW_DISK_WHILE exists, no write to a file of a run
 * returns, as on a file server that has stopped answering. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static void stall(int descriptor) {
    char link[64], path[4096] = "";
    const char *flag = getenv("SLOW_DISK_WHILE");
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", descriptor);
    if (!flag || syscall(SYS_readlinkat, AT_FDCWD, link, path, sizeof path - 1) < 0 || !strstr(path, "/run/")) return;
    while (syscall(SYS_faccessat, AT_FDCWD, flag, F_OK) == 0) nanosleep(&(struct timespec){0, 10000000}, NULL);
}

ssize_t write(int descriptor, const void *bytes, size_t count) {
    stall(descriptor);
    return syscall(SYS_write, descriptor, bytes, count);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t count, off64_t offset) {
    stall(descriptor);
    return syscall(SYS_pwrite64, descriptor, bytes, count, offset);
}
