/* Calls MPI from inside MPI: from attribute, error, reduction and generalised-request callbacks. Two ranks. */
#include "expect.h"

static int peer;

static void swap_with_peer(void) {
    int out[3] = {0}, in[8];
    MPI_Request requests[2];
    RECEIVES(peer, 12, MPI_Irecv(in, 8, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &requests[0]));
    SENDS(peer, 12, MPI_Isend(out, 3, MPI_INT, peer, 0, MPI_COMM_WORLD, &requests[1]));
    CALL(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
}

static int on_copy(MPI_Comm comm, int key, void *state, void *old, void *new, int *copied) {
    (void)comm, (void)key, (void)state, (void)old, (void)new;
    *copied = 1;
    return MPI_SUCCESS;
}

/* Rank 0 waits a quarter of a second here, which is the time of the call around it. */
static int on_delete(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    if (world_rank() == 1) work(0.25);
    swap_with_peer();
    return MPI_SUCCESS;
}

static void on_error(MPI_Comm *comm, int *code, ...) {
    (void)comm, (void)code;
    swap_with_peer();
}

static void add(void *in, void *sum, int *count, MPI_Datatype *type) {
    MPI_Reduce_local(in, sum, *count, *type, MPI_SUM);
    SENDS(NOBODY, 0, MPI_Send(in, *count, *type, MPI_PROC_NULL, 0, MPI_COMM_WORLD));
}

static int on_query(void *state, MPI_Status *status) {
    (void)state;
    swap_with_peer();
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_BYTE, 0);
}

static int on_free(void *state) { return (void)state, MPI_SUCCESS; }
static int on_cancel(void *state, int complete) { return (void)state, (void)complete, MPI_SUCCESS; }

/* A receive completes in the same call that runs the callback, which has requests of its own. */
static void generalised_request(void) {
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int out[5] = {0}, in[8];
    CALL(MPI_Grequest_start(on_query, on_free, on_cancel, NULL, &requests[0]));
    MPI_Grequest_complete(requests[0]);
    RECEIVES(peer, 20, MPI_Irecv(in, 8, MPI_INT, peer, 1, MPI_COMM_WORLD, &requests[1]));
    SENDS(peer, 20, MPI_Send(out, 5, MPI_INT, peer, 1, MPI_COMM_WORLD));
    CALL(MPI_Waitall(2, requests, statuses));
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int key, one = 1, total;
    MPI_Comm comm, copy;
    MPI_Errhandler handler;
    MPI_Op sum;
    peer = 1 - world_rank();
    CALL(MPI_Comm_dup(MPI_COMM_WORLD, &comm));

    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    SENDS(ANYBODY, 0, MPI_Send(&one, 0, MPI_INT, 99, 0, comm));

    MPI_Op_create(add, 1, &sum);
    MOVES(NOBODY, 4, 4, MPI_Allreduce(&one, &total, 1, MPI_INT, sum, comm));
    CHECK(total == 2);
    MPI_Op_free(&sum);
    generalised_request();

    MPI_Comm_create_keyval(on_copy, on_delete, &key, NULL);
    MPI_Comm_set_attr(comm, key, NULL);
    CALL(MPI_Comm_dup(comm, &copy));
    CALL(MPI_Comm_free(&copy));
    CALL(MPI_Comm_free(&comm));
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
    MPI_Finalize();
    return 0;
}
