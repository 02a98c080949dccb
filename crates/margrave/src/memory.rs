//! How much memory the process may have. Taking more would abort it, or get it killed.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::threads;

/// Less is taken without asking.
const SMALL: usize = 1 << 26;
/// What a fit may take however many cores share the memory, unless that is over a quarter of it.
const USUAL_BUDGET: usize = 1 << 30;
/// Of a system that does not say how much it has.
const ASSUMED_MEMORY: usize = 8 << 30;

/// The bytes that stored kernel values may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Allowance {
    /// In one fit. The solver's path depends on it.
    pub each: usize,
    /// In all the fits that run at once. It decides only how many do.
    pub all: usize,
}

impl Allowance {
    /// The default, from the machine's memory and the limits of the process and its container.
    pub fn of_machine() -> Self {
        // Asking the system takes longer than a small fit.
        static MEMORY: LazyLock<Option<usize>> = LazyLock::new(|| total_bytes(Path::new("/")));
        Self::sharing(MEMORY.unwrap_or(ASSUMED_MEMORY), threads::cores())
    }

    /// A fit gets only its core's share, since the other cores may run processes like this one.
    fn sharing(memory: usize, cores: usize) -> Self {
        let each = (memory / 2 / cores).max(USUAL_BUDGET).min(memory / 4);
        Self { each, all: (cores * each).min(memory / 2) }
    }
}

/// Whether so many more bytes can be had.
pub(crate) fn has_room(bytes: usize) -> bool {
    // Reserving touches no page, and meets any limit on the address space.
    let reserves = || {
        let mut trial = Vec::<u8>::new();
        let is_granted = trial.try_reserve_exact(bytes).is_ok();
        std::hint::black_box(trial);
        is_granted
    };
    bytes <= SMALL || free_bytes(Path::new("/")).is_none_or(|free| bytes <= free) && reserves()
}

/// What Linux says is left, of the machine and of each control group around the process.
fn free_bytes(root: &Path) -> Option<usize> {
    let machine = number(&root.join("proc/meminfo"), "MemAvailable:").map(|kib| {
        (kib + number(&root.join("proc/meminfo"), "SwapFree:").unwrap_or(0)).saturating_mul(1024)
    });
    let left = control_groups(root).into_iter().map(|(limit, folder, held)| {
        limit.saturating_sub(number(&folder.join("memory.stat"), held).unwrap_or(0))
    });
    left.chain(machine).min()
}

/// The least of the machine's memory and the limits on the process, whatever is in use.
fn total_bytes(root: &Path) -> Option<usize> {
    let machine = number(&root.join("proc/meminfo"), "MemTotal:").map(|kib| kib * 1024);
    let address_space = number(&root.join("proc/self/limits"), "Max address space");
    control_groups(root).into_iter().map(|group| group.0).chain(machine).chain(address_space).min()
}

/// For each control group around the process that has a limit: that limit, the group's folder, and
/// the key of what it holds.
fn control_groups(root: &Path) -> Vec<(usize, PathBuf, &'static str)> {
    let groups = read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let of_line = |line| {
        let (controllers, group) = str::split_once(line, ':')?.1.split_once(':')?;
        let (mount, limit, held) = match controllers {
            "" => ("sys/fs/cgroup", "memory.max", "anon "),
            "memory" => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "),
            _ => return None,
        };
        Some(Path::new(group.trim_start_matches('/')).ancestors().filter_map(move |group| {
            let folder = root.join(mount).join(group);
            Some((number(&folder.join(limit), "")?, folder, held))
        }))
    };
    groups.lines().filter_map(of_line).flatten().collect()
}

/// The number after the `key` that starts a line of a file.
fn number(file: &Path, key: &str) -> Option<usize> {
    let text = read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_limit_counts() {
        let root = std::env::temp_dir().join(format!("margrave-room-{}", std::process::id()));
        let write = |file: &str, text: &str| {
            std::fs::create_dir_all(root.join(file).parent().unwrap()).unwrap();
            std::fs::write(root.join(file), text).unwrap();
        };
        assert_eq!(free_bytes(&root), None);
        write("proc/meminfo", "MemTotal: 99 kB\nMemAvailable:   8 kB\nSwapFree: 2 kB\n");
        assert_eq!((free_bytes(&root), total_bytes(&root)), (Some(10_240), Some(101_376)));
        write("proc/self/limits", "Max address space  unlimited  unlimited  bytes\n");
        assert_eq!(total_bytes(&root), Some(101_376));
        write("proc/self/limits", "Max address space  90000  unlimited  bytes\n");
        assert_eq!(total_bytes(&root), Some(90_000));
        write("proc/self/cgroup", "4:memory:/docker/job\n0::/pod/job\n");
        write("sys/fs/cgroup/pod/job/memory.max", "max\n");
        write("sys/fs/cgroup/pod/memory.max", "6000\n");
        write("sys/fs/cgroup/pod/memory.stat", "anon 1000\nfile 4000\n");
        assert_eq!((free_bytes(&root), total_bytes(&root)), (Some(5000), Some(6000)));
        // A container sees its own group at the root of the mount.
        write("sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n");
        assert_eq!(free_bytes(&root), Some(3000));
        std::fs::remove_dir_all(root).unwrap();
    }

    #[test]
    fn the_budget_grows_with_the_memory_and_leaves_half_of_it() {
        let in_mib = |gib: usize, cores| {
            let Allowance { each, all } = Allowance::sharing(gib << 30, cores);
            (each >> 20, all >> 20)
        };
        assert_eq!(in_mib(1, 16), (256, 512));
        assert_eq!(in_mib(16, 1), (4096, 4096));
        assert_eq!(in_mib(16, 16), (1024, 8192));
        assert_eq!(in_mib(128, 16), (4096, 65_536));
    }
}
