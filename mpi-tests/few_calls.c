/* Three barriers. It uses no name that rankfold lacks, so `--as-needed` would drop MPICH's library from it. */
#include <mpi.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    for (int step = 0; step < 3; step++) MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
