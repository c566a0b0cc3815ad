/* Writes 10 bytes to each of 40 numbered checkpoints and to a log, and 7 to a file in each directory named. */
#include "common.h"
#include <fcntl.h>

static void write_file(const char *path, int bytes) {
    int file = creat(path, 0644);
    CHECK(write(file, "0123456789", bytes) == bytes && close(file) == 0);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    char path[4096];
    for (int step = 0; step < 40; step++) {
        snprintf(path, sizeof path, "ckpt.%d.%05d.h5", world_rank(), step);
        write_file(path, 10);
    }
    write_file("run.log", 10);
    for (int directory = 1; directory < argc; directory++) {
        snprintf(path, sizeof path, "%s/result", argv[directory]);
        write_file(path, 7);
    }
    MPI_Finalize();
    return 0;
}
