//! Debian's builds of real codes give the same results as alone, and their bytes add up.

use crate::statements::assert_whole;
use rankfold_tests::{Finished, Job, Launch, Mpi, missing, require_program, source};
use serde_json::Value;
use std::env::consts::ARCH;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;

const LAMMPS_EXAMPLES: &str = "/usr/share/lammps/examples";

fn debian_mpis() -> impl Iterator<Item = (&'static Mpi, &'static str)> {
    Mpi::all().filter_map(|mpi| Some((mpi, mpi.debian_name()?)))
}

/// Open MPI, which Debian's programs are linked to, if they and their files are installed.
fn mpi_for(files: &[&str]) -> Option<&'static Mpi> {
    let (mpi, _) = debian_mpis().find(|(_, name)| *name == "openmpi")?;
    files.iter().all(|file| require_program(file).is_some()).then_some(mpi)
}

fn read(job: &Finished, name: &str) -> Vec<u8> {
    fs::read(job.directory().join(name)).unwrap()
}

#[track_caller]
fn assert_messages_balance(report: &Value) {
    let total = |calls: &[&str], key| calls.iter().filter_map(|call| report["calls"][call][key].as_u64()).sum::<u64>();
    let sent = total(&["MPI_Send", "MPI_Rsend", "MPI_Isend", "MPI_Issend", "MPI_Sendrecv"], "bytes_sent");
    assert_eq!(sent, total(&["MPI_Recv", "MPI_Irecv", "MPI_Sendrecv"], "bytes_received"), "{:#}", report["calls"]);
    assert!(sent > 0);
    assert_whole(report);
}

/// A job whose ranks each run under `strace`.
fn straced(mpi: &Mpi, ranks: u32, program: impl AsRef<OsStr>) -> Job {
    let options = ["--seccomp-bpf", "-ff", "-y", "-s0", "-o", "strace", "-e", "trace=write,pwrite64,writev,pwritev"];
    mpi.job(ranks, "strace").args(options).arg(program)
}

#[track_caller]
fn assert_written_as_strace_saw(job: &Finished, report: &Value, names: &[&str]) {
    let files = fs::read_dir(job.directory()).unwrap().map(|entry| entry.unwrap().path());
    let logs = files.filter(|path| path.file_stem().unwrap() == "strace");
    let log: String = logs.map(|path| fs::read_to_string(path).unwrap()).collect();
    for name in names {
        let path = job.directory().join(name).into_os_string().into_string().unwrap();
        let writes = log.lines().filter(|line| line.contains(&format!("<{path}>")));
        let written: u64 = writes.map(|line| line.rsplit_once("= ").unwrap().1.parse::<u64>().unwrap()).sum();
        assert!(written > 0, "strace saw no write to {name}");
        assert_eq!(report["files"][&path]["bytes_written"], written, "{name}");
    }
}

/// The table of thermodynamic output.
fn physics(lammps: &Finished) -> Vec<&str> {
    let table = lammps.stdout.lines().skip_while(|line| !line.starts_with("Step"));
    table.take_while(|line| !line.starts_with("Loop time")).collect()
}

fn lammps(mpi: &Mpi, input: &str) -> Job {
    let job = mpi.job(8, "lmp").args(["-in", "input", "-log", "none"]).env("OMP_NUM_THREADS", "1");
    fs::write(job.directory().join("input"), input).unwrap();
    job
}

#[test]
fn lammps_prints_the_same_physics_and_receives_what_it_sends() {
    for example in ["melt/in.melt", "balance/in.balance"] {
        let path = format!("{LAMMPS_EXAMPLES}/{example}");
        let Some(mpi) = mpi_for(&["lmp", &path]) else { return };
        // The balancer's cuts depend on the order in which messages arrive. Its own columns differ from run to
        // run, and so does rounding, which a long run would magnify.
        let input = fs::read_to_string(path).unwrap().replace("10000", "400").replace(" f_10[3] f_10", "");
        let (alone, job) = (lammps(mpi, &input).launch(Launch::Bare).run(), lammps(mpi, &input).run());
        assert!(physics(&alone).len() > 5);
        assert_eq!(physics(&job), physics(&alone));
        assert_messages_balance(&job.report());
    }
}

