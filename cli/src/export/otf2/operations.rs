//! What OTF2 calls rankfold's calls: the roles of regions and the collective operations.

use rankfold_reducer::calls::{Activity, CallInfo, Role};

pub const ROLE_FUNCTION: u8 = 1;
pub const ROLE_CODE: u8 = 4;
const ROLE_BARRIER: u8 = 15;
const ROLE_ONE_TO_ALL: u8 = 23;
const ROLE_ALL_TO_ONE: u8 = 24;
const ROLE_ALL_TO_ALL: u8 = 25;
const ROLE_OTHER_COLLECTIVE: u8 = 26;
const ROLE_FILE_IO: u8 = 27;
const ROLE_POINT_TO_POINT: u8 = 28;
const ROLE_ONE_SIDED: u8 = 29;
const ROLE_FILE_METADATA: u8 = 38;

/// In the order of `OTF2_CollectiveOp`.
const COLLECTIVES: [(&str, u8); 17] = [
    ("barrier", ROLE_BARRIER),
    ("bcast", ROLE_ONE_TO_ALL),
    ("gather", ROLE_ALL_TO_ONE),
    ("gatherv", ROLE_ALL_TO_ONE),
    ("scatter", ROLE_ONE_TO_ALL),
    ("scatterv", ROLE_ONE_TO_ALL),
    ("allgather", ROLE_ALL_TO_ALL),
    ("allgatherv", ROLE_ALL_TO_ALL),
    ("alltoall", ROLE_ALL_TO_ALL),
    ("alltoallv", ROLE_ALL_TO_ALL),
    ("alltoallw", ROLE_ALL_TO_ALL),
    ("allreduce", ROLE_ALL_TO_ALL),
    ("reduce", ROLE_ALL_TO_ONE),
    ("reduce_scatter", ROLE_ALL_TO_ALL),
    ("scan", ROLE_OTHER_COLLECTIVE),
    ("exscan", ROLE_OTHER_COLLECTIVE),
    ("reduce_scatter_block", ROLE_ALL_TO_ALL),
];

/// The operation of a blocking, non-blocking or persistent collective, if OTF2 has one for it.
pub fn collective_operation(call: &CallInfo) -> Option<u8> {
    let name = call.name.strip_prefix("MPI_")?;
    let name = name.strip_prefix('I').or(name.strip_suffix("_init")).unwrap_or(name);
    COLLECTIVES.iter().position(|(known, _)| name.eq_ignore_ascii_case(known)).map(|position| position as u8)
}

pub fn region_role(call: &CallInfo) -> u8 {
    match (call.activity, call.role) {
        (Activity::MpiIo | Activity::FileIo, Role::Read | Role::Write) => ROLE_FILE_IO,
        (Activity::MpiIo | Activity::FileIo, _) => ROLE_FILE_METADATA,
        (Activity::OneSided, _) => ROLE_ONE_SIDED,
        (_, Role::Send | Role::Receive | Role::SendReceive) => ROLE_POINT_TO_POINT,
        (_, Role::Collective) => {
            collective_operation(call).map_or(ROLE_OTHER_COLLECTIVE, |operation| COLLECTIVES[usize::from(operation)].1)
        }
        _ => ROLE_FUNCTION,
    }
}
