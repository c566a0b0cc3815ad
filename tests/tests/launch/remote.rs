//! The library and the settings reach ranks on other nodes. The other node is this one, reached by a stand-in
//! for `ssh` that passes on no environment.

use crate::write_script;
use rankfold_tests::{Job, Mpi, rankfold_path};

const SSH: &str = r#"while [ "${1#-}" != "$1" ]; do shift; done
shift
exec env -i PATH="$PATH" HOME="$HOME" END_TO_END_JOB="$END_TO_END_JOB" PLACE=remote sh -c "$*""#;

const SHOW: &str = r#"names=$(echo "$LD_PRELOAD" | sed 's|[^:]*/||g')
echo "$PLACE $names $RANKFOLD_CLUSTERS $(printf %s "$RANKFOLD_METRICS" | tr '\n' '|') $OWN $*""#;

const METRICS: [&str; 2] = [r#"a = sum(time("MPI_*")); b = a # it's $HOME"#, "c = b"];

/// Runs `line` in a shell, with `run` for `rankfold run OPTIONS` and `mpirun` on the `PATH`.
#[track_caller]
fn assert_ranks_get(mpi: &Mpi, line: &str, ranks: usize, preload: &str, rest: &str) {
    let run = r#"run() { "$RANKFOLD" run --clusters 7 --metric "$FIRST" --metric "$SECOND" "$@"; }"#;
    let job = Job::command("sh").args(["-c", &format!("{run}; PATH=$PWD/bin:$PATH; {line}")]);
    let directory = job.directory();
    std::fs::create_dir(directory.join("bin")).unwrap();
    write_script(&directory.join("bin/mpirun"), &format!("exec '{}' \"$@\"", mpi.launcher(1)[0].display()));
    write_script(&directory.join("bin/ssh"), SSH);
    write_script(&directory.join("show"), SHOW);
    let job = job.envs(mpi.environment()).env("RANKFOLD", rankfold_path());
    let job = job.envs(&[("FIRST", METRICS[0]), ("SECOND", METRICS[1])]).run();
    assert_eq!(job.stdout, format!("remote {preload} 7 {} {rest}\n", METRICS.join("|")).repeat(ranks));
}

#[test]
fn open_mpi_takes_them_along_however_it_is_told_of_other_variables() {
    let Some(mpi) = Mpi::open_mpi() else { return };
    let ours = "librankfold.so";
    for (line, ranks, preload, rest) in [
        ("run mpirun -H 127.0.0.2:2 -n 2 show -- -h", 2, ours, " -- -h"),
        ("run mpirun -H 127.0.0.2:2 -n 1 ./show : -H 127.0.0.2:2 -n 1 ./show", 2, ours, " "),
        ("run sh -c 'mpirun -H 127.0.0.2 -n 1 -x OWN=x ./show'", 1, ours, "x "),
        ("run sh -c 'mpirun -H 127.0.0.2 -n 1 --mca mca_base_env_list OWN=x ./show'", 1, ours, "x "),
        ("run sh -c 'mpirun -H 127.0.0.2 -n 1 -x LD_PRELOAD=libm.so.6 ./show'", 1, "librankfold.so:libm.so.6", " "),
        (
            "export OMPI_MCA_orte_fork_agent='env OWN=x' PRTE_MCA_odls_base_exec_agent='env OWN=x'
          run mpirun -H 127.0.0.2 -n 1 ./show",
            1,
            ours,
            "x ",
        ),
    ] {
        assert_ranks_get(mpi, line, ranks, preload, rest);
    }
}

#[test]
fn hydra_takes_them_along_even_when_told_to_take_nothing() {
    let Some(mpi) = Mpi::mpich() else { return };
    for (options, preload) in [
        ("", "librankfold.so"),
        ("-genvnone", "librankfold.so"),
        ("-envlist HOME", "librankfold.so"),
        ("-genv LD_PRELOAD libm.so.6", "librankfold.so:libm.so.6"),
    ] {
        let line = format!("run mpirun -launcher ssh -launcher-exec bin/ssh -hosts 127.0.0.2 {options} -n 2 ./show");
        assert_ranks_get(mpi, &line, 2, preload, " ");
    }
}
