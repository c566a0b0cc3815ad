/* Makes a collective call in each of its forms: blocking, non-blocking and, from MPI 4, persistent. */
#ifndef COLLECTIVE_H
#define COLLECTIVE_H

#include "counts.h"

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT(out, in, name, function, ...)                                                                       \
    STATE(ANYBODY, 0, 0, name);                                                                                        \
    function(__VA_ARGS__, MPI_INFO_NULL, &request);                                                                    \
    MOVES(ANYBODY, out, in, MPI_Start(&request));                                                                      \
    CALL(MPI_Wait(&request, MPI_STATUS_IGNORE));                                                                       \
    CALL(MPI_Request_free(&request))
#else
#define PERSISTENT(...)
#endif

#define COLLECTIVE(root, out, in, blocking, nonblocking, ...)                                                          \
    do {                                                                                                               \
        MPI_Request request;                                                                                           \
        STATE(root, out, in, "MPI_" #blocking);                                                                        \
        SIZED(MPI_##blocking)(__VA_ARGS__);                                                                            \
        STATE(root, out, in, "MPI_" #nonblocking);                                                                     \
        SIZED(MPI_##nonblocking)(__VA_ARGS__, &request);                                                               \
        CALL(MPI_Wait(&request, MPI_STATUS_IGNORE));                                                                   \
        PERSISTENT(out, in, "MPI_" #blocking "_init", SIZED(MPI_##blocking##_init), __VA_ARGS__);                      \
    } while (0)

#endif
