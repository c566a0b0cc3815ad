/* Writes one dataset collectively through parallel HDF5: a row of 100,000 doubles from each rank. */
#include "common.h"
#include <hdf5.h>

enum { ROW = 100000 };

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    static double row[ROW];
    for (int i = 0; i < ROW; i++) row[i] = world_rank() + i / 7.0;

    hid_t access = H5Pcreate(H5P_FILE_ACCESS), creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
    H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
    /* Without times, two runs write the same file. */
    H5Pset_obj_track_times(creation, 0);

    hid_t file = H5Fcreate("field.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
    hid_t whole = H5Screate_simple(2, (hsize_t[]){world_size(), ROW}, NULL);
    hid_t mine = H5Screate_simple(1, (hsize_t[]){ROW}, NULL);
    hid_t dataset = H5Dcreate2(file, "field", H5T_NATIVE_DOUBLE, whole, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Sselect_hyperslab(whole, H5S_SELECT_SET, (hsize_t[]){world_rank(), 0}, NULL, (hsize_t[]){1, ROW}, NULL);
    CHECK(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, mine, whole, transfer, row) >= 0);
    CHECK(H5Dclose(dataset) >= 0 && H5Fclose(file) >= 0);
    H5close();
    MPI_Finalize();
    return 0;
}
