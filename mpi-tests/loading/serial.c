/* A program for `serial_stubs.c`. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Finalize(void);
int MPI_Wait(int *request, int *status);
int MPI_Allreduce(const void *out, void *in, int count, int type, int op, int comm);

int main(int argc, char **argv) {
    int out = 42, in = 0, request = 1, status = 0;
    MPI_Init(&argc, &argv);
    int code = MPI_Allreduce(&out, &in, 1, sizeof out, 3, 4);
    MPI_Wait(&request, &status);
    printf("%d %d %d %d\n", in, code, request, status);
    return MPI_Finalize();
}
