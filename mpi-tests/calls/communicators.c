/* Every way to make a communicator, on three ranks, and a message on each to see that peers are world ranks. */
#include "expect.h"

/* `members` are the world ranks of `comm`, in order. Frees it, so that MPI may hand out its handle again. */
static void pass_round(MPI_Comm comm, const int *members) {
    if (comm == MPI_COMM_NULL) return;
    int rank = rank_in(comm), size = size_of(comm), next = (rank + 1) % size, token = 0;
    MPI_Request request;
    CHECK(members[rank] == world_rank());
    SENDS(members[next], 4, MPI_Isend(&rank, 1, MPI_INT, next, 0, comm, &request));
    RECEIVES(members[(rank + size - 1) % size], 4,
             MPI_Recv(&token, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE));
    CALL(MPI_Wait(&request, MPI_STATUS_IGNORE));
    CALL(MPI_Comm_free(&comm));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    CHECK(world_size() == 3);
    const int backwards[] = {2, 1, 0}, rotated[] = {1, 2, 0}, ends[] = {2, 0}, me = world_rank();
    MPI_Comm reversed = reversed_world(), comm, grid;
    MPI_Group world, group;
    MPI_Request request;

    CALL(MPI_Comm_dup(reversed, &comm));
    pass_round(comm, backwards);
    CALL(MPI_Comm_split(MPI_COMM_WORLD, 0, (me + 2) % 3, &comm));
    pass_round(comm, rotated);
    CALL(MPI_Comm_dup_with_info(reversed, MPI_INFO_NULL, &comm));
    pass_round(comm, backwards);
    CALL(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, (me + 2) % 3, MPI_INFO_NULL, &comm));
    pass_round(comm, rotated);
    CALL(MPI_Comm_idup(reversed, &comm, &request));
    CALL(MPI_Wait(&request, MPI_STATUS_IGNORE));
    pass_round(comm, backwards);
    CALL(MPI_Comm_dup(MPI_COMM_SELF, &comm));
    pass_round(comm, &me);

    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 2, ends, &group);
    CALL(MPI_Comm_create(MPI_COMM_WORLD, group, &comm));
    pass_round(comm, ends);
    if (me != 1) {
        CALL(MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &comm));
        pass_round(comm, ends);
    }

    CALL(MPI_Cart_create(reversed, 2, (int[]){3, 1}, (int[]){1, 0}, 0, &grid));
    CALL(MPI_Cart_sub(grid, (int[]){0, 1}, &comm));
    pass_round(comm, &me);
    pass_round(grid, backwards);
    CALL(MPI_Dist_graph_create(reversed, 1, &me, (int[]){1}, (int[]){0}, (int[]){1}, MPI_INFO_NULL, 0, &comm));
    pass_round(comm, backwards);

    MPI_Group_free(&group);
    MPI_Group_free(&world);
    MPI_Finalize();
    return 0;
}
