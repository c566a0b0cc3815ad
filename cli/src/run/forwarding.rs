//! Sees that a launcher takes rankfold's variables to every rank, on whatever node.
//!
//! Hydra and `srun` take the whole environment unless they are told not to. Open MPI does not: see `agent`.

use super::command_line::{launcher_position, stem};
use super::environment::{PRELOAD, preload};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub const SLURM_EXPORT: &str = "SLURM_EXPORT_ENV";

pub type Variables = Vec<(OsString, OsString)>;

/// The command line, changed only where it would keep the library or `variables` from the ranks.
pub fn amend(command: &[OsString], library: &Path, variables: &Variables) -> Vec<OsString> {
    let mut words = command.to_vec();
    join_other_preloads(&mut words, library);
    match launcher_position(&words) {
        Some(launcher) if stem(&words[launcher]) == "srun" => {
            widen_srun_export(&mut words[launcher..], library, variables)
        }
        Some(launcher) if words[launcher..].iter().any(|word| restricts_hydra(word)) => {
            let explicit = variables.iter().flat_map(|(name, value)| ["-genv".into(), name.clone(), value.clone()]);
            words.splice(launcher + 1..launcher + 1, explicit);
        }
        _ => {}
    }
    words
}

fn after<'a>(prefix: &str, word: &'a OsStr) -> Option<&'a OsStr> {
    word.as_bytes().strip_prefix(prefix.as_bytes()).map(OsStr::from_bytes)
}

/// `LD_PRELOAD=...` with the library added, if that is what `word` is.
fn joined_assignment(word: &OsStr, library: &Path) -> Option<OsString> {
    let others = after("LD_PRELOAD=", word)?;
    Some([PRELOAD.into(), preload(library, others)].join(OsStr::new("=")))
}

/// `-x LD_PRELOAD=...`, `-genv LD_PRELOAD ...` and `env LD_PRELOAD=...` would each replace the library.
fn join_other_preloads(words: &mut [OsString], library: &Path) {
    let sets_a_variable = |word: &OsStr| ["x", "env", "genv"].contains(&stem(word).trim_start_matches('-'));
    for position in 1..words.len() {
        let mut before = words[..position].iter().rev();
        let setter = before.find(|word| !word.as_bytes().contains(&b'=') && *word != "-i");
        if !setter.is_some_and(|word| sets_a_variable(word)) {
            continue;
        }
        if let Some(joined) = joined_assignment(&words[position], library) {
            words[position] = joined;
        } else if words[position] == PRELOAD
            && words[position - 1].as_bytes().ends_with(b"env")
            && let Some(others) = words.get_mut(position + 1)
        {
            *others = preload(library, others);
        }
    }
}

fn restricts_hydra(word: &OsStr) -> bool {
    let option = word.to_str().and_then(|word| word.strip_prefix('-')).unwrap_or_default();
    ["genvnone", "genvlist", "envnone", "envlist"].contains(&option.trim_start_matches('-'))
}

fn widen_srun_export(words: &mut [OsString], library: &Path, variables: &Variables) {
    for position in 1..words.len() {
        if let Some(list) = after("--export=", &words[position]) {
            words[position] = ["--export".into(), slurm_export(list, library, variables)].join(OsStr::new("="));
            return;
        } else if words[position - 1] == "--export" {
            words[position] = slurm_export(&words[position], library, variables);
            return;
        }
    }
}

/// Slurm's list of variables to export, with ours added.
pub fn slurm_export(list: &OsStr, library: &Path, variables: &Variables) -> OsString {
    let entries = list.as_bytes().split(|&byte| byte == b',').map(OsStr::from_bytes);
    let entries =
        entries.filter(|entry| !["NONE", "NIL", ""].iter().any(|nothing| entry.eq_ignore_ascii_case(nothing)));
    let mut entries: Vec<OsString> =
        entries.map(|entry| joined_assignment(entry, library).unwrap_or_else(|| entry.to_owned())).collect();
    if !entries.iter().any(|entry| entry.eq_ignore_ascii_case("ALL")) {
        let listed = |name: &OsStr| {
            entries.iter().any(|entry| entry.as_bytes().split(|&byte| byte == b'=').next() == Some(name.as_bytes()))
        };
        let missing: Vec<OsString> =
            variables.iter().map(|(name, _)| name.clone()).filter(|name| !listed(name)).collect();
        entries.extend(missing);
    }
    entries.join(OsStr::new(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIBRARY: &str = "/l/librankfold.so";

    #[test]
    fn another_preload_on_the_command_line_keeps_the_library() {
        for (typed, expected) in [
            ("-x LD_PRELOAD=/j.so app", "-x LD_PRELOAD=@:/j.so app"),
            ("-genv LD_PRELOAD /j.so app", "-genv LD_PRELOAD @:/j.so app"),
            ("a : /bin/env A=1 LD_PRELOAD=/j.so b", "a : /bin/env A=1 LD_PRELOAD=@:/j.so b"),
            ("-x LD_PRELOAD app", "-x LD_PRELOAD app"),
            ("env LD_PRELOAD=/j.so:@ app", "env LD_PRELOAD=/j.so:@ app"),
            ("echo LD_PRELOAD=/j.so", "echo LD_PRELOAD=/j.so"),
        ] {
            let words = |line: &str| line.replace('@', LIBRARY).split(' ').map(OsString::from).collect::<Vec<_>>();
            assert_eq!(amend(&words(typed), LIBRARY.as_ref(), &vec![]), words(expected));
        }
    }

    #[test]
    fn slurm_is_told_to_export_what_it_would_leave_out() {
        let variables = vec![("LD_PRELOAD".into(), LIBRARY.into()), ("RANKFOLD_TRACE".into(), "all".into())];
        for (typed, expected) in [
            ("ALL", "ALL"),
            ("none", "LD_PRELOAD,RANKFOLD_TRACE"),
            ("PATH,A=1", "PATH,A=1,LD_PRELOAD,RANKFOLD_TRACE"),
            ("LD_PRELOAD=/j.so", "LD_PRELOAD=/l/librankfold.so:/j.so,RANKFOLD_TRACE"),
        ] {
            assert_eq!(slurm_export(typed.as_ref(), LIBRARY.as_ref(), &variables), expected);
        }
    }
}
