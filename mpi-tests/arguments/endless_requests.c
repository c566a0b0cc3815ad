/* Makes requests, datatypes and communicators without end, and prints how much the rank grew after warming up. */
#include "common.h"
#include <sys/resource.h>

static long peak_kibibytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void churn(int rounds) {
    int out = 0, in;
    MPI_Request request, receive;
    for (int round = 0; round < rounds; round++) {
        MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &receive);
        MPI_Isend(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
        MPI_Wait(&receive, MPI_STATUS_IGNORE);
        MPI_Irecv(&in, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, &request);
        MPI_Cancel(&request);
        MPI_Request_free(&request);
        MPI_Send_init(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
        if (round % 8 == 0) {
            MPI_Comm comm;
            MPI_Comm_dup(MPI_COMM_WORLD, &comm);
            MPI_Barrier(comm);
            MPI_Comm_free(&comm);
        }
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    churn(20000);
    long warm = peak_kibibytes();
    churn(100000);
    printf("grew %ld\n", peak_kibibytes() - warm);
    MPI_Finalize();
    return 0;
}
