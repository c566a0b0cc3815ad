/* Uses MPI through a session, on two ranks. With the argument `world`, inside MPI_Init and MPI_Finalize as well. */
#include "expect.h"

int main(int argc, char **argv) {
    int with_world = argc > 1 && strcmp(argv[1], "world") == 0, peer = 1 - launcher_rank(), data[8] = {0};
    MPI_Session session;
    MPI_Group all, backwards;
    MPI_Comm comm;
    if (with_world) CALL(MPI_Init(NULL, NULL));
    CALL(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session));
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Group_incl(all, 2, (int[]){1, 0}, &backwards);
    CALL(MPI_Comm_create_from_group(backwards, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm));
    int other = 1 - rank_in(comm);
    for (int step = 0; step < 5; step++) {
        MOVES(peer, 32, 32, MPI_Sendrecv_replace(data, 8, MPI_INT, other, 0, other, 0, comm, MPI_STATUS_IGNORE));
        MOVES(NOBODY, 8, 8, MPI_Allreduce(MPI_IN_PLACE, data, 2, MPI_INT, MPI_SUM, comm));
    }
    CALL(MPI_Comm_free(&comm));
    MPI_Group_free(&backwards);
    MPI_Group_free(&all);
    CALL(MPI_Session_finalize(&session));
    if (with_world) {
        CALL(MPI_Barrier(MPI_COMM_WORLD));
        CALL(MPI_Finalize());
    }
    return 0;
}
