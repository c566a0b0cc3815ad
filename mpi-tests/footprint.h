/* Makes events that take room, and reads the process's memory use. */
#ifndef FOOTPRINT_H
#define FOOTPRINT_H

#include "common.h"

/* Broadcasts of random sizes, which compress badly. With no other rank, they move nothing. */
static inline void flood(long calls) {
    static char untouched[1 << 24];
    static unsigned seed = 1;
    while (calls-- > 0) MPI_Bcast(untouched, rand_r(&seed) % sizeof untouched, MPI_BYTE, 0, MPI_COMM_SELF);
}

/* The most memory that the process has had resident, and the same without the pages of mapped files. */
static inline void print_peak(void) {
    char line[256];
    long peak = 0, files = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &peak), sscanf(line, "RssFile: %ld", &files);
    fclose(status);
    CHECK(peak > 0 && files > 0);
    printf("peak %ld\nprivate %ld\n", peak * 1024, (peak - files) * 1024);
}

#endif
