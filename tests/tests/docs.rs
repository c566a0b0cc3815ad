//! The manual's commands work, and its links lead somewhere.

use rankfold_tests::{Job, Mpi, rankfold, rankfold_path, repository, source};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

/// Put on the line before a block of commands, with a reason.
const NOT_RUN: &str = "<!-- not run: ";

/// What the pages take for granted: the commands, with every job cut down to two ranks, and some programs.
const STAGE: &str = r#"
mkdir bin
ln -s "$RANKFOLD" bin/rankfold
for tool in mpicc mpif90; do printf '#!/bin/sh\nexec "$REAL_%s" "$@"\n' $tool >bin/$tool; done
cat >bin/mpirun <<'END'
#!/bin/bash
words=("$@")
for at in "${!words[@]}"; do [[ ${words[at]} == -n ]] && words[at + 1]=2; done
exec "$REAL_mpirun" "${words[@]}"
END
printf '#!/bin/sh\nmpirun -n 64 ./app\n' >job.sh
chmod +x bin/mpi* job.sh
PATH=$PWD/bin:$PATH
export RANKFOLD_CACHE=$PWD/cache
cp "$SOURCES/few_calls.c" app.c
cp "$SOURCES/few_calls.f90" app.f90
for name in app ocean atmosphere; do cp "$PROGRAM" $name; done
"#;

fn pages() -> BTreeMap<PathBuf, String> {
    let docs = fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    paths
        .chain([repository().join("README.md")])
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// Each fenced block, with the prose before it and its language.
fn blocks(page: &str) -> Vec<(&str, &str, &str)> {
    let parts: Vec<_> = page.split("\n```").collect();
    let pairs = parts.chunks_exact(2).map(|pair| (pair[0], pair[1].split_once('\n').unwrap_or((pair[1], ""))));
    pairs.map(|(prose, (language, code))| (prose, language, code)).collect()
}

fn prose(page: &str) -> String {
    page.split("\n```").step_by(2).collect()
}

fn run_commands_of(page: &str) {
    let Some(mpi) = Mpi::any() else { return };
    let text = fs::read_to_string(repository().join(page)).unwrap();
    let is_excused = |prose: &str| prose.lines().last().is_some_and(|line| line.starts_with(NOT_RUN));
    let runnable = blocks(&text).into_iter().filter(|(prose, language, _)| *language == "sh" && !is_excused(prose));
    let commands: Vec<_> = runnable.map(|(_, _, code)| code).collect();
    assert!(!commands.is_empty(), "{page} has no commands to run");

    let job = Job::command("bash")
        .args(["-e", "-o", "pipefail", "-c", &format!("{STAGE}set -v\n{}", commands.join("\n"))])
        .envs(mpi.environment())
        .env_remove("RANKFOLD_OUTPUT")
        .env("RANKFOLD", rankfold_path())
        .env("REAL_mpicc", mpi.tool("mpicc").unwrap())
        .env("REAL_mpif90", mpi.tool("mpif90").unwrap())
        .env("REAL_mpirun", &mpi.launcher(1)[0])
        .env("SOURCES", source(""))
        .env("PROGRAM", mpi.compile("ring.c"))
        .run();
    assert!(!job.stderr.contains("seen MPI start"), "a job was not recorded");
}

#[test]
fn the_commands_of_the_readme_work() {
    run_commands_of("README.md");
}

#[test]
fn the_commands_for_running_a_job_work() {
    run_commands_of("docs/running.md");
}

/// The subcommand and the long options of each `rankfold` command in a line of shell.
fn uses(line: &str) -> Vec<(&str, Vec<&str>)> {
    let is_name = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
    let commands = line.split(" #").next().unwrap().split(['|', '(', ')', ';']);
    let uses = commands.filter_map(|command| {
        let mut words = command.split_whitespace().skip_while(|word| *word != "rankfold").skip(1);
        let subcommand = words.next().filter(|word| is_name(word) && !word.starts_with('-'))?;
        let own = words.take_while(|word| !["--", "mpirun", "srun"].contains(word));
        let options = own.map(|word| word.split('=').next().unwrap().trim_matches(['[', ']']));
        Some((subcommand, options.filter(|word| word.starts_with("--") && word.len() > 2 && is_name(word)).collect()))
    });
    uses.collect()
}

#[test]
fn every_subcommand_option_and_script_that_a_page_names_exists() {
    let mut checked = 0;
    for (path, page) in pages() {
        println!("in {}", path.display());
        let prose = prose(&page);
        let in_blocks = blocks(&page).into_iter().flat_map(|(_, language, code)| {
            code.lines().filter_map(move |line| if language == "sh" { Some(line) } else { line.strip_prefix("$ ") })
        });
        for line in prose.split('`').skip(1).step_by(2).chain(in_blocks) {
            for script in line.split_whitespace().filter(|word| word.starts_with("scripts/")) {
                assert!(repository().join(script).exists(), "{script}");
            }
            for (subcommand, options) in uses(line) {
                let nested = line.contains("metric add").then_some("add");
                let help = rankfold(
                    [subcommand].into_iter().chain(nested.filter(|_| subcommand == "metric")).chain(["--help"]),
                );
                for option in options {
                    assert!(help.split([' ', '[', '\n']).any(|word| word == option), "{option} in `{line}`");
                    checked += 1;
                }
            }
        }
    }
    assert!(checked > 10);
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let as_anchor = |heading: &str| -> String {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect()
    };
    fs::read_to_string(page).unwrap().lines().any(|line| line.starts_with('#') && as_anchor(line) == anchor)
}

#[test]
fn every_link_leads_somewhere_and_the_readme_leads_to_every_page() {
    let pages = pages();
    let readme = &pages[&repository().join("README.md")];
    for (path, page) in &pages {
        let name = path.strip_prefix(repository()).unwrap().display().to_string();
        assert!(name == "README.md" || readme.contains(&format!("]({name})")), "the README does not link to {name}");
        let prose = prose(page);
        let targets = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(file.exists() && (anchor.is_empty() || has_heading(&file, anchor)), "{name} links to {target}");
        }
    }
}
