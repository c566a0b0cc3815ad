/* In each step rank r sends r + 1 messages of 100 bytes round a ring, writes 10 (r + 1) bytes, reads 7,
 * and reports the value r + 1. The last rank also works in the region "solve".
 * It runs for argv[1] steps, or, without that, until there is a file named "stop". */
#include "common.h"
#include <fcntl.h>
#include <rankfold.h>

enum { MESSAGE = 100, MOST_RANKS = 16 };

static void pass_messages(int rank, int size) {
    static char out[MESSAGE], in[MOST_RANKS][MESSAGE];
    MPI_Request requests[MOST_RANKS];
    int before = (rank + size - 1) % size;
    for (int message = 0; message <= before; message++) {
        MPI_Irecv(in[message], MESSAGE, MPI_BYTE, before, 0, MPI_COMM_WORLD, &requests[message]);
    }
    for (int message = 0; message <= rank; message++) {
        MPI_Send(out, MESSAGE, MPI_BYTE, (rank + 1) % size, 0, MPI_COMM_WORLD);
    }
    for (int message = 0; message <= before; message++) {
        MPI_Wait(&requests[message], MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = world_rank(), size = world_size(), steps = (int)number_argument(argc, argv, 1, 0);
    CHECK(size <= MOST_RANKS);
    char path[32], bytes[10 * MOST_RANKS] = {0};
    snprintf(path, sizeof path, "data-%d", rank);
    int file = open(path, O_RDWR | O_CREAT, 0600);
    double solving = 0;

    for (int step = 1, stop = 0; !stop; step++) {
        if (rank == size - 1) {
            rankfold_region_begin("solve");
            solving += work(0.02);
            rankfold_region_end("solve");
        }
        rankfold_value("cells", rank + 1);
        pass_messages(rank, size);
        CHECK(write(file, bytes, 10 * (size_t)(rank + 1)) == 10 * (rank + 1));
        CHECK(pread(file, bytes, 7, 0) == 7);
        stop = steps > 0 ? step == steps : access("stop", F_OK) == 0;
        MPI_Allreduce(MPI_IN_PLACE, &stop, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }

    if (rank == size - 1) {
        printf("solving %.9f\n", solving);
    }
    close(file);
    MPI_Finalize();
    return 0;
}
