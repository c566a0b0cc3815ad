/* Reaches every form of the POSIX calls. One rank writes a file for each form, the first before MPI_Init.
 * With _FORTIFY_SOURCE and _FILE_OFFSET_BITS=64 the same source reaches the __*_chk and *64 symbols. */
#define _GNU_SOURCE
#include "common.h"
#include <aio.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>

static char data[1000];
/* Values that the compiler cannot see make it choose the checking forms. */
static volatile size_t hundred = 100;
static volatile int read_only = O_RDONLY;

static void plain(void) {
    int file = open("plain", O_CREAT | O_WRONLY, 0644); /* @open */
    for (int block = 0; block < 10; block++) CHECK(write(file, data, 100) == 100); /* @write */
    CHECK(fsync(file) == 0 && fdatasync(file) == 0 && close(file) == 0);
    file = open("plain", read_only);
    while (read(file, data, 3 * hundred) > 0) {
    }
    CHECK(write(file, data, 100) == -1 && errno == EBADF);
    close(file);
}

static void backwards(void) {
    int file = openat(AT_FDCWD, "backwards", O_CREAT | O_RDWR, 0644);
    for (int block = 4; block > 0; block--) CHECK(pwrite(file, data, 100, 100 * block) == 100);
    close(file);
    file = openat(AT_FDCWD, "backwards", read_only);
    CHECK(pread(file, data, hundred, 450) == 50);
    CHECK(lseek(file, 200, SEEK_SET) == 200 && read(file, data, hundred) == 100);
    close(file);
}

static void vectored(void) {
    struct iovec parts[] = {{data, 10}, {data + 10, 20}};
    close(creat("vectored", 0644));
    int file = open("vectored", O_RDWR);
    CHECK(writev(file, parts, 2) == 30 && pwritev2(file, parts, 2, -1, 0) == 30 && pwritev(file, parts, 2, 60) == 30);
    close(file);
    file = open("vectored", O_RDONLY);
    CHECK(readv(file, parts, 2) == 30 && preadv(file, parts, 2, 30) == 30 && preadv2(file, parts, 2, 60, 0) == 30);
    close(file);
}

static void copied(void) {
    int from = open("plain", O_RDONLY), to = creat("copied", 0644), ends[2];
    off_t offset = 500;
    CHECK(sendfile(to, from, NULL, 200) == 200 && copy_file_range(from, &offset, to, NULL, 300, 0) == 300);
    CHECK(pipe(ends) == 0 && splice(from, NULL, ends[1], NULL, 40, 0) == 40 && splice(ends[0], NULL, to, NULL, 40, 0) == 40);
    close(from);
    close(to);
}

static void await(struct aiocb *request, ssize_t bytes) {
    const struct aiocb *list[] = {NULL, request};
    CHECK(aio_suspend(list, 2, NULL) == 0 && aio_return(request) == bytes);
}

static void asynchronous(void) {
    struct aiocb request = {.aio_fildes = open("asynchronous", O_CREAT | O_RDWR, 0644), .aio_buf = data, .aio_nbytes = 700};
    CHECK(aio_write(&request) == 0);
    await(&request, 700);
    request.aio_offset = 600;
    CHECK(aio_read(&request) == 0);
    await(&request, 100);
    close(request.aio_fildes);
}

static void temporary(void) {
    char first[] = "temporaryXXXXXX", second[] = "temporaryXXXXXX.dat";
    int files[] = {mkostemp(first, O_CLOEXEC), mkstemps(second, 4)};
    for (int index = 0; index < 2; index++) CHECK(write(files[index], data, 11) == 11 && close(files[index]) == 0);

    umask(0);
    int unnamed = open(".", O_TMPFILE | O_WRONLY, 0641);
    if (unnamed < 0 && errno == EOPNOTSUPP) return;
    struct stat status;
    CHECK(write(unnamed, data, 13) == 13 && fstat(unnamed, &status) == 0);
    printf("mode %o\n", status.st_mode & 0777);
    close(unnamed);
}

static void metadata(void) {
    struct stat status;
    struct statx extended;
    int file = open("metadata", O_CREAT | O_RDWR, 0644);
    CHECK(ftruncate(file, 10) == 0 && posix_fallocate(file, 0, 20) == 0 && flock(file, LOCK_EX) == 0 && close(file) == 0);
    CHECK(stat("metadata", &status) == 0 && status.st_size == 20 && lstat("./metadata", &status) == 0);
    CHECK(fstatat(AT_FDCWD, "metadata", &status, 0) == 0 && statx(AT_FDCWD, "metadata", 0, STATX_SIZE, &extended) == 0);
    CHECK(access("metadata", R_OK) == 0 && truncate("metadata", 5) == 0 && unlink("metadata") == 0);
    CHECK(mkdir("directory", 0755) == 0 && rename("directory", "renamed") == 0 && rmdir("renamed") == 0);

    CHECK(open("absent", O_RDONLY) == -1 && errno == ENOENT);
    CHECK(stat("absent", &status) == -1 && errno == ENOENT);
    const char *volatile unreadable = (const char *)8;
    CHECK(open(unreadable, O_RDONLY) == -1 && errno == EFAULT);
    CHECK(stat(unreadable, &status) == -1 && errno == EFAULT);
    errno = EDOM;
    CHECK(close(open("plain", O_RDONLY)) == 0 && stat("plain", &status) == 0 && errno == EDOM);
}

int main(int argc, char **argv) {
    plain();
    MPI_Init(&argc, &argv);
    backwards();
    vectored();
    copied();
    asynchronous();
    temporary();
    metadata();
    MPI_Finalize();
    return 0;
}
