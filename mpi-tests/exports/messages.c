/* On three ranks, one of each thing that an export must get right. Each message has a tag of its own.
 * The argument is how many calls rank 0 makes while one receive is pending. */
#include "common.h"
#include <fcntl.h>
#include <rankfold.h>

static char out[1000], in[2][1000];

static void receive_late(int rank, int calls_between) {
    MPI_Request request;
    if (rank == 0) {
        MPI_Irecv(in[0], 1000, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request); /* @any */
        for (int call = 0; call < calls_between; call++) MPI_Send(out, 1, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* @wait */
    }
    if (rank == 2) MPI_Send(out, 11, MPI_BYTE, 0, 1, MPI_COMM_WORLD); /* @send */
    MPI_Barrier(MPI_COMM_WORLD);
}

static void start_persistent(int rank) {
    MPI_Request requests[2];
    if (rank == 1) {
        MPI_Recv_init(in[0], 1000, MPI_BYTE, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &requests[0]);
        MPI_Recv_init(in[1], 1000, MPI_BYTE, 2, 3, MPI_COMM_WORLD, &requests[1]);
        MPI_Startall(2, requests); /* @both */
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Start(&requests[0]); /* @one */
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        MPI_Request_free(&requests[1]);
    } else {
        MPI_Send_init(out, 20 + rank, MPI_BYTE, 1, rank == 0 ? 2 : 3, MPI_COMM_WORLD, &requests[0]);
        for (int round = 0; round < (rank == 0 ? 2 : 1); round++) {
            MPI_Start(&requests[0]);
            MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        }
    }
    MPI_Request_free(&requests[0]);
}

static void use_other_communicators(int rank) {
    MPI_Comm reversed, side, across;
    MPI_Request request;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    int place = rank_in(reversed);
    MPI_Sendrecv(out, 40 + rank, MPI_BYTE, (place + 1) % 3, 4, in[0], 1000, MPI_BYTE, (place + 2) % 3, 4, reversed,
                 MPI_STATUS_IGNORE);
    MPI_Bcast(in[0], 50, MPI_BYTE, 0, reversed);
    MPI_Ireduce(out, in[0], 60, MPI_BYTE, MPI_BOR, 2, reversed, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Comm_split(MPI_COMM_WORLD, rank == 1, rank, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 1 ? 0 : 1, 99, &across);
    if (rank == 1) MPI_Send(out, 55, MPI_BYTE, 1, 5, across);
    if (rank == 2) MPI_Recv(in[0], 1000, MPI_BYTE, 0, 5, across, MPI_STATUS_IGNORE);
}

static void find_nothing(void) {
    MPI_Request request;
    int found;
    for (int poll = 0; poll < 100; poll++) MPI_Iprobe(0, 77, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Irecv(in[0], 1000, MPI_BYTE, 0, 77, MPI_COMM_WORLD, &request); /* @cancelled */
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void write_in_overlapping_regions(void) {
    rankfold_region_begin("=1+1");
    int file = open("a,\"b\"\n.txt", O_CREAT | O_WRONLY, 0600);
    rankfold_region_begin("inner");
    CHECK(write(file, out, 123) == 123); /* @write */
    rankfold_region_end("=1+1");
    close(file);
    rankfold_region_end("inner");
    rankfold_value("residual", 2.5);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = world_rank();
    CHECK(world_size() == 3);
    receive_late(rank, (int)number_argument(argc, argv, 1, 0));
    start_persistent(rank);
    use_other_communicators(rank);
    if (rank == 2) find_nothing();
    if (rank == 0) write_in_overlapping_regions();
    MPI_Finalize();
    return 0;
}
