//! Each job makes a private run of its own under an output root, and no root harms a job.

use crate::{column, listed, under_root};
use rankfold_settings::{Settings, user_name};
use rankfold_tests::{Finished, Job, Launch, Mpi, library, skip};
use serde_json::json;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, lchown, symlink};
use std::path::{Path, PathBuf};

const FORMS: [Launch; 3] = [Launch::Preloaded, Launch::Around, Launch::Inside];
const STRANGER: u32 = 4242;

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().mode() & 0o777
}

fn shared_directory(path: &Path, mode: u32) -> PathBuf {
    fs::create_dir(path).unwrap();
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    path.to_owned()
}

#[track_caller]
fn only_run(job: &Finished) -> PathBuf {
    let runs = listed(&job.directory(), &["root"]);
    assert_eq!((column(&runs, "state"), job.stderr.as_str()), (vec!["complete"], ""));
    job.directory().join(column(&runs, "directory")[0])
}

#[test]
fn every_form_makes_a_private_run_and_prints_nothing() {
    for (mpi, launch) in Mpi::with_each(FORMS) {
        let batch = [("PBS_JOBID", "77.head/../x"), ("RANKFOLD_TAGS", "case=a,b, site=x")];
        let job = under_root(mpi, "ring.c").launch(launch).envs(&batch).env_remove("SLURM_JOB_ID").run();
        let run = only_run(&job);
        let folder = job.directory().join("root").join(user_name());
        assert_eq!((run.parent().unwrap(), mode(&run), mode(&folder)), (folder.as_path(), 0o700, 0o700));
        assert_eq!(folder.read_dir().unwrap().count(), 1, "nothing is left beside the run");
        let described = &rankfold_tests::report(&run)["job"];
        assert_eq!(
            [&described["id"], &described["user"], &described["tags"]],
            [&json!("77.head/../x"), &json!(user_name()), &json!({ "case": "a,b", "site": "x" })]
        );
    }
}

#[test]
fn options_come_before_the_environment_and_add_to_its_tags() {
    let Some(mpi) = Mpi::any() else { return };
    let options = ["--output-root", "root", "--quiet", "--group-readable", "--tag", "flags=-O2,x=1", "--tag", "case=b"];
    let job = mpi.job(2, mpi.compile("ring.c")).env("RANKFOLD_TAGS", "site=x,case=a").options(options).run();
    let run = only_run(&job);
    assert_eq!(rankfold_tests::report(&run)["job"]["tags"], json!({ "case": "b", "flags": "-O2,x=1", "site": "x" }));
    assert_eq!((mode(&run) & 0o707, job.run_directory().exists()), (0o700, false));

    let named = under_root(mpi, "ring.c").options(["-o", "run"]).run();
    assert_eq!((&named.report()["complete"], named.directory().join("root").exists()), (&json!(true), false));
}

