//! The memory limits of Linux control groups, versions 1 and 2.
//!
//! `sysinfo` reports the resident memory of the innermost cgroup only. A limit on an ancestor, such as a Slurm job,
//! also covers the other processes below that ancestor.

use std::fs;
use std::path::{Path, PathBuf};

use super::read_number;

/// The names that differ between the versions.
struct Hierarchy {
    filesystem: &'static str,
    /// The entry among the controllers in `/proc/self/cgroup`. Version 2 has an empty list.
    controller: &'static str,
    limit_file: &'static str,
    /// The line of `memory.stat` with the resident memory of a cgroup and its descendants. It excludes the page
    /// cache, which the kernel reclaims on demand.
    usage_prefix: &'static str,
}

const HIERARCHIES: [Hierarchy; 2] = [
    Hierarchy {
        filesystem: "cgroup",
        controller: "memory",
        limit_file: "memory.limit_in_bytes",
        usage_prefix: "total_rss ",
    },
    Hierarchy { filesystem: "cgroup2", controller: "", limit_file: "memory.max", usage_prefix: "anon " },
];

/// The minimum number of bytes that remain under the limit of this process's cgroup or of any ancestor, if one has
/// a limit. `root` is the directory that contains `proc` and `sys`.
pub fn get_available_memory(root: &Path) -> Option<u64> {
    let memberships = fs::read_to_string(root.join("proc/self/cgroup")).ok()?;
    let mounts = fs::read(root.join("proc/self/mountinfo")).ok()?;
    let mounts = String::from_utf8_lossy(&mounts);
    let limits = HIERARCHIES.iter().flat_map(|hierarchy| {
        let directories = hierarchy.list_directories(&memberships, &mounts).into_iter();
        directories.filter_map(|directory| hierarchy.read_available_memory(&root.join(directory)))
    });
    limits.min()
}

impl Hierarchy {
    /// The directories of the process's cgroup and of its visible ancestors, relative to the root.
    fn list_directories(&self, memberships: &str, mounts: &str) -> Vec<PathBuf> {
        let Some(cgroup) = memberships.lines().find_map(|line| self.parse_membership(line)) else {
            return Vec::new();
        };
        let directories = mounts.lines().filter_map(|line| self.parse_mount(line)).flat_map(
            |(mounted_cgroup, mount_point)| {
                // A container may mount only its own cgroup, which is then the only visible one.
                let relative_path = cgroup.strip_prefix(mounted_cgroup).unwrap_or(Path::new(""));
                relative_path.ancestors().map(|ancestor| mount_point.join(ancestor))
            },
        );
        directories.collect()
    }

    /// Parses `id:controllers:path`.
    fn parse_membership<'a>(&self, line: &'a str) -> Option<&'a Path> {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        controllers.split(',').any(|controller| controller == self.controller).then(|| Path::new(path))
    }

    /// Parses `id parent device cgroup mount_point ... - filesystem source options`.
    fn parse_mount<'a>(&self, line: &'a str) -> Option<(&'a Path, &'a Path)> {
        let (fields, filesystem_fields) = line.split_once(" - ")?;
        let (filesystem, options) = filesystem_fields.split_once(' ')?;
        let has_controller =
            self.controller.is_empty() || options.split([' ', ',']).any(|option| option == self.controller);
        let mut paths = fields.split(' ').skip(3);
        let mount = (Path::new(paths.next()?), Path::new(paths.next()?.trim_start_matches('/')));
        (filesystem == self.filesystem && has_controller).then_some(mount)
    }

    fn read_available_memory(&self, directory: &Path) -> Option<u64> {
        let limit = read_number(directory.join(self.limit_file), "")?;
        Some(limit.saturating_sub(read_number(directory.join("memory.stat"), self.usage_prefix).unwrap_or(0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const V2_MOUNT: &str = "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

    /// The result for a tree with `files` below `sys/fs/cgroup`.
    fn measure_tree(memberships: &str, mounts: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        let cgroup_files = files.iter().map(|&(path, text)| (format!("sys/fs/cgroup/{path}"), text));
        let process_files =
            [("proc/self/cgroup".into(), memberships), ("proc/self/mountinfo".into(), mounts)];
        for (path, text) in cgroup_files.chain(process_files) {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        get_available_memory(root.path())
    }

    #[test]
    fn a_child_limit_applies_and_the_page_cache_is_free() {
        let files = [("job/memory.max", "1000\n"), ("job/memory.stat", "anon_thp 7\nanon 300\nfile 650\n")];
        assert_eq!(measure_tree("0::/job\n", V2_MOUNT, &files), Some(700));
    }

    #[test]
    fn an_ancestor_limit_counts_the_usage_of_siblings() {
        let files = [
            ("slurm/memory.max", "max\n"),
            ("slurm/job/memory.max", "1000\n"),
            ("slurm/job/memory.stat", "anon 900\n"),
            ("slurm/job/step/memory.max", "500\n"),
            ("slurm/job/step/memory.stat", "anon 50\n"),
            ("slurm/other/memory.max", "1\n"),
        ];
        assert_eq!(measure_tree("0::/slurm/job/step/task\n", V2_MOUNT, &files), Some(100));
    }

    #[test]
    fn version_one_limits_apply_in_a_hybrid_hierarchy() {
        let mounts = "37 36 0:33 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n\
                      40 36 0:36 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,blkio,memory\n\
                      46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n";
        let files = [
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/job/memory.limit_in_bytes", "1000\n"),
            ("memory/job/memory.stat", "rss 0\ntotal_rss 400\n"),
            ("memory/job/step/memory.limit_in_bytes", "9223372036854771712\n"),
        ];
        assert_eq!(measure_tree("5:cpu:/other\n4:blkio,memory:/job/step\n0::/\n", mounts, &files), Some(600));
    }

    #[test]
    fn a_container_mounts_its_own_cgroup() {
        let mounts = V2_MOUNT.replacen(" / ", " /docker/abc ", 1);
        let files = [("memory.max", "1000\n"), ("inner/memory.max", "800\n")];
        assert_eq!(measure_tree("0::/docker/abc/inner\n", &mounts, &files), Some(800));
        assert_eq!(measure_tree("0::/\n", &mounts, &files), Some(1000));
    }

    #[test]
    fn usage_above_the_limit_leaves_nothing() {
        assert_eq!(
            measure_tree("0::/\n", V2_MOUNT, &[("memory.max", "10\n"), ("memory.stat", "anon 11\n")]),
            Some(0)
        );
    }

    #[test]
    fn there_is_no_result_without_a_limit() {
        assert_eq!(measure_tree("0::/job\n", V2_MOUNT, &[("job/memory.max", "max\n")]), None);
        assert_eq!(get_available_memory(tempfile::tempdir().unwrap().path()), None);
    }
}
