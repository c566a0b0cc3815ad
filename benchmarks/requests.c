/* Times what a preloaded tool adds to calls on many requests, on one rank. Wrapped and bare calls take turns, and the
 * best turn of each counts. Prints "NAME NS": for each request of a wait, and for each whole call of the others. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { WAITED = 52, POLLED = 1000, TURNS = 60, REPEATS = 300 };
enum Figure { WAITALL, TESTALL, TESTANY, TESTSOME, COPY, FIGURES };

#define CALL(name, ...) (wrapped ? MPI_##name(__VA_ARGS__) : PMPI_##name(__VA_ARGS__))

static MPI_Request requests[POLLED], copies[POLLED];
static int in[POLLED], indices[POLLED], out;

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e9 + now.tv_nsec;
}

static double time_waits(bool wrapped) {
    double sum = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        for (int i = 0; i < WAITED / 2; i++) CALL(Irecv, in + i, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, requests + i);
        for (int i = WAITED / 2; i < WAITED; i++) CALL(Isend, &out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, requests + i);
        double start = nanoseconds();
        CALL(Waitall, WAITED, requests, MPI_STATUSES_IGNORE);
        sum += nanoseconds() - start;
    }
    return sum / REPEATS / WAITED;
}

static double time_polls(bool wrapped, enum Figure figure) {
    int flag, which;
    for (int i = 0; i < POLLED; i++) CALL(Irecv, in + i, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, requests + i);
    double start = nanoseconds();
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        if (figure == TESTALL) CALL(Testall, POLLED, requests, &flag, MPI_STATUSES_IGNORE);
        if (figure == TESTANY) CALL(Testany, POLLED, requests, &which, &flag, MPI_STATUS_IGNORE);
        if (figure == TESTSOME) CALL(Testsome, POLLED, requests, &which, indices, MPI_STATUSES_IGNORE);
        if (figure == COPY && wrapped) memcpy(copies, requests, sizeof requests);
        __asm__ volatile("" : : "r"(copies) : "memory");
    }
    double time = (nanoseconds() - start) / REPEATS;
    for (int i = 0; i < POLLED; i++) PMPI_Send(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    CALL(Waitall, POLLED, requests, MPI_STATUSES_IGNORE);
    return time;
}

int main(int argc, char **argv) {
    static const char *const names[FIGURES] = {"waitall", "testall", "testany", "testsome", "copy"};
    MPI_Init(&argc, &argv);
    for (enum Figure figure = 0; figure < FIGURES; figure++) {
        double best[2] = {1e18, 1e18};
        for (int turn = 0; turn < TURNS; turn++) {
            double time = figure == WAITALL ? time_waits(turn % 2) : time_polls(turn % 2, figure);
            if (time < best[turn % 2]) best[turn % 2] = time;
        }
        printf("%s %f\n", names[figure], best[1] - best[0]);
    }
    MPI_Finalize();
    return 0;
}
