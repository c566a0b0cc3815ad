/* Takes a known amount of processor time in the function that uses it. */
#ifndef BURN_H
#define BURN_H

#include "common.h"

#define NOT_INLINED __attribute__((noinline))

static inline double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#define BURN(seconds)                                                          \
    for (double end = thread_seconds() + (seconds); thread_seconds() < end;)   \
        for (volatile int turn = 0; turn < 100000; turn = turn + 1) {          \
        }

/* Keeps the call before it from becoming a jump. */
#define NO_TAIL_CALL __asm__ volatile("" ::: "memory")

#endif