#[test]
fn hpcc_passes_its_own_checks() {
    let example = "/usr/share/doc/hpcc/examples/_hpccinf.txt";
    let Some(mpi) = mpi_for(&["hpcc", example]) else { return };
    let job = mpi.job(4, "hpcc");
    let input = fs::read_to_string(example).unwrap().replace("1000         Ns", "200 Ns");
    fs::write(job.directory().join("hpccinf.txt"), input).unwrap();
    let job = job.run();
    let results = String::from_utf8(read(&job, "hpccoutf.txt")).unwrap();
    for line in ["Success=1", "MPIRandomAccess_Errors=0", "PTRANS_residual=0"] {
        assert!(results.lines().any(|result| result == line), "{line} is not in {results}");
    }
    assert!(!results.contains("FAILED"), "{results}");
    assert_messages_balance(&job.report());
}

#[test]
fn gromacs_writes_the_same_trajectory_and_its_bytes_agree_with_strace() {
    let Some(mpi) = mpi_for(&["gmx", "gmx_mpi", "strace"]) else { return };
    let prepare = Job::command("gmx").args(["grompp", "-c", "/usr/share/gromacs/top/spc216.gro", "-maxwarn", "2"]);
    let prepared =
        prepare.arg("-f").arg(source("applications/water.mdp")).arg("-p").arg(source("applications/water.top")).run();
    let input = prepared.directory().join("topol.tpr");
    let simulate = |job: Job| job.args(["mdrun", "-reprod", "-ntomp", "1", "-pin", "off", "-s"]).arg(&input).run();
    let (alone, job) = (simulate(mpi.job(2, "gmx_mpi").launch(Launch::Bare)), simulate(straced(mpi, 2, "gmx_mpi")));
    let results = ["traj.trr", "traj_comp.xtc", "ener.edr", "confout.gro"];
    for name in results {
        assert!(read(&job, name) == read(&alone, name), "{name} differs");
    }
    let report = job.report();
    assert_written_as_strace_saw(&job, &report, &[&results[..], &["md.log"]].concat());
    assert_messages_balance(&report);
}

#[test]
fn scalapacks_lu_tester_passes_and_its_bytes_agree_with_strace() {
    for (mpi, name) in debian_mpis() {
        let tester = format!("/usr/lib/{ARCH}-linux-gnu/scalapack/{name}-tests/xdlu");
        if require_program(&tester).and(require_program("strace")).is_none() {
            return;
        }
        let factorise = |job: Job| {
            fs::copy(source("applications/LU.dat"), job.directory().join("LU.dat")).unwrap();
            job.run()
        };
        let (alone, job) = (factorise(mpi.job(2, &tester).launch(Launch::Bare)), factorise(straced(mpi, 2, &tester)));
        let summary = |job| {
            let text = String::from_utf8(read(job, "LU.out")).unwrap();
            text[text.find("Finished").unwrap()..].to_owned()
        };
        assert_eq!(summary(&job), summary(&alone));
        assert!(summary(&job).contains("24 tests completed and passed"), "{}", summary(&job));
        let report = job.report();
        assert_written_as_strace_saw(&job, &report, &["LU.out"]);
        assert_messages_balance(&report);
    }
}

#[test]
fn parallel_hdf5_writes_the_same_file_and_its_bytes_agree_with_strace() {
    for (mpi, name) in debian_mpis() {
        let headers = format!("/usr/include/hdf5/{name}");
        if !Path::new(&headers).exists() || require_program("strace").is_none() {
            return missing(&headers);
        }
        let program = mpi.compile_with("applications/hdf5.c", &["-isystem", &headers, &format!("-lhdf5_{name}")]);
        let (alone, job) = (mpi.job(2, &program).launch(Launch::Bare).run(), straced(mpi, 2, &program).run());
        assert!(read(&job, "field.h5") == read(&alone, "field.h5"));
        assert_written_as_strace_saw(&job, &job.report(), &["field.h5"]);
    }
}
