/* Between balanced steps, rank 0 writes large blocks for a second while the others wait. */
#include "planted.h"
#include <fcntl.h>

static char block[4 << 20];

int main(int argc, char **argv) {
    start_job(&argc, &argv);
    double writing = 0;
    int file = world_rank() == 0 ? open("checkpoint", O_CREAT | O_WRONLY, 0600) : -1;
    balanced_steps(30);
    mark_planted();
    for (double start = seconds_now(); world_rank() == 0 && writing < 1; writing = seconds_now() - start) {
        CHECK(pwrite(file, block, sizeof block, 0) == sizeof block); /* @write */
    }
    MPI_Barrier(MPI_COMM_WORLD);
    mark_planted();
    balanced_steps(30);
    return end_job(imbalance_of(writing));
}
