/* Times what a preloaded tool adds to one kind of call, on one rank: calls CASE ROUNDS.
 *
 * A shared machine changes its speed from one moment to the next, so each round makes its calls
 * in two ways, in short turns: by the names that tools wrap, and by those that reach MPI or the C
 * library directly. It also times a pair of clock reads, which is the least that a tracer can add.
 * Prints a line a round, in nanoseconds a call: "round BARE ADDED CLOCK". Then "background NS" is the
 * processor time of the tool's own threads, for each wrapped call.
 */
#define _GNU_SOURCE
#include "counter.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Long enough to hold many drains of a ring and several sealed chunks. */
enum { BATCH = 98304, SLICE = BATCH / 32, MAX_ROUNDS = 1000 };

#define CALL(name, ...) (wrapped ? MPI_##name(__VA_ARGS__) : PMPI_##name(__VA_ARGS__))

static char out[4096], in[4096];
static int rounds, file;
static MPI_Request never_completes;
static pthread_barrier_t together;
static _Thread_local volatile uint64_t sink;
static ssize_t (*bare_pwrite)(int, const void *, size_t, off_t);

static void send_to_nobody(bool wrapped, int calls) {
    for (int i = 0; i < calls; i++) CALL(Send, out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

static void send_with_many_tags(bool wrapped, int calls) {
    for (int i = 0; i < calls; i++) CALL(Send, out, 1, MPI_DOUBLE, MPI_PROC_NULL, i % 1024, MPI_COMM_WORLD);
}

static void send_between_clock_reads(bool reads_clock, int calls) {
    for (int i = 0; i < calls; i++) {
        uint64_t start = reads_clock ? counter() : 0;
        PMPI_Send(out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        if (reads_clock) sink = counter() - start;
    }
}

static inline void exchange_with_self(bool wrapped, int tag) {
    MPI_Request requests[2];
    CALL(Irecv, in, 1, MPI_DOUBLE, 0, tag, MPI_COMM_WORLD, &requests[0]);
    CALL(Isend, out, 1, MPI_DOUBLE, 0, tag, MPI_COMM_WORLD, &requests[1]);
    CALL(Waitall, 2, requests, MPI_STATUSES_IGNORE);
}

static void exchange(bool wrapped, int calls) {
    for (int i = 0; i < calls / 3; i++) exchange_with_self(wrapped, 0);
}

/* The worst case for an encoding that counts on repetition. */
static void exchange_with_new_tags(bool wrapped, int calls) {
    static int tag;
    for (int i = 0; i < calls / 3; i++) exchange_with_self(wrapped, tag = (tag + 1) % 32768);
}

static void reduce_alone(bool wrapped, int calls) {
    for (int i = 0; i < calls; i++) CALL(Allreduce, out, in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void probe_in_vain(bool wrapped, int calls) {
    int flag;
    for (int i = 0; i < calls; i++) CALL(Iprobe, 0, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
}

static void test_in_vain(bool wrapped, int calls) {
    int flag;
    for (int i = 0; i < calls; i++) CALL(Test, &never_completes, &flag, MPI_STATUS_IGNORE);
}

/* Of no bytes, so that the file system's own noise does not drown the difference. */
static void write_nothing(bool wrapped, int calls) {
    for (int i = 0; i < calls; i++)
        if ((wrapped ? pwrite(file, out, 0, 0) : bare_pwrite(file, out, 0, 0)) != 0) abort();
}

static const struct Case {
    const char *name;
    void (*make_calls)(bool wrapped, int calls);
    int threads;
} cases[] = {
    {"tags", send_with_many_tags, 0},   {"allreduce", reduce_alone, 0},
    {"exchange", exchange, 0},          {"new-tags", exchange_with_new_tags, 0},
    {"iprobe", probe_in_vain, 0},       {"test", test_in_vain, 0},
    {"pwrite", write_nothing, 0},       {"one-thread", send_to_nobody, 1},
    {"two-threads", send_to_nobody, 2},
};
static const struct Case *chosen;

static double nanoseconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

/* A lone thread shares its core with the tool's, whose time is counted apart. Threads that call at once may also wait. */
static double nanoseconds(void) { return nanoseconds_on(chosen->threads ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID); }

/* Nanoseconds a call, over a batch each without and with the flag. */
struct Times {
    double without, with;
};

static struct Times time_in_turn(void (*make_calls)(bool, int)) {
    /* Threads must stay in step, so they do not take turns within a batch. */
    int slice = chosen->threads ? BATCH : SLICE;
    struct Times times = {0, 0};
    for (int turn = 0; turn < 2 * BATCH / slice; turn++) {
        pthread_barrier_wait(&together);
        double start = nanoseconds();
        make_calls(turn % 2, slice);
        *(turn % 2 ? &times.with : &times.without) += (nanoseconds() - start) / BATCH;
    }
    return times;
}

struct Round {
    struct Times calls, clock;
};

static _Atomic int64_t measuring_nanoseconds;

static void *measure(void *results) {
    double began = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID);
    for (struct Round *round = results; round < (struct Round *)results + rounds; round++) {
        round->clock = time_in_turn(send_between_clock_reads);
        round->calls = time_in_turn(chosen->make_calls);
    }
    measuring_nanoseconds += (int64_t)(nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) - began);
    return NULL;
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 3 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0) chosen = &cases[i];
    if (!chosen || (rounds = atoi(argv[2])) < 1 || rounds > MAX_ROUNDS) return 2;
    *(void **)&bare_pwrite = dlsym(dlopen("libc.so.6", RTLD_NOW), "pwrite");

    int provided, threads = chosen->threads == 2 ? 2 : 1;
    MPI_Init_thread(&argc, &argv, chosen->threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    if (chosen->make_calls == write_nothing) file = open("written", O_WRONLY | O_CREAT, 0600);
    if (chosen->make_calls == test_in_vain) MPI_Irecv(in, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, &never_completes);

    static struct Round results[2][MAX_ROUNDS];
    pthread_t other;
    pthread_barrier_init(&together, NULL, threads);
    double began = nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID);
    if (threads == 2) pthread_create(&other, NULL, measure, results[1]);
    measure(results[0]);
    if (threads == 2) pthread_join(other, NULL);
    double background = nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID) - began - (double)measuring_nanoseconds;
    printf("background %f\n", background / BATCH / rounds / threads);
    for (int thread = 0; thread < threads; thread++)
        for (struct Round *round = results[thread]; round < results[thread] + rounds; round++)
            printf("round %f %f %f\n", round->calls.without, round->calls.with - round->calls.without,
                   round->clock.with - round->clock.without);

    if (chosen->make_calls == test_in_vain) {
        MPI_Send(out, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
        MPI_Wait(&never_completes, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
