/* Ways for a job to wait: `patterns MODE STEPS [sleep]`. With `sleep`, work takes no processor. */
#include "samples/burn.h"

#define WORLD MPI_COMM_WORLD

static int rank, size, sleeps, value;
static MPI_Status statuses[4];

NOT_INLINED static void solve(double seconds) {
    if (sleeps) {
        work(seconds);
    } else {
        BURN(seconds)
    }
}

NOT_INLINED static void refine(double seconds) {
    if (sleeps) {
        work(seconds * 1.0001);
    } else {
        BURN(seconds)
    }
}

static void chain(void) {
    if (rank > 0) MPI_Recv(&value, 1, MPI_INT, rank - 1, 0, WORLD, statuses);
    solve(0.008);
    if (rank + 1 < size) MPI_Send(&value, 1, MPI_INT, rank + 1, 0, WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, WORLD);
}

static void pass_round(int bytes) {
    static char *buffers;
    MPI_Request requests[2];
    if (!buffers) buffers = memset(malloc(2 * (size_t)bytes), 1, 2 * (size_t)bytes);
    MPI_Irecv(buffers, bytes, MPI_BYTE, (rank + size - 1) % size, 0, WORLD, &requests[0]);
    MPI_Isend(buffers + bytes, bytes, MPI_BYTE, (rank + 1) % size, 0, WORLD, &requests[1]); /* @late */
    MPI_Waitall(2, requests, statuses);                                                    /* @waits */
}

/* The dispatcher is the last rank. */
static void farm(int tasks, double to_dispatch, double to_work) {
    for (int task = 0; rank == size - 1 && task < tasks + size - 1; task++) {
        int is_task = task < tasks;
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, statuses);
        if (to_dispatch > 0) refine(to_dispatch);
        MPI_Send(&is_task, 1, MPI_INT, statuses[0].MPI_SOURCE, 0, WORLD);
    }
    for (int is_task = rank < size - 1; is_task;) {
        MPI_Send(&value, 1, MPI_INT, size - 1, 0, WORLD);
        MPI_Recv(&is_task, 1, MPI_INT, size - 1, 0, WORLD, statuses); /* @asks */
        if (is_task) solve(to_work);
    }
}

static void write_through_rank_one(void) {
    static char data[4096];
    static FILE *file;
    if (rank != 1) {
        solve(0.015);
        MPI_Send(data, sizeof data, MPI_BYTE, 1, 0, WORLD);
    }
    for (int other = 1; rank == 1 && other < size; other++) {
        CHECK(file || (file = fopen("results", "w")));
        MPI_Recv(data, sizeof data, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, statuses);
        CHECK(fwrite(data, sizeof data, 1, file) == 1);
    }
}

static void couple(void) {
    static MPI_Comm part = MPI_COMM_NULL;
    if (part == MPI_COMM_NULL) MPI_Comm_split(WORLD, rank < size / 2, 0, &part);
    if (rank < size / 2) {
        solve(0.02);
        MPI_Barrier(part);
        MPI_Barrier(part);
    } else {
        refine(0.005);
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, part);
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MIN, part);
    }
    int other = (rank + size / 2) % size;
    MPI_Sendrecv_replace(&value, 1, MPI_INT, other, 0, other, 0, WORLD, statuses);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    rank = world_rank(), size = world_size(), sleeps = argc > 3;
    int steps = atoi(argv[2]);
#define IS(mode) (strcmp(argv[1], mode) == 0)
    if (IS("farm")) farm(steps, 0, 0.015);
    if (IS("starved")) farm(steps, 0.008, 0.002);
    for (int step = 0; step < steps; step++) {
        if (IS("chain")) chain();
        if (IS("served")) write_through_rank_one();
        if (IS("coupled")) couple();
        if (IS("halo")) solve(0.004), pass_round(48 << 20);
        if (IS("chatter")) pass_round(8);
        if (IS("unready") && step % 2 == rank) solve(0.01), MPI_Recv(&value, 1, MPI_INT, 1 - rank, 0, WORLD, statuses);
        if (IS("unready") && step % 2 != rank) MPI_Ssend(&value, 1, MPI_INT, 1 - rank, 0, WORLD);
        if (IS("ring")) solve(rank == 2 ? 0.02 : 0.008), pass_round(8);
        if (IS("turns") || IS("meeting")) {
            if (step % size == rank) refine(0.006);
            solve(0.004);
            IS("turns") ? pass_round(64 << 10) : (void)MPI_Barrier(WORLD); /* @meets */
        }
    }
    MPI_Finalize();
}
