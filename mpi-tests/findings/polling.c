/* Between balanced steps, two ranks look for a second for a message that nobody sends. */
#include "planted.h"

int main(int argc, char **argv) {
    start_job(&argc, &argv);
    CHECK(world_size() == 2);
    int peer = 1 - world_rank(), found;
    double polling = 0;
    send_backlog(peer);
    balanced_steps(15);
    mark_planted();
    for (double start = seconds_now(); polling < 1; polling = seconds_now() - start) {
        MPI_Iprobe(peer, 7, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE); /* @poll */
    }
    mark_planted();
    balanced_steps(15);
    receive_backlog(peer);
    return end_job(mean_over_ranks(polling));
}
