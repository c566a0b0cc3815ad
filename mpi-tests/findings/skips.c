/* Both ranks run one kernel, rank 1 for a fifth as long. They end it at different calls, and halfway through, rank 0
 * goes over to yet another, as a code does that skips empty messages. */
#include "planted.h"

enum { STEPS = 100 };

static void kernel(double seconds) {
    for (double end = seconds_now() + seconds; seconds_now() < end;) {
        for (volatile int turn = 0; turn < 20000; turn++) continue;
    }
}

int main(int argc, char **argv) {
    start_job(&argc, &argv);
    CHECK(world_size() == 2);
    for (int step = 0, number = 0; step < STEPS; step++) {
        MPI_Barrier(MPI_COMM_WORLD);
        kernel(world_rank() == 0 ? 0.02 : 0.004);
        if (world_rank() == 1) {
            MPI_Recv(&number, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else if (step < STEPS / 2) {
            MPI_Send(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        } else {
            MPI_Ssend(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
        }
    }
    return end_job(0);
}
