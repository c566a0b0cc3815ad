/* Every way to send, receive, probe and complete, round a ring. Receive buffers are larger than the messages. */
#include "counts.h"

enum { ROOM = 100 };
static int out[ROOM], in[4][ROOM];
static MPI_Comm comm;
/* Ranks in `comm`, and the same as world ranks. */
static int next, previous, to, from;

/* Returns once the next rank has posted its receives too, as a ready send requires. */
static void post(MPI_Request *requests, int count, int first_size) {
    for (int i = 0; i < count; i++)
        RECEIVES(from, 4 * (first_size + i), MPI_Irecv(in[i], ROOM, MPI_INT, previous, i, comm, &requests[i]));
    CALL(MPI_Barrier(comm));
}

static void send_modes(void) {
    MPI_Request requests[8];
    MPI_Status statuses[8];
    post(requests, 4, 1);
    SENDS(to, 4, MPI_Send(out, 1, MPI_INT, next, 0, comm));
    SENDS(to, 8, MPI_Bsend(out, 2, MPI_INT, next, 1, comm));
    SENDS(to, 12, MPI_Ssend(out, 3, MPI_INT, next, 2, comm));
    SENDS(to, 16, MPI_Rsend(out, 4, MPI_INT, next, 3, comm));
    CALL(MPI_Waitall(4, requests, MPI_STATUSES_IGNORE));

    post(requests, 4, 5);
    SENDS(to, 20, MPI_Isend(out, 5, MPI_INT, next, 0, comm, &requests[4]));
    SENDS(to, 24, MPI_Ibsend(out, 6, MPI_INT, next, 1, comm, &requests[5]));
    SENDS(to, 28, MPI_Issend(out, 7, MPI_INT, next, 2, comm, &requests[6]));
    SENDS(to, 32, MPI_Irsend(out, 8, MPI_INT, next, 3, comm, &requests[7]));
    CALL(MPI_Waitall(8, requests, statuses));
    CHECK(statuses[3].MPI_TAG == 3 && statuses[3].MPI_SOURCE == previous && in[3][7] == from);
}

static void blocking_receives(void) {
    MPI_Status status;
    SENDS(to, 36, MPI_Bsend(out, 9, MPI_INT, next, 5, comm));
    RECEIVES(from, 36, MPI_Recv(in, ROOM, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status));
    CHECK(status.MPI_SOURCE == previous && status.MPI_TAG == 5);
    SENDS(to, 40, MPI_Bsend(out, 10, MPI_INT, next, 6, comm));
    RECEIVES(from, 40, MPI_Recv(in, ROOM, MPI_INT, MPI_ANY_SOURCE, 6, comm, MPI_STATUS_IGNORE));
    SENDS(to, 0, MPI_Bsend(NULL, 0, MPI_INT, next, 7, comm));
    RECEIVES(from, 0, MPI_Recv(in, ROOM, MPI_INT, previous, 7, comm, MPI_STATUS_IGNORE));
    MOVES(to, 4 * (1 + world_rank()), 4 * (1 + from),
          MPI_Sendrecv(out, 1 + world_rank(), MPI_INT, next, 8, in, ROOM, MPI_INT, MPI_ANY_SOURCE, 8, comm,
                       MPI_STATUS_IGNORE));
    MOVES(to, 44, 44, MPI_Sendrecv_replace(in, 11, MPI_INT, next, 9, previous, 9, comm, &status));
}

