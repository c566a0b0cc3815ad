/* Two ranks of one world connect through a port. */
#include "expect.h"

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm link;
    int peer = 1 - world_rank(), data[4] = {0};
    if (world_rank() == 0) {
        CALL(MPI_Open_port(MPI_INFO_NULL, port));
        SENDS(1, sizeof port, MPI_Send(port, sizeof port, MPI_CHAR, 1, 0, MPI_COMM_WORLD));
        CALL(MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &link));
        CALL(MPI_Close_port(port));
    } else {
        RECEIVES(0, sizeof port, MPI_Recv(port, sizeof port, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
        CALL(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &link));
    }
    MOVES(peer, 16, 16, MPI_Sendrecv_replace(data, 4, MPI_INT, 0, 0, 0, 0, link, MPI_STATUS_IGNORE));
    CALL(MPI_Comm_disconnect(&link));
    MPI_Finalize();
    return 0;
}
