/* The last rank is absent: it computes, or with the argument "parked" it sits in one MPI_Recv. The
 * others make as many broadcasts as the second argument says, and go on making
 * reductions. Once the file "return" exists the last rank joins them, and once "finish" does all end. */
#include "footprint.h"
#include <fcntl.h>
#include <sys/syscall.h>

static int root_finds(const char *name, MPI_Comm comm) {
    int exists = rank_in(comm) == 0 && access(name, F_OK) == 0;
    work(0.005);
    MPI_Allreduce(MPI_IN_PLACE, &exists, 1, MPI_INT, MPI_MAX, comm);
    return exists;
}

int main(int argc, char **argv) {
    MPI_Comm present;
    MPI_Init(&argc, &argv);
    int rank = world_rank(), last = world_size() - 1, is_parked = strcmp(argv[1], "parked") == 0;
    long calls = (long)number_argument(argc, argv, 2, 0), reductions = 0;
    MPI_Comm_split(MPI_COMM_WORLD, rank == last, 0, &present); /* @split */
    if (rank != last) {
        flood(calls);
        if (rank == 0) puts("sent"), fflush(stdout);
        do reductions++;
        while (!root_finds("return", present));
        if (rank == 0 && is_parked) MPI_Ssend(NULL, 0, MPI_BYTE, last, 0, MPI_COMM_WORLD);
    } else if (is_parked) {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* @parked */
    } else {
        /* Straight to the kernel, since a recorded call would end the absence. */
        while (syscall(SYS_faccessat, AT_FDCWD, "return", F_OK) != 0) work(0.005);
    }
    do reductions++;
    while (!root_finds("finish", MPI_COMM_WORLD));
    MPI_Comm_free(&present);
    MPI_Finalize();
    printf("reductions %ld\n", reductions);
    print_peak();
    return 0;
}
