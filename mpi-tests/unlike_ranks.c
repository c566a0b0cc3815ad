/* Four ranks with nothing in common: one ends at once, one only writes files, and two talk for a
 * second. From the delete callback of an attribute on MPI_COMM_SELF, all then pass a token on. */
#include "common.h"
#include <fcntl.h>

static int pass_token(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    int rank = world_rank(), token = 0;
    if (rank < 3) MPI_Recv(&token, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    token++;
    if (rank > 0) MPI_Ssend(&token, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("token %d\n", token);
    return MPI_SUCCESS;
}

int main(int argc, char **argv) {
    int key;
    MPI_Init(&argc, &argv);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, pass_token, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    int rank = world_rank();
    for (int step = 0; step < 20 && rank > 0; step++) {
        char name[32];
        work(rank == 1 ? 0.01 : 0.05);
        if (rank == 1) {
            snprintf(name, sizeof name, "part-%d", step);
            int file = open(name, O_WRONLY | O_CREAT, 0644);
            CHECK(write(file, name, 5) == 5 && close(file) == 0);
        } else {
            MPI_Sendrecv_replace(name, 8, MPI_BYTE, 5 - rank, 1, 5 - rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
    }
    MPI_Finalize();
    return 0;
}
