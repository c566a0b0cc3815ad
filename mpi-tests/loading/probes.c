/* Marks regions and a value, and pauses the profile for 100 barriers and half a second. */
#include "expect.h"
#include <rankfold.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    double solving = 0;
    for (int step = 0; step < 3; step++) {
        double start = seconds_now();
        rankfold_region_begin("solve");
        work(0.05);
        rankfold_region_begin("halo");
        CALL(MPI_Barrier(MPI_COMM_WORLD));
        rankfold_region_end("halo");
        rankfold_region_end("solve");
        solving += seconds_now() - start;
        rankfold_value("residual", 2.5);
    }
    dprintf(STDOUT_FILENO, "solving %f\n", solving);

    MPI_Pcontrol(0);
    if (world_rank() == 1) work(0.5);
    for (int step = 0; step < 100; step++) MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pcontrol(1);
    CALL(MPI_Barrier(MPI_COMM_WORLD));
    MPI_Finalize();
    return 0;
}
