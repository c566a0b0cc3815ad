/* Between balanced steps, two ranks trade an array for a second, one number at a time. */
#include "planted.h"

int main(int argc, char **argv) {
    start_job(&argc, &argv);
    CHECK(world_size() == 2);
    int peer = 1 - world_rank();
    double flooding = 0, number = 0;
    send_backlog(peer);
    balanced_steps(15);
    mark_planted();
    for (double start = seconds_now(); flooding < 1; flooding = mean_over_ranks(seconds_now() - start)) {
        for (int element = 0; element < 1000; element++) {
            MPI_Sendrecv_replace(&number, 1, MPI_DOUBLE, peer, 7, peer, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* @send */
        }
    }
    mark_planted();
    balanced_steps(15);
    receive_backlog(peer);
    return end_job(flooding);
}
