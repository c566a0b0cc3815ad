/* Ten steps, in each of which the last rank also spends some seconds (the argument) in rebuild_mesh. */
#include "common.h"

__attribute__((noinline)) static void rebuild_mesh(double seconds) {
    for (double end = seconds_now() + seconds; seconds_now() < end;)
        for (volatile int turn = 0; turn < 100000; turn++) continue;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (int step = 0; step < 10; step++) {
        work(0.03);
        if (world_rank() == world_size() - 1) rebuild_mesh(number_argument(argc, argv, 1, 0));
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
