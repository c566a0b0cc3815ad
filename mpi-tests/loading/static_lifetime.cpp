// Starts MPI before `main`, and ends it afterwards: in a static destructor or, given an argument, in `atexit`.
#include "expect.h"

static void finish() {
    int finalized, value = 0;
    MPI_Finalized(&finalized);
    if (finalized) return;
    MOVES(NOBODY, 4, 4, MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    CALL(MPI_Finalize());
}

static struct Environment {
    Environment() { CALL(MPI_Init(nullptr, nullptr)); }
    ~Environment() { finish(); }
} environment;

int main(int argc, char **) {
    if (argc > 1) atexit(finish);
    CALL(MPI_Barrier(MPI_COMM_WORLD));
    return 0;
}
