/* Lets a program measure the fault that is planted in it: when it lasts, and what it costs. */
#ifndef PLANTED_H
#define PLANTED_H

#include "common.h"

static double time_zero, planted_start = -1, planted_end;

static inline void start_job(int *argc, char ***argv) {
    MPI_Init(argc, argv);
    time_zero = seconds_now();
}

/* Call before and after each piece of the fault. */
static inline void mark_planted(void) {
    planted_end = seconds_now() - time_zero;
    if (planted_start < 0) planted_start = planted_end;
}

/* Balanced steps of 20 ms. */
static inline void balanced_steps(int steps) {
    for (int step = 0; step < steps; step++) {
        work(0.02);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

/* Unread messages, which every receive and probe must search. They make those calls long beside what
 * an unoptimised build of rankfold adds to them, which a program cannot tell from its own time. */
#define BACKLOG 4000

static inline void send_backlog(int peer) {
    static MPI_Request sends[BACKLOG];
    for (int sent = 0; sent < BACKLOG; sent++) MPI_Isend(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &sends[sent]);
    MPI_Waitall(BACKLOG, sends, MPI_STATUSES_IGNORE);
}

static inline void receive_backlog(int peer) {
    for (int taken = 0; taken < BACKLOG; taken++) MPI_Recv(NULL, 0, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static inline double mean_over_ranks(double mine) {
    double sum;
    MPI_Allreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum / world_size();
}

/* The maximum over the ranks less their mean. */
static inline double imbalance_of(double mine) {
    double most;
    MPI_Allreduce(&mine, &most, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return most - mean_over_ranks(mine);
}

/* Rank 0 prints the answer. */
static inline int end_job(double saving) {
    if (world_rank() == 0) printf("start %f\nend %f\nsaving %f\n", planted_start, planted_end, saving);
    MPI_Finalize();
    return 0;
}

#endif
