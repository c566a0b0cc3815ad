/* Every remote access, under each kind of synchronisation and on each kind of window, on two ranks. */
#include "counts.h"

static int out[16], in[16];
/* The other rank in the window's group, and as a world rank. */
static int target, peer;

static void with_fences(MPI_Win window) {
    CALL(MPI_Win_fence(0, window));
    SENDS(peer, 16, MPI_Put(out, 4, MPI_INT, target, 0, 2, MPI_2INT, window));
    RECEIVES(peer, 20, MPI_Get(in, 5, MPI_INT, target, 8, 5, MPI_INT, window));
    SENDS(peer, 24, MPI_Accumulate(out, 6, MPI_INT, target, 16, 6, MPI_INT, MPI_SUM, window));
    SENDS(NOBODY, 0, MPI_Put(out, 4, MPI_INT, MPI_PROC_NULL, 0, 4, MPI_INT, window));
    RECEIVES(NOBODY, 0, MPI_Get(in, 4, MPI_INT, MPI_PROC_NULL, 0, 4, MPI_INT, window));
    CALL(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));
}

static void with_locks(MPI_Win window) {
    CALL(MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window));
    MOVES(peer, 12, 12, MPI_Get_accumulate(out, 3, MPI_INT, in, 3, MPI_INT, target, 0, 3, MPI_INT, MPI_SUM, window));
    CALL(MPI_Win_flush(target, window));
    /* MPI_NO_OP makes the origin's arguments meaningless. */
    RECEIVES(peer, 12, MPI_Get_accumulate(out, 3, MPI_INT, in, 3, MPI_INT, target, 0, 3, MPI_INT, MPI_NO_OP, window));
    CALL(MPI_Win_flush_local(target, window));
    MOVES(peer, 4, 4, MPI_Fetch_and_op(out, in, MPI_INT, target, 4, MPI_SUM, window));
    RECEIVES(peer, 4, MPI_Fetch_and_op(NULL, in + 1, MPI_INT, target, 5, MPI_NO_OP, window));
    MOVES(peer, 4, 4, MPI_Compare_and_swap(out, out + 1, in + 2, MPI_INT, target, 6, window));
    CALL(MPI_Win_unlock(target, window));

    MPI_Request requests[4];
    CALL(MPI_Win_lock_all(0, window));
    SENDS(peer, 4, MPI_Rput(out, 1, MPI_INT, target, 0, 1, MPI_INT, window, &requests[0]));
    RECEIVES(peer, 8, MPI_Rget(in, 2, MPI_INT, target, 4, 2, MPI_INT, window, &requests[1]));
    SENDS(peer, 12, MPI_Raccumulate(out, 3, MPI_INT, target, 8, 3, MPI_INT, MPI_SUM, window, &requests[2]));
    MOVES(peer, 16, 16,
          MPI_Rget_accumulate(out, 4, MPI_INT, in + 4, 4, MPI_INT, target, 16, 4, MPI_INT, MPI_SUM, window,
                              &requests[3]));
    CALL(MPI_Waitall(4, requests, MPI_STATUSES_IGNORE));
    CALL(MPI_Win_flush_local_all(window));
    CALL(MPI_Win_flush_all(window));
    CALL(MPI_Win_sync(window));
    CALL(MPI_Win_unlock_all(window));
}

static void with_epochs(MPI_Win window) {
    MPI_Group all, other;
    int done;
    MPI_Win_get_group(window, &all);
    MPI_Group_incl(all, 1, &target, &other);
    for (int polling = 0; polling < 2; polling++) {
        CALL(MPI_Win_post(other, 0, window));
        CALL(MPI_Win_start(other, 0, window));
        SENDS(peer, 28, MPI_Put(out, 7, MPI_INT, target, 0, 7, MPI_INT, window));
        CALL(MPI_Win_complete(window));
        if (polling) POLL(done, MPI_Win_test(window, &done));
        else CALL(MPI_Win_wait(window));
    }
    MPI_Group_free(&other);
    MPI_Group_free(&all);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    CHECK(world_size() == 2);
    MPI_Comm comm = reversed_world();
    MPI_Win window;
    static int exposed[64] __attribute__((aligned(64)));
    int *allocated;
    peer = 1 - world_rank();
    target = unreversed(peer);

    CALL(MPI_Win_allocate(sizeof exposed, 4, MPI_INFO_NULL, comm, &allocated, &window));
    with_fences(window);
    with_locks(window);
    CALL(MPI_Barrier(comm));
    with_epochs(window);
    CALL(MPI_Win_free(&window));
    CALL(MPI_Win_create(exposed, sizeof exposed, 4, MPI_INFO_NULL, comm, &window));
    /* A window outlives its communicator. */
    CALL(MPI_Comm_free(&comm));
    with_fences(window);
    CALL(MPI_Win_free(&window));

    /* These may get the handle of a window with the other order of ranks. */
    target = peer;
    CALL(MPI_Win_allocate_shared(sizeof exposed, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &allocated, &window));
    with_fences(window);
    CALL(MPI_Win_free(&window));
    CALL(MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &window));
    CALL(MPI_Win_attach(window, exposed, sizeof exposed));
    CALL(MPI_Win_detach(window, exposed));
    CALL(MPI_Win_free(&window));
    MPI_Finalize();
    return 0;
}
