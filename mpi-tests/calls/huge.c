/* Sizes that do not fit in 32 bits. A broadcast to oneself touches no memory, so none is needed. */
#include "expect.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    static char buffer[8];
    MPI_Datatype eight_gibibytes;
    MPI_Type_contiguous(1 << 30, MPI_DOUBLE, &eight_gibibytes);
    MPI_Type_commit(&eight_gibibytes);
    SENDS(world_rank(), 8L << 30, MPI_Bcast(buffer, 1 << 30, MPI_DOUBLE, 0, MPI_COMM_SELF));
    SENDS(world_rank(), 24L << 30, MPI_Bcast(buffer, 3, eight_gibibytes, 0, MPI_COMM_SELF));
#if MPI_VERSION >= 4 && !defined(OPEN_MPI)
    STATE(world_rank(), 5L << 30, 0, "MPI_Bcast"), MPI_Bcast_c(buffer, 5L << 30, MPI_BYTE, 0, MPI_COMM_SELF);
#endif
    MPI_Type_free(&eight_gibibytes);
    MPI_Finalize();
    return 0;
}
