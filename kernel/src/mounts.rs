//! Which file system holds a path.

use crate::files;
use std::collections::BTreeMap;

/// The type of each mount point's file system.
#[derive(Debug, Default)]
pub struct Mounts(BTreeMap<Box<str>, Box<str>>);

/// A path as the kernel writes it in a table of mounts.
pub(crate) fn unescaped(path: &str) -> String {
    const ESCAPES: [(&str, &str); 4] = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    ESCAPES.iter().fold(path.to_owned(), |path, (from, to)| path.replace(from, to))
}

impl Mounts {
    /// Empty without `/proc`.
    pub fn read() -> Self {
        Self::parse(&files::read("/proc/self/mounts").unwrap_or_default())
    }

    /// Of two mounts at one point, the later hides the earlier.
    fn parse(table: &str) -> Self {
        let mount = |line: &str| {
            let mut fields = line.split(' ').skip(1);
            Some((unescaped(fields.next()?).into(), fields.next()?.into()))
        };
        Self(table.lines().filter_map(mount).collect())
    }

    /// The mount point and the type, for an absolute path without links.
    pub fn holding(&self, path: &str) -> Option<(&str, &str)> {
        let above = path.rmatch_indices('/').map(|(slash, _)| &path[..slash.max(1)]);
        let (point, kind) = [path].into_iter().chain(above).find_map(|point| self.0.get_key_value(point))?;
        Some((point, kind))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_and_latest_mount_holds_a_path() {
        let table = "a / ext4 rw 0 0\nb /scratch autofs rw 0 0\nc /scratch lustre rw 0 0\nd /my\\040disk xfs rw 0 0\n";
        let mounts = Mounts::parse(table);
        let found = ["/scratch/a/b", "/scratch", "/scratch2/a", "/my disk/x", "other"].map(|path| mounts.holding(path));
        let lustre = Some(("/scratch", "lustre"));
        assert_eq!(found, [lustre, lustre, Some(("/", "ext4")), Some(("/my disk", "xfs")), None]);
    }
}
