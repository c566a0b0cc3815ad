/* Steps in two phases, in the second of which some ranks have more work.
 * Arguments: the steps, the first and the last slow one, the first slow rank, how many ranks are slow,
 * and after how many steps the next ranks take over (0 for never). */
#include "planted.h"

#define MOST_STEPS 1000

int main(int argc, char **argv) {
    start_job(&argc, &argv);
    CHECK(argc == 7);
    int steps = atoi(argv[1]), first_step = atoi(argv[2]), last_step = atoi(argv[3]);
    int first_rank = atoi(argv[4]), slow_ranks = atoi(argv[5]), turn = atoi(argv[6]);
    int rank = world_rank(), size = world_size(), one = 1, sum;
    static double worked[MOST_STEPS], most[MOST_STEPS];
    CHECK(steps <= MOST_STEPS);

    for (int step = 0; step < steps; step++) {
        int is_planted = step >= first_step && step <= last_step;
        int slow_from = (first_rank + (turn && is_planted ? (step - first_step) / turn : 0)) % size;
        int is_slow = is_planted && rank >= slow_from && rank < slow_from + slow_ranks;
        if (is_planted) mark_planted();
        work(0.015);
        MPI_Barrier(MPI_COMM_WORLD); /* @before */
        double seconds = work(is_slow ? 0.035 : 0.005);
        MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* @after */
        if (is_planted) {
            worked[step] = seconds;
            mark_planted();
        }
    }

    double saving = 0;
    MPI_Allreduce(worked, most, steps, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    for (int step = 0; step < steps; step++) saving += most[step] - worked[step];
    return end_job(mean_over_ranks(saving));
}
