/* Reads the process's memory use. */
#ifndef FOOTPRINT_H
#define FOOTPRINT_H

#include "common.h"

/* The most memory that the process has had resident. */
static inline long peak_bytes(void) {
    char line[256];
    long kibibytes = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &kibibytes);
    fclose(status);
    CHECK(kibibytes > 0);
    return kibibytes * 1024;
}

#endif
