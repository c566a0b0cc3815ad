/* The C half of `mixed.F90`. */
#include "expect.h"

static int in[16];

void start_in_c_(void) { CALL(MPI_Init(NULL, NULL)); }

void receive_in_c_(const MPI_Fint *comm, const int *other, MPI_Fint *request) {
    MPI_Request started;
    RECEIVES(1 - world_rank(), 12, MPI_Irecv(in, 16, MPI_INT, *other, 0, MPI_Comm_f2c(*comm), &started));
    *request = MPI_Request_c2f(started);
}

void wait_in_c_(const MPI_Fint *request) {
    MPI_Request pending = MPI_Request_f2c(*request);
    CALL(MPI_Wait(&pending, MPI_STATUS_IGNORE));
}

static int on_delete(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    return CALL(MPI_Barrier(MPI_COMM_WORLD));
}

/* Libraries such as PETSc clean up like this, inside the program's MPI_Comm_free. */
void call_back_in_c_(const MPI_Fint *comm) {
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm_set_attr(MPI_Comm_f2c(*comm), key, NULL);
    MPI_Comm_free_keyval(&key);
}
