/* Two ranks compute alike in each step, and take turns to sleep as well, for four tenths of a second each. */
#include "spin.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = world_rank();
    for (int step = 0; step < 40; step++) {
        spin(0.01);
        if (step / 10 % 2 == rank) work(0.03);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
