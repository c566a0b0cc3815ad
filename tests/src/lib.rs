//! Builds and launches the programs in `mpi-tests/`.
