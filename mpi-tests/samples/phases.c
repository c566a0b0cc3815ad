/* Two ranks, of which one is slow. The argument says which and where:
 *   phases  rank 0 in `early` for a second, then rank 1 in `late`; before that, rank 1 runs `warm_up` in place of `even`
 *   asleep  rank 1 sleeps, and both compute alike
 *   even    neither; `early` takes the milliseconds in the second argument
 */
#include "burn.h"

NOT_INLINED static void even(void) { BURN(0.007) }
NOT_INLINED static void warm_up(void) { BURN(0.00701) }
NOT_INLINED static void early(double seconds) { BURN(seconds) }
NOT_INLINED static void late(void) { BURN(0.016) }

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = world_rank();
    if (strcmp(argv[1], "phases") == 0) {
        for (int step = 0; step < 80; step++) {
            rank == 1 ? warm_up() : even();
            MPI_Barrier(MPI_COMM_WORLD);
        }
        for (int step = 0; step < 90; step++) {
            even();
            if (rank == 0 && step < 45) {
                early(0.016);
            } else if (rank == 1 && step >= 45) {
                late();
            }
            MPI_Barrier(MPI_COMM_WORLD);
        }
    } else {
        for (int step = 0; step < 60; step++) {
            even();
            if (strcmp(argv[1], "even") == 0) {
                early(atof(argv[2]) / 1000);
            } else if (rank == 1) {
                work(0.012);
            }
            MPI_Barrier(MPI_COMM_WORLD);
        }
    }
    MPI_Finalize();
}
