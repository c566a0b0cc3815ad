//! Tells the libraries that many programs share by the names of their files.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Library {
    /// The C library, the dynamic linker and the kernel's own.
    System,
    OpenMp,
    /// An MPI, or what it communicates through.
    Mpi,
    /// A compiler's run-time library, a numerical or I/O library, or an installed Python package.
    General,
}

/// The beginnings of file names.
const NAMES: [(Library, &str); 4] = [
    (Library::System, "libc.so libc-2. libpthread librt. ld-linux ld-2. linux-vdso"),
    (Library::OpenMp, "libgomp libomp. libomp- libiomp5 libnvomp libcraymp"),
    (
        Library::Mpi,
        "libmpi. libmpi_ libmpich libmpifort libmpicxx libopen-pal libopen-rte libmca_ mca_ libpmi libucp. libucs. \
         libuct libucc libfabric libpsm libevent_core libibverbs libmlx libhcoll",
    ),
    (
        Library::General,
        "libm.so libm-2. libmvec libstdc++ libc++ libgcc_s libgfortran libquadmath libifcore libimf libsvml libintlc \
         libblas libcblas libopenblas libscipy_openblas libblis libmkl_ libsci_ libarmpl liblapack libscalapack libfftw \
         libhdf5 libnetcdf libz. libcuda libffi libjemalloc libtcmalloc libasan libtsan",
    ),
];

impl Library {
    /// `None` for what may be the user's own code.
    pub fn of(path: &str) -> Option<Self> {
        let name = path.rsplit('/').next().unwrap_or(path);
        let known = NAMES.iter().find(|(_, starts)| starts.split(' ').any(|start| name.starts_with(start)));
        let is_package =
            path.contains("/lib/python3") || path.contains("/lib64/python3") || path.starts_with("<frozen ");
        known.map(|(library, _)| *library).or(is_package.then_some(Self::General))
    }
}
