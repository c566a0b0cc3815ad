//! Each form of each call, from C.

use crate::Usage;
use rankfold_tests::{Mpi, marked_site};
use std::fs;

/// Between them they reach the plain, the 64-bit and the fortified symbols.
const BUILDS: [&[&str]; 3] = [
    &[],
    &["-O2", "-D_FORTIFY_SOURCE=2", "-Wno-unused-result"],
    &["-O2", "-D_FORTIFY_SOURCE=2", "-Wno-unused-result", "-D_FILE_OFFSET_BITS=64"],
];

#[test]
fn every_form_of_a_posix_call_is_counted_under_its_plain_name() {
    let Some(mpi) = Mpi::any() else { return };
    for flags in BUILDS {
        let usage = Usage::of(mpi.job(1, mpi.compile_with("io/posix.c", &[flags, &["-lrt"]].concat())).run());
        assert_eq!(usage.bytes("plain"), (1000, 1000 + 540));
        assert_eq!(usage.bytes("backwards"), (400, 150));
        assert_eq!(usage.bytes("asynchronous"), (700, 100));
        usage.assert_written_and_read_once("vectored");
        usage.assert_written_once("copied");
        let temporary = usage.names().into_iter().filter(|name| name.starts_with("temporary"));
        assert_eq!(temporary.map(|name| usage.bytes(name).0).collect::<Vec<_>>(), [11, 11]);
        let once = "fsync fdatasync pread lseek writev pwritev pwritev2 readv preadv preadv2 sendfile copy_file_range \
                    aio_read aio_write mkostemp mkstemps ftruncate posix_fallocate flock lstat fstatat statx access \
                    truncate unlink mkdir rename rmdir";
        usage.assert_counts(&once.split(' ').map(|call| (call, 1)).collect::<Vec<_>>());
        usage.assert_counts(&[("read", 6), ("pwrite", 4), ("openat", 2), ("creat", 2), ("splice", 2), ("stat", 3)]);
        assert_eq!(usage.file("metadata")["other_operations"], 12);
        assert!(!usage.names().iter().any(|name| ["absent", "directory"].contains(name) || name.starts_with('/')));

        // Not every file system has O_TMPFILE.
        if let [mode] = usage.job.printed("mode")[..] {
            assert_eq!((mode, usage.bytes("(unnamed)")), (641.0, (13, 0)));
        }
    }
}

#[test]
fn accesses_have_their_sizes_order_and_lines_also_before_mpi_starts() {
    for mpi in Mpi::all() {
        let usage = Usage::of(mpi.job(1, mpi.compile_with("io/posix.c", &["-lrt"])).run());
        assert_eq!(usage.file("vectored")["sequential_share"], 1.0);
        assert_eq!(usage.file("backwards")["sequential_share"], 0.0);
        assert_eq!(usage.file("vectored")["sizes"], serde_json::json!([{ "from": 16, "to": 31, "count": 6 }]));
        assert_eq!(usage.file("plain")["writes"], 10);
        let site = marked_site("io/posix.c", "write");
        let sites = usage.report["sites"].as_array().unwrap();
        let here = sites.iter().find(|row| row.to_string().contains(&site)).unwrap();
        assert_eq!((here["call"].as_str(), here["bytes_written"].as_u64()), (Some("write"), Some(1000)));
    }
}

#[test]
fn stdio_counts_each_byte_once() {
    let Some(mpi) = Mpi::any() else { return };
    for flags in BUILDS {
        let usage = Usage::of(mpi.job(1, mpi.compile_with("io/stdio.c", flags)).run());
        assert_eq!(usage.names(), ["blocks", "formatted", "lines", "long", "standard"]);
        usage.names().into_iter().for_each(|name| usage.assert_written_and_read_once(name));
        usage.assert_counts(&[("fprintf", 500), ("fscanf", 8506), ("fwrite", 7), ("puts", 1), ("write", 0)]);
        assert_eq!(usage.file("formatted")["sequential_share"], 1.0);
        let text = fs::read_to_string(usage.directory.join("formatted")).unwrap();
        assert!(text.starts_with("0 2 3 4 5 6 7 0.5 1.5 2.5 3.5 4.5 5.5 6.5 7.5 8.5 9.5\n"));
        if flags.is_empty() {
            let events = usage.job.events();
            let site = marked_site("io/stdio.c", "fprintf");
            assert_eq!(events.iter().filter(|event| event.call == "fprintf" && event.is_at(&site)).count(), 500);
        }
    }
}

#[test]
fn bytes_follow_descriptors_to_the_right_file_and_nothing_else_is_a_file() {
    for mpi in Mpi::all() {
        let usage = Usage::of(mpi.job(1, mpi.compile("io/descriptors.c")).run());
        assert_eq!(usage.names(), ["first", "inner/named", "mixed", "parent", "reused", "second", "unseen"]);
        usage.names().into_iter().for_each(|name| assert_eq!(usage.bytes(name), (usage.size(name), 0), "{name}"));
        usage.assert_counts(&[("write", 17), ("read", 0)]);
    }
}

#[test]
fn a_program_built_for_an_old_glibc_has_its_stat_calls_counted() {
    let Some(mpi) = Mpi::any() else { return };
    let usage = Usage::of(mpi.job(1, mpi.compile("io/old_libc.c")).run());
    usage.assert_counts(&[("stat", 1), ("lstat", 1), ("fstat", 1), ("fstatat", 1)]);
    assert_eq!(usage.file("old")["other_operations"], 5);
}

#[test]
fn the_filter_is_a_setting() {
    let Some(mpi) = Mpi::any() else { return };
    let job = mpi.job(1, mpi.compile("io/descriptors.c"));
    let (outer, inner) = (job.directory(), job.directory().join("inner"));
    let usage = Usage::of(job.env("RANKFOLD_IO_EXCLUDE", outer).env("RANKFOLD_IO_INCLUDE", inner).run());
    let (system, own): (Vec<_>, Vec<_>) = usage.names().into_iter().partition(|name| name.starts_with('/'));
    assert_eq!(own, ["inner/named"]);
    assert!(system.iter().any(|name| name.starts_with("/proc/") && usage.bytes(name) == (0, 100)), "{system:?}");
}
