/* A job to look at: in each step rank 1 computes three times as long as the rest, and rank 0 sends to
 * rank 2. Arguments: the name of its region and of the file that rank 0 writes, and the most steps.
 * It ends sooner once the file `stop` exists. */
#include "common.h"
#include "rankfold.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    CHECK(argc > 2 && world_size() > 2);
    int rank = world_rank(), most = atoi(argv[2]), goes_on = 1;
    for (int step = 1; goes_on; step++) {
        if (rank == 0) MPI_Send(&step, 1, MPI_INT, 2, 0, MPI_COMM_WORLD); /* @send */
        if (rank == 2) MPI_Recv(&step, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        goes_on = step < most && (rank != 0 || access("stop", F_OK) != 0);
        rankfold_region_begin(argv[1]);
        work(rank == 1 ? 0.06 : 0.02);
        rankfold_region_end(argv[1]);
        MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD); /* @reduce */
    }
    if (rank == 0) {
        FILE *file = fopen(argv[1], "w");
        CHECK(file && fputs("done\n", file) >= 0 && fclose(file) == 0);
    }
    MPI_Finalize();
    return 0;
}
