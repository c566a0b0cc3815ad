/* Another tool's preloaded library. It counts the calls on the file "plain", and prints them at exit. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static int watched = -1, opens, writes;

int open(const char *path, int flags, ...) {
    va_list list;
    va_start(list, flags);
    int file = NEXT(open)(path, flags, va_arg(list, mode_t));
    va_end(list);
    if (file >= 0 && strcmp(path, "plain") == 0) watched = file, opens++;
    return file;
}

ssize_t write(int file, const void *data, size_t size) {
    writes += file == watched;
    return NEXT(write)(file, data, size);
}

int close(int file) {
    if (file == watched) watched = -1;
    return NEXT(close)(file);
}

__attribute__((destructor)) static void print_counts(void) {
    if (opens) printf("opens %d\nwrites %d\n", opens, writes);
}
