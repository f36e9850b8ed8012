//! The threads and the memory that this process may count on.

use std::path::Path;

use serde::{Deserialize, Serialize};

/// For the program itself, which no pool counts.
const BASE_BYTES: usize = 32 << 20;
/// Each thread holds pages, encoders and perhaps a component's instance.
const BYTES_PER_THREAD: usize = 64 << 20;
const LEAST_POOL_BYTES: usize = 16 << 20;

/// The serialized form is stable.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Resources {
    pub threads: usize,
    /// What queries and merges may hold together. None if it is not known.
    pub memory_bytes: Option<usize>,
}

impl Resources {
    /// The standard library's count of cores already follows the cgroup's quota.
    pub fn detect() -> Self {
        let on_lambda = std::env::var("AWS_LAMBDA_FUNCTION_MEMORY_SIZE").ok();
        let on_lambda = on_lambda.and_then(|megabytes| megabytes.parse::<usize>().ok()?.checked_mul(1 << 20));
        let limit = memory_limit(Path::new("/")).into_iter().chain(on_lambda).min();
        Self::within(std::thread::available_parallelism().map_or(1, usize::from), limit)
    }

    fn within(cores: usize, limit: Option<usize>) -> Self {
        Self {
            threads: limit.map_or(cores, |bytes| cores.min(bytes / BYTES_PER_THREAD).max(1)),
            memory_bytes: limit.map(|bytes| (bytes.saturating_sub(BASE_BYTES) / 2).max(LEAST_POOL_BYTES)),
        }
    }
}

/// The least of the machine's memory, and the limits of this process's cgroup and those above it.
fn memory_limit(root: &Path) -> Option<usize> {
    let read = |path: &Path| std::fs::read_to_string(root.join(path)).unwrap_or_default();
    let machine = read("proc/meminfo".as_ref());
    let machine =
        machine.strip_prefix("MemTotal:").and_then(|rest| rest.split_whitespace().next()?.parse::<usize>().ok());
    let mut limits: Vec<_> = machine.map(|kibibytes| kibibytes.saturating_mul(1024)).into_iter().collect();
    for line in read("proc/self/cgroup".as_ref()).lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("sys/fs/cgroup", "memory.max", group),
            [_, controllers, group] if controllers.split(',').any(|name| name == "memory") => {
                ("sys/fs/cgroup/memory", "memory.limit_in_bytes", group)
            }
            _ => continue,
        };
        // A container may see its own group at the top of the mount, whatever the path says.
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        limits.extend(
            groups.filter_map(|group| read(&Path::new(mount).join(group).join(file)).trim().parse::<usize>().ok()),
        );
    }
    limits.into_iter().min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit_with(files: &[(&str, &str)]) -> Option<usize> {
        let root = std::env::temp_dir().join(format!("serac-cgroup-{}", rand::random::<u64>()));
        for (path, text) in [("proc/meminfo", "MemTotal:  4 kB\n")].iter().chain(files) {
            std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            std::fs::write(root.join(path), text).unwrap();
        }
        let limit = memory_limit(&root);
        std::fs::remove_dir_all(root).unwrap();
        limit
    }

    #[test]
    fn the_tightest_limit_on_the_way_up_counts() {
        let own = "sys/fs/cgroup/pod/job/memory.max";
        let above = "sys/fs/cgroup/pod/memory.max";
        assert_eq!(limit_with(&[("proc/self/cgroup", "0::/pod/job\n"), (own, "max\n"), (above, "900\n")]), Some(900));
        assert_eq!(limit_with(&[("proc/self/cgroup", "0::/pod/job\n"), (own, "max\n")]), Some(4096));
    }

    #[test]
    fn the_first_version_of_cgroups_is_read_inside_a_container() {
        let groups = ("proc/self/cgroup", "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n");
        assert_eq!(limit_with(&[groups, ("sys/fs/cgroup/memory/memory.limit_in_bytes", "700\n")]), Some(700));
    }

    #[test]
    fn little_memory_means_few_threads() {
        assert_eq!(Resources::within(16, Some(128 << 20)), Resources { threads: 2, memory_bytes: Some(48 << 20) });
        assert_eq!(Resources::within(16, Some(1 << 20)), Resources { threads: 1, memory_bytes: Some(16 << 20) });
    }
}
