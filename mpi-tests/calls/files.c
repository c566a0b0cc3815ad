/* Every MPI-IO transfer. Each rank writes 420 bytes of `data.bin` and reads them back, then reads 8 bytes past
 * the end of `short.bin`. A split read's size is known at its end. */
#include "counts.h"

static int data[64];
static MPI_Request request;
static MPI_File file;

static void finish(void) { CALL(MPI_Wait(&request, MPI_STATUS_IGNORE)); }

static void write_all_ways(MPI_Offset mine, MPI_Status *status) {
    CALL(MPI_File_seek(file, mine, MPI_SEEK_SET));
    WRITES(4, MPI_File_write(file, data, 1, MPI_INT, status));
    WRITES(8, MPI_File_write_all(file, data, 2, MPI_INT, status));
    WRITES(12, MPI_File_iwrite(file, data, 3, MPI_INT, &request));
    finish();
    WRITES(16, MPI_File_iwrite_all(file, data, 4, MPI_INT, &request));
    finish();
    WRITES(20, MPI_File_write_all_begin(file, data, 5, MPI_INT));
    CALL(MPI_File_write_all_end(file, data, status));
    WRITES(24, MPI_File_write_at(file, mine + 60, data, 6, MPI_INT, status));
    WRITES(28, MPI_File_write_at_all(file, mine + 84, data, 7, MPI_INT, status));
    WRITES(32, MPI_File_iwrite_at(file, mine + 112, data, 8, MPI_INT, &request));
    finish();
    WRITES(36, MPI_File_iwrite_at_all(file, mine + 144, data, 9, MPI_INT, &request));
    finish();
    WRITES(40, MPI_File_write_at_all_begin(file, mine + 180, data, 10, MPI_INT));
    CALL(MPI_File_write_at_all_end(file, data, status));
    CALL(MPI_File_seek_shared(file, 220 * world_size(), MPI_SEEK_SET));
    WRITES(44, MPI_File_write_ordered(file, data, 11, MPI_INT, status));
    WRITES(48, MPI_File_write_ordered_begin(file, data, 12, MPI_INT));
    CALL(MPI_File_write_ordered_end(file, data, status));
    WRITES(52, MPI_File_write_shared(file, data, 13, MPI_INT, status));
    WRITES(56, MPI_File_iwrite_shared(file, data, 14, MPI_INT, &request));
    finish();
}

static void read_all_ways(MPI_Offset mine, MPI_Status *status) {
    CALL(MPI_File_seek(file, mine, MPI_SEEK_SET));
    READS(4, MPI_File_read(file, data, 1, MPI_INT, status));
    READS(8, MPI_File_read_all(file, data, 2, MPI_INT, status));
    READS(12, MPI_File_iread(file, data, 3, MPI_INT, &request));
    finish();
    READS(16, MPI_File_iread_all(file, data, 4, MPI_INT, &request));
    finish();
    CALL(MPI_File_read_all_begin(file, data, 5, MPI_INT));
    READS(20, MPI_File_read_all_end(file, data, status));
    READS(24, MPI_File_read_at(file, mine + 60, data, 6, MPI_INT, status));
    READS(28, MPI_File_read_at_all(file, mine + 84, data, 7, MPI_INT, status));
    READS(32, MPI_File_iread_at(file, mine + 112, data, 8, MPI_INT, &request));
    finish();
    READS(36, MPI_File_iread_at_all(file, mine + 144, data, 9, MPI_INT, &request));
    finish();
    CALL(MPI_File_read_at_all_begin(file, mine + 180, data, 10, MPI_INT));
    READS(40, MPI_File_read_at_all_end(file, data, status));
    CALL(MPI_File_seek_shared(file, 220 * world_size(), MPI_SEEK_SET));
    READS(44, MPI_File_read_ordered(file, data, 11, MPI_INT, status));
    CALL(MPI_File_read_ordered_begin(file, data, 12, MPI_INT));
    READS(48, MPI_File_read_ordered_end(file, data, status));
    READS(52, MPI_File_read_shared(file, data, 13, MPI_INT, status));
    READS(56, MPI_File_iread_shared(file, data, 14, MPI_INT, &request));
    finish();
}

static void open_file(const char *name) {
    CHECK(CALL(MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file)) == 0);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Status status;
    open_file("data.bin");
    write_all_ways(220 * world_rank(), &status);
    CALL(MPI_File_sync(file));
    CALL(MPI_Barrier(MPI_COMM_WORLD));
    read_all_ways(220 * world_rank(), MPI_STATUS_IGNORE);
    CALL(MPI_File_close(&file));

#ifdef OPEN_MPI
    open_file("short.bin");
#else
    open_file("ufs:short.bin");
#endif
    CALL(MPI_File_set_size(file, 24));
    CALL(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    READS(24, MPI_File_read_at(file, 0, data, 8, MPI_INT, MPI_STATUS_IGNORE));
    CALL(MPI_File_close(&file));
    if (world_rank() == 0) CALL(MPI_File_delete("short.bin", MPI_INFO_NULL));
    CHECK(CALL(MPI_File_open(MPI_COMM_SELF, "absent.bin", MPI_MODE_RDONLY, MPI_INFO_NULL, &file)) != MPI_SUCCESS);
    MPI_Finalize();
    return 0;
}
