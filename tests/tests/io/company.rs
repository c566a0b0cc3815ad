//! Other libraries in the process, and processes that are not MPI at all.

use crate::Usage;
use rankfold_tests::{Job, Launch, Mpi, library, marked_site, missing};
use std::fs;
use std::path::Path;

const SHARED: [&str; 3] = ["-shared", "-fPIC", "-ldl"];

/// Runs `io/posix.c` with another library preloaded before rankfold's, and then after it.
fn on_both_sides_of(mpi: &Mpi, other: &Path) -> [Usage; 2] {
    let program = mpi.compile_with("io/posix.c", &["-lrt"]);
    [[other, &library()], [&library(), other]].map(|[first, second]| {
        let preload = format!("LD_PRELOAD={}:{}", first.display(), second.display());
        let usage = Usage::of(mpi.job(1, "env").launch(Launch::Bare).arg(preload).arg(&program).run());
        assert_eq!(usage.bytes("plain"), (1000, 1540));
        usage
    })
}

#[test]
fn another_io_shim_sees_every_call_too() {
    let Some(mpi) = Mpi::any() else { return };
    for usage in on_both_sides_of(mpi, &mpi.compile_with("io/other_shim.c", &SHARED)) {
        assert_eq!((usage.job.printed("opens"), usage.job.printed("writes")), (vec![4.0], vec![11.0]));
    }
}

#[test]
fn allocators_that_open_files_while_they_start_do_not_deadlock() {
    let Some(mpi) = Mpi::any() else { return };
    for name in ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"] {
        let allocator = format!("/usr/lib/{}-linux-gnu/{name}", std::env::consts::ARCH);
        match Path::new(&allocator) {
            allocator if allocator.exists() => drop(on_both_sides_of(mpi, allocator)),
            _ => missing(name),
        }
    }
}

#[test]
fn a_process_without_mpi_gets_no_thread_file_or_message() {
    let script =
        "for n in $(seq 20000); do echo $n > file; done; sort file | cat > copy; cat copy; ls /proc/$$/task | wc -l";
    let job = Job::command("bash").args(["-c", script]).launch(Launch::Preloaded);
    let job = job.env("RANKFOLD_INTERVAL", "no time at all").run();
    assert_eq!((job.stdout.as_str(), job.stderr.as_str()), ("20000\n1\n", ""));
    assert_eq!(fs::read_dir(job.directory()).unwrap().count(), 2);
}

#[test]
fn a_call_from_a_library_that_was_unloaded_keeps_its_line() {
    let Some(mpi) = Mpi::any() else { return };
    let plugin = mpi.compile_with("io/plugin.c", &[&SHARED[..], &["-DPLUGIN"]].concat());
    let events = mpi.job(1, mpi.compile_with("io/plugin.c", &["-ldl"])).arg(plugin).run().events();
    let write = events.iter().find(|event| event.call == "write").unwrap();
    assert!(write.is_at(&marked_site("io/plugin.c", "write")), "{write:?}");
}

#[test]
fn a_librarys_own_function_with_a_posix_name_gets_its_arguments() {
    let Some(mpi) = Mpi::any() else { return };
    // The program is bound at its start and the library at its first call.
    let library = mpi.compile_with("io/namesakes.c", &[&SHARED[..], &["-DLIBRARY"]].concat());
    let program = mpi.compile_with("io/namesakes.c", &[library.to_str().unwrap(), "-Wl,-z,now"]);
    assert_eq!(Usage::of(mpi.job(1, program).run()).count("truncate"), 0);
}
