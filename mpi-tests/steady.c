/* Works in steps of 1,000 sends and a reduction, and prints a result that needs every rank. Arguments:
 * the least number of steps, and a file to go on until. */
#include "footprint.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = world_rank(), least = (int)number_argument(argc, argv, 1, 100), steps = 0, goes_on = 1;
    double started = seconds_now();
    unsigned seed = 1;
    while (goes_on) {
        for (int count = 0; count < 1000; count++)
            MPI_Send(NULL, 0, MPI_BYTE, MPI_PROC_NULL, rand_r(&seed) % 32000, MPI_COMM_WORLD);
        work(0.002);
        steps++;
        goes_on = steps < least || (argc > 2 && access(argv[2], F_OK) != 0);
        MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    int all_steps;
    MPI_Reduce(&steps, &all_steps, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("steps %d\nseconds %f\n", all_steps, seconds_now() - started), fflush(stdout);
    MPI_Finalize();
    printf("peak %ld\n", peak_bytes());
    return 0;
}
