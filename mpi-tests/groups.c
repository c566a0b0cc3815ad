/* Ranks in planted groups: in each step rank r works (1 + 2 (r mod GROUPS)) units, then all meet.
 * Usage: groups STEPS GROUPS UNIT_SECONDS [SLOW_RANK FIRST_STEP LAST_STEP]
 * The slow rank works five times as long in those steps. Before it works, a rank sends itself
 * STEP bytes, so that a trace shows which steps it holds. */
#include "common.h"

enum { MOST_STEPS = 1000 };

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = world_rank(), steps = (int)number_argument(argc, argv, 1, 10);
    int groups = (int)number_argument(argc, argv, 2, 3), slow_rank = (int)number_argument(argc, argv, 4, -1);
    double unit = number_argument(argc, argv, 3, 0.01), worked = 0;
    double first_slow = number_argument(argc, argv, 5, 0), last_slow = number_argument(argc, argv, 6, 0);
    static char out[MOST_STEPS], in[MOST_STEPS];
    CHECK(steps <= MOST_STEPS);

    for (int step = 1; step <= steps; step++) {
        int slow = rank == slow_rank && step >= first_slow && step <= last_slow;
        MPI_Sendrecv(out, step, MPI_BYTE, 0, 0, in, step, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        worked += work(unit * (1 + 2 * (rank % groups)) * (slow ? 5 : 1));
        MPI_Barrier(MPI_COMM_WORLD);
    }

    double total, most;
    MPI_Reduce(&worked, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Reduce(&worked, &most, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    if (rank == 0) {
        printf("balance %.6f\n", total / world_size() / most);
    }
    MPI_Finalize();
    return 0;
}
