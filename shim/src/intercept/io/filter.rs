//! Decides which paths are the user's and which are the system's.

use super::kernel;
use rankfold_settings::{Settings, is_pattern};
use std::path::{Path, PathBuf};
use wildmatch::WildMatch;

/// Python reads a thousand modules at start-up, which would take every row from the user's files.
const PYTHON_DIRECTORIES: [&[u8]; 2] = [b"site-packages", b"__pycache__"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rule {
    /// Left out by default, so a working directory inside it is still the user's.
    System,
    Excluded,
    Included,
}

struct Pattern {
    matcher: WildMatch,
    /// One without a slash is held against a file's name, and others against its path and each directory above it.
    is_for_names: bool,
    /// Of those that match, the greatest counts.
    length_and_rule: (usize, Rule),
}

impl Pattern {
    fn new(text: &Path, rule: Rule) -> Self {
        let is_for_names = !bytes(text).contains(&b'/');
        let anchored = if is_for_names { text.to_owned() } else { Path::new("*").join(text) };
        let matcher = WildMatch::new(&anchored.to_string_lossy());
        Self { matcher, is_for_names, length_and_rule: (text.as_os_str().len(), rule) }
    }

    fn matches(&self, path: &Path) -> bool {
        match self.is_for_names {
            true => self.matcher.matches(&path.file_name().unwrap_or_default().to_string_lossy()),
            false => path.ancestors().any(|path| self.matcher.matches(&path.to_string_lossy())),
        }
    }
}

pub struct Filter {
    patterns: Vec<Pattern>,
    rules: Vec<(PathBuf, Rule)>,
    pub first_directory: Option<PathBuf>,
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

/// `Path::starts_with` for paths without needless slashes. That parses both each time.
fn is_within(path: &Path, directory: &Path) -> bool {
    let (path, directory) = (bytes(path), bytes(directory));
    directory == b"/" || matches!(path.get(directory.len()), None | Some(b'/')) && path.starts_with(directory)
}

impl Filter {
    pub fn new(settings: &Settings, first_directory: Option<PathBuf>) -> Self {
        let system = Settings::default().io_exclude;
        let kind = |prefix| if system.contains(prefix) { Rule::System } else { Rule::Excluded };
        let excluded = settings.io_exclude.iter().map(|prefix| (prefix.clone(), kind(prefix)));
        let included = settings.io_include.iter().map(|prefix| (prefix.clone(), Rule::Included));
        let (patterns, mut rules): (Vec<_>, Vec<_>) =
            excluded.chain(included).partition(|(entry, _)| is_pattern(entry));
        // Files go by the kernel's names, and a directory such as /scratch is often a link.
        let chosen = rules.iter().filter(|(_, rule)| *rule != Rule::System);
        let resolved: Vec<_> = chosen.filter_map(|(prefix, rule)| Some((kernel::resolve(prefix)?, *rule))).collect();
        rules.extend(resolved);
        let resolved = patterns.iter().filter_map(|(pattern, rule)| {
            let directory = pattern.ancestors().find(|part| !is_pattern(part)).filter(|part| part.is_absolute())?;
            Some(Pattern::new(&kernel::resolve(directory)?.join(pattern.strip_prefix(directory).ok()?), *rule))
        });
        let patterns = patterns.iter().map(|(pattern, rule)| Pattern::new(pattern, *rule)).chain(resolved).collect();
        Self { patterns, rules, first_directory }
    }

    /// What the patterns say of a path. A lone `*` stands for all that is not asked for, so it gives way to a directory.
    fn by_pattern(&self, path: &Path) -> Option<Rule> {
        let patterns = self.patterns.iter().filter(|pattern| pattern.matches(path));
        let is_included = || self.rules.iter().any(|(prefix, rule)| *rule == Rule::Included && is_within(path, prefix));
        let (length, rule) = patterns.map(|pattern| pattern.length_and_rule).max()?;
        Some(rule).filter(|_| length > 1 || !is_included())
    }

    /// Such a file gets no row, even if MPI opens it or its siblings share one.
    pub fn is_excluded_by_pattern(&self, path: &Path) -> bool {
        self.by_pattern(path) == Some(Rule::Excluded)
    }

    /// `path` is absolute, and has no needless slash.
    pub fn admits(&self, path: &Path, working_directory: impl FnOnce() -> Option<PathBuf>) -> bool {
        if let Some(rule) = self.by_pattern(path) {
            return rule == Rule::Included;
        }
        let matching = self.rules.iter().filter(|(prefix, _)| is_within(path, prefix));
        let longest = matching.map(|(prefix, rule)| (prefix.as_os_str().len(), *rule)).max();
        let in_python = || bytes(path).split(|byte| *byte == b'/').any(|part| PYTHON_DIRECTORIES.contains(&part));
        match longest {
            None => !(in_python() && self.rules.iter().any(|(_, rule)| *rule == Rule::System)),
            Some((_, Rule::Included)) => true,
            Some((_, Rule::Excluded)) => false,
            Some((prefix_length, Rule::System)) => {
                let holds = |directory: &Path| bytes(directory).len() > prefix_length && is_within(path, directory);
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
    fn a_pattern_comes_before_a_directory_and_the_longest_wins() {
        let settings = Settings {
            io_exclude: ["/usr", "*.log", "tmp*.h5", "out/*.vtk", "/data/*/cache"].map(PathBuf::from).into(),
            io_include: ["/a", "*.h5"].map(PathBuf::from).into(),
            ..Settings::default()
        };
        for path in ["/usr/x.h5", "/a/x.log/y", "/a/layout/x.vtk", "/data/1/cached", "/b/data/1/cache"] {
            assert!(admits(&settings, "/", path), "{path}");
        }
        for path in ["/a/x.log", "/a/tmp1.h5", "/a/out/x.vtk", "/data/1/cache/x"] {
            assert!(!admits(&settings, "/", path), "{path}");
        }
        let only = Settings { io_exclude: vec!["*".into()], io_include: vec!["/a".into()], ..Settings::default() };
        assert_eq!(["/a/x", "/b/x"].map(|path| admits(&only, "/", path)), [true, false]);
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
