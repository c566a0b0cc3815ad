// Leaves MPI calls by a C++ exception and by longjmp, both from an error handler, and goes on. Two ranks.
#include "common.h"
#include <csetjmp>
#include <stdexcept>
#include <string>

static std::jmp_buf escape;

static void throw_error(MPI_Comm *, int *, ...) { throw std::runtime_error("caught"); }
static void jump_out(MPI_Comm *, int *, ...) { std::longjmp(escape, 1); }

static void handle_errors_with(MPI_Comm_errhandler_function *function) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(function, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Errhandler_free(&handler);
}

// Rank 0 waits 0.2 s in this call. That would be another call's time if rankfold thought the last had not ended.
static void carry_on() {
    int value = 0;
    if (world_rank() == 1) work(0.2);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    static int data;
    std::string caught;
    handle_errors_with(throw_error);
    try {
        MPI_Send(&data, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
    } catch (const std::runtime_error &error) {
        caught = error.what();
    }
    CHECK(caught == "caught");
    carry_on();
    handle_errors_with(jump_out);
    if (setjmp(escape) == 0) MPI_Recv(&data, 1, MPI_INT, 99, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    carry_on();
    MPI_Finalize();
    return 0;
}
