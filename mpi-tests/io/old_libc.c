/* Calls the symbols that a program built for glibc 2.32 or older has in place of stat and its relatives. */
#include "common.h"
#include <fcntl.h>
#include <sys/stat.h>

#ifdef __x86_64__
#define LAYOUT 1
__asm__(".symver __xstat,__xstat@GLIBC_2.2.5\n.symver __lxstat,__lxstat@GLIBC_2.2.5\n"
        ".symver __fxstat,__fxstat@GLIBC_2.2.5\n.symver __fxstatat,__fxstatat@GLIBC_2.4");
#else
#define LAYOUT 0
__asm__(".symver __xstat,__xstat@GLIBC_2.17\n.symver __lxstat,__lxstat@GLIBC_2.17\n"
        ".symver __fxstat,__fxstat@GLIBC_2.17\n.symver __fxstatat,__fxstatat@GLIBC_2.17");
#endif

int __xstat(int layout, const char *path, struct stat *status);
int __lxstat(int layout, const char *path, struct stat *status);
int __fxstat(int layout, int file, struct stat *status);
int __fxstatat(int layout, int directory, const char *path, struct stat *status, int flags);

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    struct stat status[4];
    int file = creat("old", 0644);
    CHECK(write(file, "old", 3) == 3);
    CHECK(__xstat(LAYOUT, "old", &status[0]) == 0 && __lxstat(LAYOUT, "old", &status[1]) == 0);
    CHECK(__fxstat(LAYOUT, file, &status[2]) == 0 && __fxstatat(LAYOUT, AT_FDCWD, "old", &status[3], 0) == 0);
    for (int index = 0; index < 4; index++) CHECK(status[index].st_size == 3);
    MPI_Finalize();
    return 0;
}
