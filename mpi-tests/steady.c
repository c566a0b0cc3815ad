/* Works in steps of 1,000 broadcasts and a reduction, and prints a result that needs every rank. Arguments:
 * the least number of steps, and a file to go on until. */
#include "footprint.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank = world_rank(), least = (int)number_argument(argc, argv, 1, 30), steps = 0, goes_on = 1;
    while (goes_on) {
        flood(1000);
        work(0.002);
        steps++;
        goes_on = steps < least || (argc > 2 && access(argv[2], F_OK) != 0);
        MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    int all_steps;
    MPI_Reduce(&steps, &all_steps, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("steps %d\n", all_steps), fflush(stdout);
    MPI_Finalize();
    print_peak();
    return 0;
}
