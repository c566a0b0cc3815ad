/* Between balanced steps, rank 0 works alone for a second. */
#include "planted.h"

int main(int argc, char **argv) {
    start_job(&argc, &argv);
    int answer = 42;
    balanced_steps(30);
    mark_planted();
    double alone = world_rank() == 0 ? work(1.0) : 0;
    MPI_Bcast(&answer, 1, MPI_INT, 0, MPI_COMM_WORLD); /* @after */
    mark_planted();
    balanced_steps(30);
    return end_job(imbalance_of(alone));
}
