/* Between balanced steps, every rank writes 16 bytes at a time for a second, each piece through to the disk. */
#include "planted.h"
#include <fcntl.h>

int main(int argc, char **argv) {
    start_job(&argc, &argv);
    char name[32], piece[16] = {0};
    snprintf(name, sizeof name, "log.%d", world_rank());
    int file = open(name, O_CREAT | O_WRONLY | O_DSYNC, 0600);
    double writing = 0;
    balanced_steps(30);
    mark_planted();
    for (double start = seconds_now(); writing < 1; writing = seconds_now() - start) {
        CHECK(pwrite(file, piece, sizeof piece, 0) == sizeof piece); /* @write */
    }
    mark_planted();
    balanced_steps(30);
    return end_job(mean_over_ranks(writing));
}
