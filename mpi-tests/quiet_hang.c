/* Hangs in a way that stops no verdicts: every rank polls for a message from the next. With the
 * argument "session", there is no MPI_COMM_WORLD and so no verdict to wait for. Once the file "resume"
 * exists the messages are sent, and the ranks make barriers until "finish" does. */
#include "common.h"
#include <fcntl.h>
#include <sys/syscall.h>

/* Straight to the kernel, since a recorded call would end the hang. */
static int exists(const char *name) { return syscall(SYS_faccessat, AT_FDCWD, name, F_OK) == 0; }

static void hang(MPI_Comm comm) {
    int rank = rank_in(comm), size = size_of(comm), done = 0;
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_BYTE, (rank + 1) % size, 0, comm, &request);
    while (!exists("resume") && !done) MPI_Test(&request, &done, MPI_STATUS_IGNORE); /* @poll */
    MPI_Send(NULL, 0, MPI_BYTE, (rank + size - 1) % size, 0, comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (done = 0; !done; work(0.01)) {
        done = exists("finish");
        MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_MAX, comm);
    }
}

int main(int argc, char **argv) {
#if MPI_VERSION >= 4
    if (argc > 1 && strcmp(argv[1], "session") == 0) {
        MPI_Session session;
        MPI_Group group;
        MPI_Comm comm;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, "hang", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        hang(comm);
        MPI_Comm_free(&comm);
        MPI_Group_free(&group);
        return MPI_Session_finalize(&session);
    }
#endif
    MPI_Init(&argc, &argv);
    hang(MPI_COMM_WORLD);
    return MPI_Finalize();
}
