//! The limits that cgroups of version 1 or 2 set on this process.
//!
//! A batch system sets them on the job or the step, and puts the process further down, so all ancestors count.

use crate::files;
use crate::mounts::unescaped;
use rankfold_reducer::units::Nanos;
use std::path::{Path, PathBuf};

/// Where the hierarchies are mounted.
#[derive(Debug, Default)]
pub struct Hierarchies(Vec<Mount>);

#[derive(Debug)]
struct Mount {
    /// The cgroup that is mounted. In a container it need not be the top one.
    root: PathBuf,
    point: PathBuf,
    /// `None` for version 2.
    controllers: Option<String>,
}

/// A process's cgroup for one controller, or an ancestor of it.
#[derive(Clone, Debug, PartialEq)]
struct Group {
    directory: PathBuf,
    is_version_2: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Limits {
    /// Whether the processor controller's files can be seen. If so, no quota means no throttling.
    pub sees_processors: bool,
    pub sees_memory: bool,
    pub quota: Option<CpuQuota>,
    pub memory: Option<MemoryLimit>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CpuQuota {
    pub processors: f64,
    group: Group,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MemoryLimit {
    pub bytes: u64,
    group: Group,
}

fn lists(list: &str, name: &str) -> bool {
    list.split(',').any(|item| item == name)
}

impl Hierarchies {
    pub fn find() -> Self {
        Self::parse(&files::read("/proc/self/mountinfo").unwrap_or_default())
    }

    fn parse(mountinfo: &str) -> Self {
        let mount = |line: &str| {
            let (place, file_system) = line.split_once(" - ")?;
            let (mut place, mut file_system) = (place.split(' ').skip(3), file_system.split(' '));
            let controllers = match file_system.next()? {
                "cgroup2" => None,
                "cgroup" => Some(file_system.nth(1)?.to_owned()),
                _ => return None,
            };
            Some(Mount { root: unescaped(place.next()?).into(), point: unescaped(place.next()?).into(), controllers })
        };
        Self(mountinfo.lines().filter_map(mount).collect())
    }

    pub fn limits(&self) -> Limits {
        self.limits_of(&files::read("/proc/self/cgroup").unwrap_or_default())
    }

    fn limits_of(&self, membership: &str) -> Limits {
        let (cpu, memory) = (self.lineage(membership, "cpu"), self.lineage(membership, "memory"));
        let has_controllers_file = |groups: &[Group], name| groups.iter().any(|group| group.file(name).is_some());
        Limits {
            sees_processors: has_controllers_file(&cpu, "cpu.stat"),
            sees_memory: has_controllers_file(&memory, "memory.stat"),
            // Of equal limits the last and highest counts, because most processes share it.
            quota: cpu.iter().rev().filter_map(Group::quota).min_by(|a, b| a.processors.total_cmp(&b.processors)),
            memory: memory.iter().rev().filter_map(Group::memory_limit).min_by_key(|limit| limit.bytes),
        }
    }

    /// The process's own group first. A controller that version 1 has is not in version 2.
    fn lineage(&self, membership: &str, controller: &str) -> Vec<Group> {
        let entries = || membership.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        let entry = entries().find(|(list, _)| lists(list, controller)).or_else(|| entries().find(|e| e.0.is_empty()));
        let Some((list, path)) = entry else { return Vec::new() };
        let is_version_2 = list.is_empty();
        let serves = |mount: &&Mount| match &mount.controllers {
            Some(controllers) => !is_version_2 && lists(controllers, controller),
            None => is_version_2,
        };
        let below = |mount: &Mount| {
            let ancestors = Path::new(path).strip_prefix(&mount.root).ok()?.ancestors();
            Some(ancestors.map(|part| Group { directory: mount.point.join(part), is_version_2 }).collect())
        };
        self.0.iter().filter(serves).find_map(below).unwrap_or_default()
    }
}

impl Group {
    fn id(&self) -> u64 {
        rustix::fs::stat(&self.directory).map_or(1, |status| status.st_ino)
    }

    fn file(&self, name: &str) -> Option<String> {
        files::read(self.directory.join(name))
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.file(name)?.trim().parse().ok()
    }

    /// "No limit" is `max` or `-1`, neither of which parses.
    fn quota(&self) -> Option<CpuQuota> {
        let (quota, period): (u64, u64) = if self.is_version_2 {
            let text = self.file("cpu.max")?;
            let (quota, period) = text.trim().split_once(' ')?;
            (quota.parse().ok()?, period.parse().ok()?)
        } else {
            (self.number("cpu.cfs_quota_us")?, self.number("cpu.cfs_period_us")?)
        };
        Some(CpuQuota { processors: quota as f64 / period.max(1) as f64, group: self.clone() })
    }

    fn memory_limit(&self) -> Option<MemoryLimit> {
        /// Version 1 writes "no limit" as a number near 2^63.
        const NONE: u64 = 1 << 62;
        let bytes = self.number(if self.is_version_2 { "memory.max" } else { "memory.limit_in_bytes" })?;
        (bytes < NONE).then(|| MemoryLimit { bytes, group: self.clone() })
    }
}

impl CpuQuota {
    /// Since the cgroup was made, summed over processors.
    pub fn throttled(&self) -> Option<Nanos> {
        let (key, unit) = if self.group.is_version_2 { ("throttled_usec", 1000) } else { ("throttled_time", 1) };
        Some(Nanos(files::number(&self.group.file("cpu.stat")?, key)?.saturating_mul(unit) as i64))
    }

    /// The same for the processes of a node that share the quota.
    pub fn id(&self) -> u64 {
        self.group.id()
    }
}

impl MemoryLimit {
    /// The same for the processes of a node that share the limit.
    pub fn id(&self) -> u64 {
        self.group.id()
    }

    /// What the cgroup's processes can still take. Cached files count as room, since the kernel drops them first.
    pub fn room(&self) -> Option<u64> {
        let (usage, prefix) =
            if self.group.is_version_2 { ("memory.current", "") } else { ("memory.usage_in_bytes", "total_") };
        let statistics = self.group.file("memory.stat")?;
        let part = |name: &str| files::number(&statistics, &format!("{prefix}{name}"));
        let taken = self.group.number(usage)?.saturating_sub(part("active_file")? + part("inactive_file")?);
        Some(self.bytes.saturating_sub(taken))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `TOP` in `mountinfo` stands for a directory that holds the files.
    fn limits(mountinfo: &str, membership: &str, files: &[(&str, &str)]) -> (tempfile::TempDir, Limits) {
        let top = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::create_dir_all(top.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(top.path().join(name), text).unwrap();
        }
        let limits = Hierarchies::parse(&mountinfo.replace("TOP", top.path().to_str().unwrap())).limits_of(membership);
        (top, limits)
    }

    #[test]
    fn version_2_has_the_tightest_limits_of_all_ancestors() {
        let files = [
            ("job/cpu.max", "150000 100000\n"),
            ("job/cpu.stat", "usage_usec 9\nnr_throttled 3\nthrottled_usec 2500\n"),
            ("job/memory.max", "9000\n"),
            ("job/step/cpu.max", "max 100000\n"),
            ("job/step/memory.max", "4000\n"),
            ("job/step/memory.current", "3500\n"),
            ("job/step/memory.stat", "anon 2400\ninactive_file 700\nactive_file 300\n"),
            ("job/step/task/memory.max", "max\n"),
        ];
        let (_top, limits) =
            limits("30 2 0:26 / TOP rw shared:4 - cgroup2 cgroup2 rw\n", "0::/job/step/task\n", &files);
        let (quota, memory) = (limits.quota.unwrap(), limits.memory.unwrap());
        assert_eq!((quota.processors, quota.throttled()), (1.5, Some(Nanos(2_500_000))));
        assert_eq!((memory.bytes, memory.room()), (4000, Some(1500)));
    }

    #[test]
    fn version_1_is_read_inside_a_container_and_beside_an_empty_version_2() {
        let mountinfo = "1 0 0:1 / TOP/unified rw - cgroup2 cgroup2 rw\n\
                         2 0 0:2 /box TOP/set rw - cgroup cgroup rw,cpuset\n\
                         3 0 0:3 /my\\040box TOP/cpu rw - cgroup cgroup rw,cpu,cpuacct\n\
                         4 0 0:4 /box TOP/memory rw - cgroup cgroup rw,memory\n";
        let files = [
            ("cpu/cpu.cfs_quota_us", "50000\n"),
            ("cpu/cpu.cfs_period_us", "100000\n"),
            ("cpu/cpu.stat", "nr_throttled 1\nthrottled_time 77\n"),
            ("memory/memory.limit_in_bytes", "8000\n"),
            ("memory/memory.usage_in_bytes", "5000\n"),
            ("memory/memory.stat", "active_file 1\ntotal_inactive_file 1500\ntotal_active_file 500\n"),
            ("memory/task/memory.limit_in_bytes", "9223372036854771712\n"),
        ];
        let (_top, limits) =
            limits(mountinfo, "4:memory:/box/task\n3:cpuset:/box\n2:cpu,cpuacct:/my box\n0::/\n", &files);
        let (quota, memory) = (limits.quota.unwrap(), limits.memory.unwrap());
        assert_eq!((quota.processors, quota.throttled()), (0.5, Some(Nanos(77))));
        assert_eq!((memory.bytes, memory.room()), (8000, Some(5000)));
    }

    #[test]
    fn no_limit_differs_from_no_cgroup() {
        let (mountinfo, files) = ("1 0 0:1 / TOP rw - cgroup2 cgroup2 rw\n", [("cpu.stat", "usage_usec 1\n")]);
        assert_eq!(limits(mountinfo, "0::/\n", &files).1, Limits { sees_processors: true, ..Limits::default() });
        assert_eq!(limits("", "0::/\n", &files).1, Limits::default());
    }
}
