/* Another profiler, as they are usually written: it wraps MPI through PMPI, and `pwrite` through RTLD_NEXT. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static int starts, sends, reductions, writes;

int MPI_Init(int *argc, char ***argv) {
    starts++;
    return PMPI_Init(argc, argv);
}

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm) {
    sends++;
    return PMPI_Send(buffer, count, type, peer, tag, comm);
}

/* rankfold's own exchange is made of these, and is none of the program's business. */
int MPI_Ireduce(const void *out, void *in, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm,
                MPI_Request *request) {
    reductions++;
    return PMPI_Ireduce(out, in, count, type, op, root, comm, request);
}

ssize_t pwrite(int descriptor, const void *buffer, size_t size, off_t offset) {
    ssize_t (*next)(int, const void *, size_t, off_t) = dlsym(RTLD_NEXT, "pwrite");
    writes += size == 77;
    return next(descriptor, buffer, size, offset);
}

int MPI_Finalize(void) {
    int code = PMPI_Finalize();
    dprintf(STDOUT_FILENO, "tool saw %d starts, %d sends, %d reductions, %d writes\n", starts, sends, reductions, writes);
    return code;
}
