//! Follows the guide for a centre under Slurm, as root, as two users and as one of the staff.

use crate::page::Page;
use rankfold_settings::user_name;
use rankfold_tests::{Finished, Mpi, Slurm, library, missing, rankfold_path, require_program};
use serde_json::Value;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use tempfile::TempDir;

/// Accounts that every Debian has.
const THRIFTY: &str = "daemon";
const WASTEFUL: &str = "bin";
const OF_STAFF: &str = "sys";
const MODULES: &str = "/usr/share/modules/init/bash";

struct Centre<'a> {
    guide: Page,
    slurm: &'a Slurm,
    mpi: &'a Mpi,
    /// Stands for `/`.
    top: TempDir,
}

impl<'a> Centre<'a> {
    fn new(slurm: &'a Slurm, mpi: &'a Mpi) -> Self {
        let centre = Self { guide: Page::read("docs/centre.md"), slurm, mpi, top: TempDir::new_in("/tmp").unwrap() };
        let install = |to: &str, text: &[u8]| {
            let path = centre.top.path().join(to);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, text).unwrap();
            fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
        };
        install("opt/rankfold/bin/rankfold", &fs::read(rankfold_path()).unwrap());
        install("opt/rankfold/lib/librankfold.so", &fs::read(library()).unwrap());
        install("opt/modulefiles/rankfold-on", centre.placed(centre.guide.code_in("tcl")[0]).as_bytes());
        install("opt/app", &fs::read(mpi.compile("centre/regression.c")).unwrap());
        for (user, extra_seconds) in [(THRIFTY, "0"), (WASTEFUL, "0.15"), (OF_STAFF, "0")] {
            let script = format!("#!/bin/sh\nexec {}/opt/app {extra_seconds}\n", centre.top.path().display());
            install(&format!("home/{user}/app"), script.as_bytes());
        }
        centre.run("root", "chmod -R a+rX . && for user in home/*; do chown -R ${user#home/} $user; done");
        centre
    }

    fn placed(&self, text: &str) -> String {
        let top = self.top.path().display();
        text.replace("/opt/", &format!("{top}/opt/")).replace("/scratch/", &format!("{top}/scratch/"))
    }

    /// The guide's blocks that follow the comment `<!-- as WHOM -->`.
    fn blocks(&self, whom: &str) -> Vec<&str> {
        let blocks = self.guide.blocks().into_iter().filter(|block| block.lead == format!("<!-- as {whom} -->"));
        blocks.map(|block| block.code).collect()
    }

    #[track_caller]
    fn run(&self, user: &str, commands: &str) -> Finished {
        let home = if user == "root" { self.top.path().to_owned() } else { self.top.path().join("home").join(user) };
        let groups = if user == OF_STAFF { "--groups=staff" } else { "--clear-groups" };
        let start = format!("cd; . {MODULES}; module use /opt/modulefiles; set -e -o pipefail");
        let job = self.slurm.command(self.mpi, "setpriv").args(["--reuid", user, "--regid", user, groups]);
        let job = job.args(["bash", "-c", &self.placed(&format!("{start}\n{commands}"))]);
        job.env("HOME", home).env("PATH", "/usr/bin:/bin").env_remove("RANKFOLD_OUTPUT").env_remove("TMPDIR").run()
    }

    fn list(&self, user: &str) -> Vec<Value> {
        let listed = self.run(user, "/opt/rankfold/bin/rankfold list /scratch/rankfold --json");
        serde_json::from_str::<Value>(&listed.stdout).unwrap()["runs"].as_array().unwrap().clone()
    }
}

fn field<'a>(runs: &'a [Value], key: &str) -> Vec<&'a str> {
    runs.iter().map(|run| run[key].as_str().unwrap()).collect()
}

/// `sbatch --wait` looks only every few seconds.
const QUICK_SBATCH: &str = r#"sbatch() {
    shift; job=$(command sbatch --parsable "$@"); echo "submitted $job"
    until [ -z "$(squeue -h -j $job)" ]; do sleep 0.1; done
}"#;

#[test]
fn two_users_jobs_are_listed_with_the_wasteful_one_first() {
    let (Some(slurm), Some(_), Some(_)) = (Slurm::with_nodes(1), require_program(MODULES), require_program("setfacl"))
    else {
        return;
    };
    if user_name() != "root" {
        return missing("root, to act as other users,");
    }
    let Some(mpi) = Slurm::mpis().next() else { return };
    let centre = Centre::new(&slurm, mpi);
    centre.run("root", &centre.blocks("root").join("\n"));
    // Each user tries a job, and then opts out of one.
    let trial = format!("umask 077; {QUICK_SBATCH}\n{}\ncat slurm-*.out >&2", centre.blocks("each user").join("\n"));
    let ids = [WASTEFUL, THRIFTY].map(|user| {
        let tried = centre.run(user, &trial);
        assert!(tried.stderr.lines().all(|line| line.contains("left out 1 folder")), "{}", tried.stderr);
        tried.printed("submitted")[0].to_string()
    });

    let runs = centre.list(OF_STAFF);
    assert_eq!([field(&runs, "user"), field(&runs, "state")], [[WASTEFUL, THRIFTY], ["complete"; 2]]);
    assert_eq!(field(&runs, "job_id"), ids);
    let for_staff = centre.blocks("staff").join("\n");
    let report =
        format!("rankfold report {}", field(&runs, "directory")[0].replace(centre.top.path().to_str().unwrap(), ""));
    let seen = centre.run(OF_STAFF, &format!("module load rankfold-on\n{for_staff}\n{report}"));
    assert!(seen.stdout.contains("rebuild_mesh") && seen.stderr.is_empty(), "{}", seen.stderr);

    assert_eq!(field(&centre.list(THRIFTY), "user"), [THRIFTY]);
    let folder = format!("/scratch/rankfold/{WASTEFUL}");
    centre.run(THRIFTY, &format!("if ls {folder} || mv {folder} {folder}.old || touch {folder}/x; then exit 1; fi"));
    centre
        .run(OF_STAFF, &format!("if rm {folder}/*/timeline.rkf || echo x >> {folder}/*/timeline.rkf; then exit 1; fi"));

    // Each task of an array and each of its steps has a run, with `srun` or with `mpirun`.
    let steps = format!("--array=4-5 --ntasks=2 --wrap 'srun ./app; {} -n 2 ./app'", Path::new(&mpi.mpirun).display());
    centre.run(THRIFTY, &format!("{QUICK_SBATCH}\nmodule load rankfold-on; sbatch --wait {steps}"));
    let runs = centre.list(THRIFTY);
    let mut tasks: Vec<_> = runs.iter().filter_map(|run| Some(run["array"].as_str()?.split_once('_')?.1)).collect();
    tasks.sort_unstable();
    assert_eq!(tasks, ["4", "4", "5", "5"]);

    centre.run("root", &format!("touch -d '100 days ago' {folder}/*\n{}", centre.blocks("root later").join("\n")));
    assert_eq!(field(&centre.list(OF_STAFF), "user"), [THRIFTY; 5]);
}
