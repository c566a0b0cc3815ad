/* Rank 1 is late in every way that MPI has. Prints how long rank 0 had to wait in each, by the clock that both read. */
#include "common.h"

#define WORLD MPI_COMM_WORLD
enum { STEPS = 30, LARGE = 16 << 20 };

static int rank, value, sum;
static double ready[STEPS];
static char *large;
static MPI_Request request, persistent;
static MPI_Comm copy;
static MPI_Win window;
static MPI_Status statuses[2];

static void send(void) { MPI_Send(&value, 1, MPI_INT, 0, 0, WORLD); }
static void receive(void) { MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, statuses); }

static void blocking(void) {
    MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, statuses); /* @blocking */
}

static void nonblocking(void) {
    MPI_Irecv(&value, 1, MPI_INT, 1, 0, WORLD, &request);
    MPI_Wait(&request, statuses); /* @nonblocking */
}

static void restarted(void) {
    MPI_Start(&persistent);
    MPI_Wait(&persistent, statuses); /* @restarted */
}

static void wildcard(void) {
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    MPI_Waitany(1, &request, &sum, statuses); /* @wildcard */
}

static void probed(void) {
    MPI_Probe(1, 0, WORLD, statuses); /* @probed */
    MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, statuses);
}

static void polled(void) {
    MPI_Irecv(&value, 1, MPI_INT, 1, 0, WORLD, &request);
    for (int is_done = 0; !is_done;) MPI_Test(&request, &is_done, statuses); /* @polled */
}

/* Work comes between the test and the wait. */
static void tested_once(void) {
    MPI_Irecv(&value, 1, MPI_INT, 1, 0, WORLD, &request);
    MPI_Test(&request, &(int){0}, statuses);
    work(0.001);
    ready[sum] = seconds_now();
    MPI_Wait(&request, statuses); /* @tested_once */
}

static void send_again(void) {
    send();
    work(0.003);
    ready[sum] = seconds_now();
    send();
}

static void taken_twice(void) {
    MPI_Message messages[2];
    MPI_Mprobe(1, 0, WORLD, &messages[0], statuses);
    ready[sum] = seconds_now();
    MPI_Mprobe(1, 0, WORLD, &messages[1], statuses); /* @taken_twice */
    for (int nth = 0; nth < 2; nth++) MPI_Mrecv(&value, 1, MPI_INT, &messages[nth], statuses);
}

/* The numbers of the messages must hold through a burst that is only counted. */
static void burst(void) {
    for (int nth = 0; nth < 1500; nth++) {
        MPI_Irecv(&value, 1, MPI_INT, 1 - rank, 0, WORLD, &request);
        MPI_Send(&rank, 1, MPI_INT, 1 - rank, 0, WORLD);
        MPI_Wait(&request, statuses);
    }
    if (rank == 1) work(0.003);
    ready[sum] = seconds_now();
}

static void send_after_burst(void) {
    burst();
    send();
}

static void after_burst(void) {
    burst();
    MPI_Recv(&value, 1, MPI_INT, 1, 0, WORLD, statuses); /* @after_burst */
}

/* The message that was sent first is received last. */
static void send_two(void) {
    MPI_Send(&value, 1, MPI_INT, 0, 1, WORLD);
    work(0.004);
    ready[sum] = seconds_now();
    MPI_Send(&value, 1, MPI_INT, 0, 2, WORLD);
}

static void reordered(void) {
    MPI_Recv(&value, 1, MPI_INT, 1, 2, WORLD, statuses); /* @reordered */
    MPI_Recv(&value, 1, MPI_INT, 1, 1, WORLD, statuses);
}

static void cancelled(void) {
    MPI_Irecv(&value, 1, MPI_INT, 1, 3, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, statuses);
    MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD);
    MPI_Recv(&value, 1, MPI_INT, 1, 3, WORLD, statuses); /* @cancelled */
}

static void send_when_asked(void) {
    receive();
    MPI_Send(&value, 1, MPI_INT, 0, 3, WORLD);
}

static void send_large(void) { MPI_Send(large, LARGE, MPI_BYTE, 0, 0, WORLD); }

static void heavy(void) {
    MPI_Recv(large, LARGE, MPI_BYTE, 1, 0, WORLD, statuses); /* @heavy */
}

static void synchronous(void) {
    MPI_Ssend(&value, 1, MPI_INT, 1, 0, WORLD); /* @synchronous */
}

static void unmatched(void) {
    MPI_Issend(&value, 1, MPI_INT, 1, 0, WORLD, &request);
    MPI_Waitall(1, &request, statuses); /* @unmatched */
}

static void buffered(void) {
    MPI_Send(&value, 1, MPI_INT, 1, 0, WORLD); /* @buffered */
}

static void all(void) {
    MPI_Allreduce(&value, &sum, 1, MPI_INT, MPI_SUM, copy); /* @all */
}

static void to_root(void) {
    MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, 0, WORLD); /* @to_root */
}

static void from_root(void) {
    MPI_Bcast(&value, 1, MPI_INT, 1, WORLD); /* @from_root */
}

static void early_root(void) {
    MPI_Bcast(&value, 1, MPI_INT, 0, WORLD); /* @early_root */
}

static void deferred(void) {
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, statuses); /* @deferred */
}

static void fenced(void) {
    MPI_Win_fence(0, window); /* @fenced */
}

static void run(const char *name, void (*early)(void), void (*late)(void)) {
    for (int step = 0; step < STEPS; step++) {
        PMPI_Barrier(WORLD);
        if (rank == 1) work(0.002 * (1 + step % 3));
        ready[sum = step] = seconds_now();
        (rank == 0 ? early : late)();
    }
    double both[2][STEPS], waited = 0;
    PMPI_Allgather(ready, STEPS, MPI_DOUBLE, both, STEPS, MPI_DOUBLE, WORLD);
    for (int step = 0; step < STEPS; step++) waited += both[1][step] > both[0][step] ? both[1][step] - both[0][step] : 0;
    if (rank == 0) printf("%s %f\n", name, waited);
}

#define RUN(early, late) run(#early, early, late)

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    rank = world_rank();
    large = memset(malloc(LARGE), 1, LARGE);
    MPI_Comm_dup(WORLD, &copy);
    MPI_Win_allocate(8, 1, MPI_INFO_NULL, WORLD, &(void *){NULL}, &window);
    MPI_Recv_init(&value, 1, MPI_INT, 1, 0, WORLD, &persistent);
    RUN(blocking, send);
    RUN(nonblocking, send);
    RUN(restarted, send);
    RUN(wildcard, send);
    RUN(probed, send);
    RUN(polled, send);
    RUN(tested_once, send);
    RUN(taken_twice, send_again);
    RUN(after_burst, send_after_burst);
    RUN(reordered, send_two);
    RUN(cancelled, send_when_asked);
    RUN(heavy, send_large);
    RUN(synchronous, receive);
    RUN(unmatched, receive);
    RUN(buffered, receive);
    RUN(all, all);
    RUN(to_root, to_root);
    RUN(from_root, from_root);
    RUN(early_root, early_root);
    RUN(deferred, deferred);
    RUN(fenced, fenced);
    MPI_Request_free(&persistent);
    MPI_Win_free(&window);
    MPI_Finalize();
}
