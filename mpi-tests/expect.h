/* Lets a program state, at each call, what a profile must say about it. The statements go to a file,
 * which the test compares with the run. Peers are world ranks, and sizes are bytes. */
#ifndef EXPECT_H
#define EXPECT_H

#include "common.h"
#include <fcntl.h>
#include <sys/syscall.h>

enum { NOBODY = -1, ANYBODY = -2 };

#define STATE(peer, out, in, text) expect(text, __FILE__, __LINE__, 1, peer, out, in)

#define MOVES(peer, out, in, call) (STATE(peer, out, in, #call), call)
#define SENDS(peer, bytes, call) (STATE(peer, bytes, 0, #call), call)
#define RECEIVES(peer, bytes, call) (STATE(peer, 0, bytes, #call), call)
#define WRITES(bytes, call) (STATE(NOBODY, bytes, 0, #call), call)
#define READS(bytes, call) (STATE(NOBODY, 0, bytes, #call), call)
#define CALL(call) (STATE(ANYBODY, 0, 0, #call), call)

/* Repeats a poll until it has set `flag`. */
#define POLL(flag, call) for (flag = 0; STATE(ANYBODY, 0, 0, #call), call, !flag;) work(1e-4)

static const char *expectations_file = "expected";

/* Works before MPI_Init and without a world communicator. */
static inline int launcher_rank(void) {
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    return atoi(rank ? rank : getenv("PMI_RANK"));
}

/* `text` begins with the call's name. Raw system calls keep this out of the profile. */
static inline void expect(const char *text, const char *file, int line, long count, int peer, long out, long in) {
    char statement[256];
    int length = snprintf(statement, sizeof statement, "%d,%.*s,%s:%d,%d,%ld,%ld,%ld\n", launcher_rank(),
                          (int)strcspn(text, "( "), text, strrchr(file, '/') + 1, line, peer, count, out, in);
    long descriptor = syscall(SYS_openat, AT_FDCWD, expectations_file, O_WRONLY | O_CREAT | O_APPEND, 0600);
    CHECK(syscall(SYS_write, descriptor, statement, length) == length);
    syscall(SYS_close, descriptor);
}

/* The world in reverse order, so that a communicator's rank is never mistaken for a world rank. */
static inline MPI_Comm reversed_world(void) {
    MPI_Comm comm;
    CALL(MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank(), &comm));
    return comm;
}

/* The world rank of a rank in reversed_world(). */
static inline int unreversed(int rank) { return world_size() - 1 - rank; }

#endif
