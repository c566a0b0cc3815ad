/* Times one kind of call in a tight loop, on one rank: calls CASE BATCHES.
 *
 * Prints the median batch's nanoseconds a call. The case "clock" is "send" between two reads of the
 * processor's counter, which is the least that any tracer can add.
 */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Long enough to hold many drains of a ring and several sealed chunks. */
enum { BATCH = 98304, MAX_BATCHES = 1000 };

static char out[4096], in[4096];
static int batches, file;
static MPI_Request never_completes;
static pthread_barrier_t together;
static volatile uint64_t sink;

static inline uint64_t counter(void) {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

static void send_to_nobody(void) {
    for (int i = 0; i < BATCH; i++) MPI_Send(out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

static void send_between_clock_reads(void) {
    for (int i = 0; i < BATCH; i++) {
        uint64_t start = counter();
        MPI_Send(out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        sink = counter() - start;
    }
}

static inline void exchange_with_self(int count, int tag) {
    MPI_Request requests[2];
    MPI_Irecv(in, count, MPI_DOUBLE, 0, tag, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, count, MPI_DOUBLE, 0, tag, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void exchange(void) {
    for (int i = 0; i < BATCH / 3; i++) exchange_with_self(1, 0);
}

/* The worst case for an encoding that counts on repetition. */
static void exchange_with_new_tags(void) {
    for (int i = 0; i < BATCH / 3; i++) exchange_with_self(1, i);
}

static void probe_in_vain(void) {
    int flag;
    for (int i = 0; i < BATCH; i++) MPI_Iprobe(0, 1, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
}

static void test_in_vain(void) {
    int flag;
    for (int i = 0; i < BATCH; i++) MPI_Test(&never_completes, &flag, MPI_STATUS_IGNORE);
}

/* Of no bytes, so that the file system's own noise does not drown the difference. */
static void write_nothing(void) {
    for (int i = 0; i < BATCH; i++)
        if (pwrite(file, out, 0, 0) != 0) abort();
}

static const struct Case {
    const char *name;
    void (*batch)(void);
    int threads;
} cases[] = {
    {"send", send_to_nobody, 0},          {"clock", send_between_clock_reads, 0},
    {"exchange", exchange, 0},            {"new-tags", exchange_with_new_tags, 0},
    {"iprobe", probe_in_vain, 0},         {"test", test_in_vain, 0},
    {"pwrite", write_nothing, 0},         {"one-thread", send_to_nobody, 1},
    {"two-threads", send_to_nobody, 2},
};
static const struct Case *chosen;

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void *measure(void *median) {
    double times[MAX_BATCHES];
    pthread_barrier_wait(&together);
    for (int i = 0; i < batches; i++) {
        double start = nanoseconds();
        chosen->batch();
        times[i] = (nanoseconds() - start) / BATCH;
    }
    qsort(times, batches, sizeof *times, ascending);
    *(double *)median = times[batches / 2];
    return NULL;
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 3 && i < sizeof cases / sizeof *cases; i++)
        if (strcmp(argv[1], cases[i].name) == 0) chosen = &cases[i];
    if (!chosen || (batches = atoi(argv[2])) < 1 || batches > MAX_BATCHES) return 2;

    int provided;
    MPI_Init_thread(&argc, &argv, chosen->threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    if (chosen->batch == write_nothing) file = open("written", O_WRONLY | O_CREAT, 0600);
    if (chosen->batch == test_in_vain) MPI_Irecv(in, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, &never_completes);

    double medians[2] = {0, 0};
    pthread_t other;
    pthread_barrier_init(&together, NULL, chosen->threads == 2 ? 2 : 1);
    if (chosen->threads == 2) pthread_create(&other, NULL, measure, &medians[1]);
    measure(&medians[0]);
    if (chosen->threads == 2) pthread_join(other, NULL);
    printf("result %f\n", medians[0] > medians[1] ? medians[0] : medians[1]);

    if (chosen->batch == test_in_vain) {
        MPI_Send(out, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
        MPI_Wait(&never_completes, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