static void null_process(void) {
    MPI_Request requests[2];
    SENDS(NOBODY, 0, MPI_Send(out, 9, MPI_INT, MPI_PROC_NULL, 0, comm));
    RECEIVES(NOBODY, 0, MPI_Recv(in, 9, MPI_INT, MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE));
    SENDS(NOBODY, 0, MPI_Isend(out, 9, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[0]));
    RECEIVES(NOBODY, 0, MPI_Irecv(in, 9, MPI_INT, MPI_PROC_NULL, 0, comm, &requests[1]));
    CALL(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    SENDS(NOBODY, 0, MPI_Sendrecv_replace(in, 9, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE));
}

static void probes(void) {
    MPI_Message message;
    MPI_Request request;
    int found;
    for (int tag = 0; tag < 3; tag++) SENDS(to, 48 + 4 * tag, MPI_Bsend(out, 12 + tag, MPI_INT, next, tag, comm));
    MOVES(from, 0, 0, MPI_Probe(MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE));
    POLL(found, MPI_Iprobe(previous, 0, comm, &found, MPI_STATUS_IGNORE));
    RECEIVES(from, 48, MPI_Recv(in, ROOM, MPI_INT, previous, 0, comm, MPI_STATUS_IGNORE));
    MOVES(from, 0, 0, MPI_Mprobe(MPI_ANY_SOURCE, 1, comm, &message, MPI_STATUS_IGNORE));
    RECEIVES(from, 52, MPI_Mrecv(in, ROOM, MPI_INT, &message, MPI_STATUS_IGNORE));
    POLL(found, MPI_Improbe(MPI_ANY_SOURCE, 2, comm, &found, &message, MPI_STATUS_IGNORE));
    RECEIVES(from, 56, MPI_Imrecv(in, ROOM, MPI_INT, &message, &request));
    CALL(MPI_Wait(&request, MPI_STATUS_IGNORE));
    MOVES(NOBODY, 0, 0, MPI_Mprobe(MPI_PROC_NULL, 0, comm, &message, MPI_STATUS_IGNORE));
    RECEIVES(NOBODY, 0, MPI_Mrecv(in, ROOM, MPI_INT, &message, MPI_STATUS_IGNORE));
    for (int i = 0; i < 1000; i++) CALL(MPI_Iprobe(previous, 99, comm, &found, MPI_STATUS_IGNORE));
}

/* Three receives of different sizes, with a null request among them so that indices matter. */
static void exchange(MPI_Request requests[4]) {
    for (int i = 0; i < 4; i++) {
        requests[i] = MPI_REQUEST_NULL;
        if (i == 1) continue;
        RECEIVES(from, 80 + 4 * i, MPI_Irecv(in[i], ROOM, MPI_INT, MPI_ANY_SOURCE, i, comm, &requests[i]));
        SENDS(to, 80 + 4 * i, MPI_Bsend(out, 20 + i, MPI_INT, next, i, comm));
    }
}

static void completions(MPI_Status *status, MPI_Status *statuses) {
    MPI_Request requests[4];
    int flag, index, done, indices[4];
    exchange(requests);
    for (int i = 0; i < 4; i++) CALL(MPI_Wait(&requests[i], status));
    exchange(requests);
    for (int i = 0; i < 4; i++) POLL(flag, MPI_Test(&requests[i], &flag, status));
    exchange(requests);
    do CALL(MPI_Waitany(4, requests, &index, status));
    while (index != MPI_UNDEFINED);
    exchange(requests);
    do POLL(flag, MPI_Testany(4, requests, &index, &flag, status));
    while (index != MPI_UNDEFINED);
    exchange(requests);
    do CALL(MPI_Waitsome(4, requests, &done, indices, statuses));
    while (done != MPI_UNDEFINED);
    exchange(requests);
    do POLL(done, MPI_Testsome(4, requests, &done, indices, statuses));
    while (done != MPI_UNDEFINED);
    exchange(requests);
    POLL(flag, MPI_Testall(4, requests, &flag, statuses));
    exchange(requests);
    POLL(flag, MPI_Request_get_status(requests[0], &flag, status));
    CALL(MPI_Waitall(4, requests, statuses));
    CALL(MPI_Waitall(0, NULL, statuses));
}

static void persistent(void) {
    MPI_Request requests[8];
    for (int i = 0; i < 4; i++) CALL(MPI_Recv_init(in[i], ROOM, MPI_INT, MPI_ANY_SOURCE, i, comm, &requests[i]));
    CALL(MPI_Send_init(out, 1, MPI_INT, next, 0, comm, &requests[4]));
    CALL(MPI_Bsend_init(out, 2, MPI_INT, next, 1, comm, &requests[5]));
    CALL(MPI_Ssend_init(out, 3, MPI_INT, next, 2, comm, &requests[6]));
    CALL(MPI_Rsend_init(out, 4, MPI_INT, next, 3, comm, &requests[7]));
    for (int round = 0; round < 2; round++) {
        RECEIVES(ANYBODY, 40, MPI_Startall(4, requests));
        CALL(MPI_Barrier(comm));
        SENDS(ANYBODY, 40, MPI_Startall(4, requests + 4));
        CALL(MPI_Waitall(8, requests, MPI_STATUSES_IGNORE));
    }
    RECEIVES(from, 8, MPI_Start(&requests[1]));
    SENDS(to, 8, MPI_Start(&requests[5]));
    /* An inactive request completes at once, and moves nothing. */
    for (int again = 0; again < 2; again++) CALL(MPI_Waitall(8, requests, MPI_STATUSES_IGNORE));
    for (int i = 0; i < 8; i++) CALL(MPI_Request_free(&requests[i]));
}

int main(int argc, char **argv) {
    static char attached[1 << 16];
    MPI_Status status, statuses[4];
    CALL(MPI_Init(&argc, &argv));
    MPI_Buffer_attach(attached, sizeof attached);
    comm = reversed_world();
    next = (rank_in(comm) + 1) % world_size();
    previous = (rank_in(comm) + world_size() - 1) % world_size();
    to = unreversed(next);
    from = unreversed(previous);
    for (int i = 0; i < ROOM; i++) out[i] = world_rank();

    send_modes();
    blocking_receives();
    null_process();
    probes();
    completions(&status, statuses);
    completions(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE);
    persistent();
    CALL(MPI_Comm_free(&comm));
    CALL(MPI_Finalize());
    return 0;
}
