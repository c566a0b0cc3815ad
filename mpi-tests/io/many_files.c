/* Writes a byte to each of many files (the argument), after looking for as many that are absent.
 * Prints how many KiB its memory grew by after the first tenth. */
#include "common.h"
#include <fcntl.h>
#include <sys/resource.h>

static long peak_memory(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int files = (int)number_argument(argc, argv, 1, 1000000);
    long early = 0;
    char path[256];
    for (int number = 0; number < files; number++) {
        if (number == files / 10) early = peak_memory();
        snprintf(path, sizeof path, "absent%0200d", number);
        CHECK(open(path, O_RDONLY) == -1);
        snprintf(path, sizeof path, "file%0200d", number);
        int file = creat(path, 0644);
        CHECK(write(file, "x", 1) == 1 && close(file) == 0 && unlink(path) == 0);
    }
    printf("growth %ld\n", peak_memory() - early);
    MPI_Finalize();
    return 0;
}
