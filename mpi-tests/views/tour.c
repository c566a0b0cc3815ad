/* A little of everything that the page shows, on three ranks in a ring. Each rank sends `100 * (rank + 1)` bytes to
 * the next. Rank 0 also sends many tiny messages to rank 2, and all write a file with MPI-IO. A second thread works in
 * a region. */
#include "common.h"
#include "rankfold.h"
#include <pthread.h>

enum { TINY_MESSAGES = 50, WRITES = 20, WRITE_BYTES = 1 << 20 };

/* Both calls of this get the line that uses it. */
#define BARRIER_TWICE() (MPI_Barrier(MPI_COMM_WORLD), MPI_Barrier(MPI_COMM_WORLD))

static char out[WRITE_BYTES], in[1000];

static void *helper(void *unused) {
    MPI_Barrier(MPI_COMM_SELF);
    rankfold_region_begin("helping");
    work(0.3);
    rankfold_region_end("helping");
    MPI_Barrier(MPI_COMM_SELF);
    return unused;
}

static void trade(int rank) {
    int next = (rank + 1) % 3, previous = (rank + 2) % 3, size = 100 * (rank + 1);
    int edge_to = rank == 0 ? 1 : MPI_PROC_NULL, edge_from = rank == 1 ? 0 : MPI_PROC_NULL;
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(in, sizeof in, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request); /* @post */
    MPI_Send(out, size, MPI_BYTE, next, 0, MPI_COMM_WORLD);                          /* @send */
    MPI_Wait(&request, MPI_STATUS_IGNORE);                                           /* @wait */
    MPI_Sendrecv(out, size, MPI_BYTE, next, 1, in, sizeof in, MPI_BYTE, previous, 1, world, &status); /* @both */
    MPI_Sendrecv(out, size, MPI_BYTE, edge_to, 2, in, sizeof in, MPI_BYTE, edge_from, 2, world, &status); /* @edge */
    MPI_Isend(out, size, MPI_BYTE, next, 3, MPI_COMM_WORLD, &request);
    MPI_Recv(in, sizeof in, MPI_BYTE, previous, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* @sent */
    /* Rank 0 is late, so the others' call is wide enough to point at. */
    if (rank == 0) work(0.2);
    MPI_Bcast(in, 64, MPI_BYTE, 0, MPI_COMM_WORLD); /* @broadcast */
}

static void write_file(int rank) {
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY;
    CHECK(MPI_File_open(MPI_COMM_WORLD, "tour.dat", mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    for (int block = 0; block < WRITES; block++) {
        MPI_File_write_at(file, (MPI_Offset)rank * WRITE_BYTES, out, WRITE_BYTES, MPI_BYTE, MPI_STATUS_IGNORE);
    }
    /* The others wait for rank 0 in a collective write, while it writes a file of its own and computes. */
    if (rank == 0) {
        FILE *own = fopen("own.dat", "w");
        CHECK(own && fwrite(out, sizeof out, 1, own) == 1 && fclose(own) == 0);
        work(0.3);
    }
    MPI_File_write_at_all(file, rank, out, 1, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

int main(int argc, char **argv) {
    int provided;
    pthread_t thread;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    CHECK(world_size() == 3);
    int rank = world_rank();
    /* No rank's first call may come before the run's clock starts. */
    work(0.05);
    MPI_Barrier(MPI_COMM_WORLD);
    trade(rank);
    for (int message = 0; message < TINY_MESSAGES; message++) {
        if (rank == 0) MPI_Send(out, 1, MPI_BYTE, 2, 4, MPI_COMM_WORLD);
        if (rank == 2) MPI_Recv(in, 1, MPI_BYTE, 0, 4, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    CHECK(pthread_create(&thread, NULL, helper, NULL) == 0 && pthread_join(thread, NULL) == 0);
    write_file(rank);
    BARRIER_TWICE(); /* @twice */
    MPI_Finalize();
    return 0;
}
