/* What the C and C++ test programs share. Nothing here makes a call that rankfold records. */
#ifndef COMMON_H
#define COMMON_H

#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Ends the job, with the place, unless the condition holds. */
#define CHECK(condition) check_that((condition), #condition, __FILE__, __LINE__)

static inline void check_that(int holds, const char *text, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
        _exit(70);
    }
}

static inline int rank_in(MPI_Comm comm) {
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static inline int size_of(MPI_Comm comm) {
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

static inline int world_rank(void) { return rank_in(MPI_COMM_WORLD); }
static inline int world_size(void) { return size_of(MPI_COMM_WORLD); }

static inline double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Stands for computation without taking a core. Returns the seconds that it really took. */
static inline double work(double seconds) {
    double start = seconds_now();
    struct timespec left = {(time_t)seconds, (long)(1e9 * (seconds - (double)(time_t)seconds))};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
    return seconds_now() - start;
}

/* The program's argument at `position` as a number, if it has that many. */
static inline double number_argument(int argc, char **argv, int position, double otherwise) {
    return position < argc ? atof(argv[position]) : otherwise;
}

#endif
