//! How much memory the process can still have. Taking more would abort it, or get it killed.

use std::fs::read_to_string;
use std::path::Path;

/// Less is taken without asking.
const SMALL: usize = 1 << 26;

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
    let groups = read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let of_line = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, limit, held) = match controllers {
            "" => ("sys/fs/cgroup", "memory.max", "anon "),
            "memory" => ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss "),
            _ => return None,
        };
        let left = |group: &Path| {
            let folder = root.join(mount).join(group);
            let held = number(&folder.join("memory.stat"), held).unwrap_or(0);
            Some(number(&folder.join(limit), "")?.saturating_sub(held))
        };
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(left).min()
    };
    groups.lines().filter_map(of_line).chain(machine).min()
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
        assert_eq!(free_bytes(&root), Some(10_240));
        write("proc/self/cgroup", "4:memory:/docker/job\n0::/pod/job\n");
        write("sys/fs/cgroup/pod/job/memory.max", "max\n");
        write("sys/fs/cgroup/pod/memory.max", "6000\n");
        write("sys/fs/cgroup/pod/memory.stat", "anon 1000\nfile 4000\n");
        assert_eq!(free_bytes(&root), Some(5000));
        // A container sees its own group at the root of the mount.
        write("sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n");
        assert_eq!(free_bytes(&root), Some(3000));
        std::fs::remove_dir_all(root).unwrap();
    }
}
