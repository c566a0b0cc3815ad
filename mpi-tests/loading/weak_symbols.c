/* Uses MPI 4 calls wherever their weak symbols are defined, and older ones elsewhere, as mpi4py's wheel does. */
#include "expect.h"

#if MPI_VERSION < 4
int MPI_Bcast_c(void *, MPI_Count, MPI_Datatype, int, MPI_Comm);
int MPI_Alltoallv_c(const void *, const MPI_Count *, const MPI_Aint *, MPI_Datatype, void *, const MPI_Count *,
                    const MPI_Aint *, MPI_Datatype, MPI_Comm);
int MPI_Isendrecv_replace(void *, int, MPI_Datatype, int, int, int, int, MPI_Comm, MPI_Request *);
int MPI_Barrier_init(MPI_Comm, MPI_Info, MPI_Request *);
#endif
#pragma weak MPI_Bcast_c
#pragma weak MPI_Alltoallv_c
#pragma weak MPI_Isendrecv_replace
#pragma weak MPI_Barrier_init

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request request = MPI_REQUEST_NULL;
    int me = world_rank(), peer = 1 - me, out[2] = {me, me}, in[2], value = 7 * me;

    if (MPI_Bcast_c) MPI_Bcast_c(&value, 1, MPI_INT, 1, world);
    else MPI_Bcast(&value, 1, MPI_INT, 1, world);
    CHECK(value == 7);

    MPI_Count counts[] = {1, 1};
    MPI_Aint places[] = {0, 1};
    if (MPI_Alltoallv_c) MPI_Alltoallv_c(out, counts, places, MPI_INT, in, counts, places, MPI_INT, world);
    else MPI_Alltoallv(out, (int[]){1, 1}, (int[]){0, 1}, MPI_INT, in, (int[]){1, 1}, (int[]){0, 1}, MPI_INT, world);
    CHECK(in[0] == 0 && in[1] == 1);

    if (MPI_Isendrecv_replace) MPI_Isendrecv_replace(out, 1, MPI_INT, peer, 0, peer, 0, world, &request);
    else MPI_Sendrecv_replace(out, 1, MPI_INT, peer, 0, peer, 0, world, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(out[0] == peer);

    if (MPI_Barrier_init) {
        CHECK(MPI_Barrier_init(world, MPI_INFO_NULL, &request) == MPI_SUCCESS);
        MPI_Request_free(&request);
    }
    MPI_Finalize();
    return 0;
}
