/* Every rank sends to every other in turn, 20 times. Each prints its host's name and clock. */
#include "common.h"

int main(int argc, char **argv) {
    char host[64];
    MPI_Init(&argc, &argv);
    int rank = world_rank(), size = world_size();
    gethostname(host, sizeof host);
    printf("%s %f\n", host, seconds_now());
    for (int lap = 0; lap < 20; lap++) {
        work(0.01);
        for (int from = 0; from < size; from++) {
            for (int to = 0; to < size; to++) {
                /* The receiver is waiting by then, so the message takes as little time as it can. */
                if (from != to && rank == from) work(0.0005), MPI_Send(&lap, 1, MPI_INT, to, 0, MPI_COMM_WORLD);
                if (from != to && rank == to) MPI_Recv(host, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            }
        }
    }
    MPI_Finalize();
    return 0;
}
