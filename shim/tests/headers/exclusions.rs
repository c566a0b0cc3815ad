//! The MPI functions that are not recorded: none of them waits for another rank or moves data between ranks.

/// A reason, and patterns for the names that it covers, without `MPI_` and `_c`.
pub const EXCLUSIONS: [(&str, &str); 9] = [
    (
        "asks about local state, in less time than recording it would take",
        "Wtime Wtick Initialized Finalized Query_thread Is_thread_main Get_version Get_library_version
         Get_processor_name Get_hw_resource_info Abi_* Comm_rank Comm_size Comm_remote_size Comm_compare
         Comm_test_inter Comm_get_parent *_get_info Session_get_*pset* Win_shared_query",
    ),
    (
        "asks about a topology, locally",
        "Topo_test Dims_create Cartdim_get Cart_get Cart_rank Cart_coords Cart_shift Cart_map Graphdims_get Graph_get
         Graph_map Graph_neighbors* Dist_graph_neighbors*",
    ),
    (
        "makes, frees or describes a local object",
        "Type_* Group_* Comm_group Comm_remote_group Win_get_group Info_* Op_* Register_datarep",
    ),
    ("reads or fills in a status or request", "Status_* Get_count Get_elements* Test_cancelled Grequest_complete"),
    ("keeps attributes, names and hints", "*_attr *_keyval Attr_* Keyval_* *_get_name *_set_name Session_set_info"),
    ("handles errors", "*_errhandler Errhandler_* Error_* Add_error_* Remove_error_*"),
    (
        "computes on the rank's own memory, so it counts as computation",
        "Pack* Unpack* Reduce_local Address Get_address Aint_* Alloc_mem Free_mem Buffer_attach *_attach_buffer",
    ),
    ("converts a handle between languages", "*_c2f *_f2c *_toint *_fromint"),
    ("belongs to the interface for tools", "T_*"),
];
