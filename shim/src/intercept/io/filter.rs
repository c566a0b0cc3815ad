//! Decides which paths are the user's and which are the system's.

use super::kernel;
use rankfold_settings::Settings;
use std::path::{Path, PathBuf};

/// Python reads a thousand modules at start-up, which would take every row from the user's files.
const PYTHON_DIRECTORIES: [&str; 2] = ["site-packages", "__pycache__"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rule {
    /// Left out by default, so a working directory inside it is still the user's.
    System,
    Excluded,
    Included,
}

pub struct Filter {
    rules: Vec<(PathBuf, Rule)>,
    first_directory: Option<PathBuf>,
}

fn depth(path: &Path) -> usize {
    path.components().count()
}

impl Filter {
    pub fn new(settings: &Settings, first_directory: Option<PathBuf>) -> Self {
        let system = Settings::default().io_exclude;
        let kind = |prefix| if system.contains(prefix) { Rule::System } else { Rule::Excluded };
        let excluded = settings.io_exclude.iter().map(|prefix| (prefix.clone(), kind(prefix)));
        let included = settings.io_include.iter().map(|prefix| (prefix.clone(), Rule::Included));
        let mut rules: Vec<_> = excluded.chain(included).collect();
        // Files go by the kernel's names, and a directory such as /scratch is often a link.
        let chosen = rules.iter().filter(|(_, rule)| *rule != Rule::System);
        let resolved: Vec<_> = chosen.filter_map(|(prefix, rule)| Some((kernel::resolve(prefix)?, *rule))).collect();
        rules.extend(resolved);
        Self { rules, first_directory }
    }

    /// `path` is absolute.
    pub fn admits(&self, path: &Path, working_directory: impl FnOnce() -> Option<PathBuf>) -> bool {
        let matching = self.rules.iter().filter(|(prefix, _)| path.starts_with(prefix));
        let longest = matching.map(|(prefix, rule)| (depth(prefix), *rule)).max();
        let in_python = || path.iter().any(|part| PYTHON_DIRECTORIES.iter().any(|name| part == *name));
        match longest {
            None => !(in_python() && self.rules.iter().any(|(_, rule)| *rule == Rule::System)),
            Some((_, Rule::Included)) => true,
            Some((_, Rule::Excluded)) => false,
            Some((prefix_depth, Rule::System)) => {
                let holds = |directory: &Path| depth(directory) > prefix_depth && path.starts_with(directory);
                (self.first_directory.as_deref().is_some_and(holds)
                    || working_directory().as_deref().is_some_and(holds))
                    && !in_python()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(settings: &Settings, directory: &str, path: &str) -> bool {
        Filter::new(settings, None).admits(Path::new(path), || Some(directory.into()))
    }

    #[test]
    fn a_prefix_matches_whole_names_only() {
        assert!(!admits(&Settings::default(), "/", "/usr/share/x"));
        assert!(admits(&Settings::default(), "/", "/usrdata/x"));
    }

    #[test]
    fn the_longest_prefix_wins() {
        let settings = Settings {
            io_exclude: vec!["/a".into(), "/a/b/c".into()],
            io_include: vec!["/a/b".into()],
            ..Settings::default()
        };
        let admitted = ["/a/x", "/a/b/x", "/a/b/c/x", "/etc/x"].map(|path| admits(&settings, "/", path));
        assert_eq!(admitted, [false, true, false, true]);
    }

    #[test]
    fn the_working_directory_overrides_a_default_but_not_the_users_choice() {
        assert!(admits(&Settings::default(), "/dev/shm", "/dev/shm/out"));
        assert!(!admits(&Settings::default(), "/usr/local/job", "/usr/local/other"));
        assert!(!admits(&Settings::default(), "/usr", "/usr/lib/x"));
        let settings = Settings { io_exclude: vec!["/scratch".into()], ..Settings::default() };
        assert!(!admits(&settings, "/scratch/job", "/scratch/job/out"));
    }

    #[test]
    fn pythons_modules_are_the_systems_wherever_they_are() {
        let module = "/home/me/venv/lib/python3.11/site-packages/numpy/version.py";
        assert!(!admits(&Settings::default(), "/home/me", module));
        assert!(admits(&Settings { io_exclude: Vec::new(), ..Settings::default() }, "/", module));
        assert!(admits(&Settings { io_include: vec!["/home/me/venv".into()], ..Settings::default() }, "/", module));
    }
}