#[test]
fn a_scripts_jobs_each_get_a_run_and_a_summary() {
    let Some(mpi) = Mpi::any() else { return };
    let job = Job::command("sh").args(["-c", r#""$@" && "$@""#, "sh"]).args(mpi.launcher(2)).arg(mpi.compile("ring.c"));
    let job = job.envs(mpi.environment()).launch(Launch::Around).options(["--output-root", "root"]).run();
    let runs = listed(&job.directory(), &["root"]);
    assert_eq!((runs.len(), job.stderr.contains("rankfold:")), (2, false));
    for run in column(&runs, "directory") {
        assert!(job.stderr.contains(&format!("rankfold report {run}\n")) && Path::new(run).iter().count() == 3);
    }
}

/// As the steps of one job, or a job that was requeued, they have one id.
#[test]
fn jobs_that_start_at_once_never_share_a_run() {
    const JOBS: usize = 24;
    let Some(mpi) = Mpi::mpich() else { return };
    let script = format!(r#"for job in $(seq {JOBS}); do RANKFOLD_TAGS=n=$job LD_PRELOAD="$0" "$1" 1 & done; wait"#);
    let job = Job::command("sh").args(["-c", &script]).arg(library()).arg(mpi.compile("ring.c"));
    let settings = [("RANKFOLD_OUTPUT_ROOT", "root"), ("RANKFOLD_QUIET", "1"), ("SLURM_JOB_ID", "5")];
    let job = job.envs(mpi.environment()).env_remove("RANKFOLD_OUTPUT").envs(&settings).run();
    let runs = listed(&job.directory(), &["root", "--job", "5", "--state", "complete"]);
    let mut numbers: Vec<usize> = runs.iter().map(|run| run["tags"]["n"].as_str().unwrap().parse().unwrap()).collect();
    numbers.sort_unstable();
    assert_eq!((numbers, job.stderr.as_str()), (Vec::from_iter(1..=JOBS), ""));
}

#[test]
fn ranks_that_never_meet_find_one_run() {
    for mpi in Mpi::all().filter(|mpi| mpi.declares("MPI_Session_init")) {
        let job = under_root(mpi, "calls/sessions.c").env("SLURM_JOB_ID", "5").run();
        assert_eq!(mode(&only_run(&job)), 0o700);
    }
}

#[track_caller]
fn assert_unharmed(job: &Finished, cause: &str) {
    assert_eq!((job.stdout.as_str(), job.stderr.lines().count()), ("started\nlaps 100\n", 1), "{}", job.stderr);
    assert!(job.stderr.contains(cause) && job.stderr.contains("the job goes on"), "{}", job.stderr);
}

#[test]
fn a_root_that_cannot_be_written_costs_one_warning() {
    for (mpi, launch) in Mpi::with_each(FORMS) {
        let job = under_root(mpi, "ring.c").launch(launch).env("RANKFOLD_OUTPUT_ROOT", "/proc/version/root");
        assert_unharmed(&job.run(), "/proc/version/root");
    }
}

#[test]
fn a_root_in_which_anyone_could_replace_a_run_gets_none() {
    let Some(mpi) = Mpi::any() else { return };
    let job = under_root(mpi, "ring.c");
    let root = shared_directory(&job.directory().join("root"), 0o777);
    let job = job.run();
    assert_unharmed(&job, "chmod +t");
    assert_eq!(root.read_dir().unwrap().count(), 0);
}

#[test]
fn what_others_plant_under_a_users_name_redirects_nothing() {
    let Some(mpi) = Mpi::any() else { return };
    let plants: [fn(&Path, &Path); 3] = [
        |name, target| symlink(target, name).unwrap(),
        |name, _| drop(shared_directory(name, 0o777)),
        |name, _| fs::write(name, "").unwrap(),
    ];
    for (plant, launch) in plants.into_iter().zip(FORMS).chain([(plants[0], Launch::Around)]) {
        let job = under_root(mpi, "ring.c").launch(launch);
        let root = shared_directory(&job.directory().join("root"), 0o1777);
        let target = shared_directory(&job.directory().join("elsewhere"), 0o700);
        plant(&root.join(user_name()), &target);
        let job = job.run();
        let run = only_run(&job);
        assert_eq!((run.parent().unwrap(), mode(&run), target.read_dir().unwrap().count()), (root.as_path(), 0o700, 0));
    }
}

#[test]
fn a_strangers_directory_or_link_is_never_used() {
    if user_name() != "root" {
        return skip("only root can give a file to another user");
    }
    let place = tempfile::tempdir().unwrap();
    let root_at =
        |path: &Path| Settings { output_root: Some(path.into()), ..Settings::default() }.root_in_force().unwrap();
    let shared = shared_directory(&place.path().join("shared"), 0o1777);
    chown(shared_directory(&shared.join("root"), 0o755), Some(STRANGER), None).unwrap();
    assert_eq!(root_at(&shared).folder().unwrap(), shared);
    assert!(root_at(&shared).provide(&shared.join("root/run")).is_err() && !shared.join("root/run").exists());

    symlink(place.path(), shared.join("link")).unwrap();
    assert!(root_at(&shared.join("link/runs")).check().is_ok(), "a user's own link is followed");
    lchown(shared.join("link"), Some(STRANGER), None).unwrap();
    assert!(root_at(&shared.join("link/runs")).folder().is_err() && !place.path().join("runs").exists());
}
