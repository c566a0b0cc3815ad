/* A stand-in for MPI, as serial builds of LAMMPS and MUMPS have: its own handles, and no PMPI names. */
#include <string.h>

int MPI_Init(int *argc, char ***argv) { return (void)argc, (void)argv, 0; }
int MPI_Finalize(void) { return 0; }
int MPI_Wait(int *request, int *status) { return *request = *status = 5, 0; }

/* A datatype is its size. */
int MPI_Allreduce(const void *out, void *in, int count, int type, int op, int comm) {
    memcpy(in, out, (size_t)(count * type));
    return op + comm;
}
