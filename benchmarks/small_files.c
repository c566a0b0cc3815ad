/* Each rank makes, writes 100 bytes to, closes and removes many files (the argument). */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    static const char content[100];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int number = 0, files = atoi(argv[1]); number < files; number++) {
        char name[32];
        snprintf(name, sizeof name, "file-%d-%d", rank, number);
        int file = open(name, O_CREAT | O_WRONLY, 0600);
        if (write(file, content, sizeof content) != sizeof content || close(file) != 0 || unlink(name) != 0) abort();
    }
    MPI_Finalize();
    return 0;
}
