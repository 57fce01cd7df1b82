//! Facts about the machine. Each is looked up when it is first needed, so that a context opens quickly.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::LazyLock;

pub struct Cpu {
    pub name: String,
    pub megahertz: u32,
}

impl Cpu {
    /// The same for every process on machines with this model of CPU.
    pub fn uuid(&self) -> [u8; 16] {
        xxhash_rust::xxh3::xxh3_128(self.name.as_bytes()).to_be_bytes()
    }
}

pub static CPU: LazyLock<Cpu> = LazyLock::new(|| {
    let field = |name: &str| {
        let lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
        let mut first_cpu = lines.take_while(|line| !line.is_empty());
        first_cpu.find_map(|line| Some(line.strip_prefix(name)?.split_once(':')?.1.trim().to_owned()))
    };
    let highest = read_number("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq")
        .map(|kilohertz| kilohertz / 1000);
    let current = || Some(field("cpu MHz")?.parse::<f64>().ok()? as u64);
    Cpu {
        name: field("model name").unwrap_or_else(|| format!("{} CPU", std::env::consts::ARCH)),
        megahertz: highest.or_else(current).unwrap_or(0) as u32,
    }
});

/// The number in one of the kernel's files, without the `K` that sizes of caches have.
fn read_number(path: impl AsRef<Path>) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim_end_matches(['K', '\n']).parse().ok()
}

/// The bytes of memory that the process may use: the machine's, or its control group's limit.
pub static MEMORY_BYTES: LazyLock<u64> = LazyLock::new(|| {
    // SAFETY: the calls have no preconditions.
    let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    group_limit(Path::new("/sys/fs/cgroup"), &groups).map_or(physical, |limit| limit.min(physical))
});

/// The lowest limit on memory of these control groups and their ancestors, in either version of cgroups.
/// The sysinfo crate can find this too, but raises the host's limit on open files when it does.
fn group_limit(root: &Path, groups: &str) -> Option<u64> {
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let file = match controllers {
            "" => "memory.max",
            "memory" => "memory.limit_in_bytes",
            _ => return None,
        };
        let folders = Path::new(group).ancestors().map(|group| root.join(controllers).join(group));
        folders.filter_map(|folder| read_number(folder.join(file))).min()
    };
    groups.lines().filter_map(limit).min()
}

/// The least that the specification allows a device's largest allocation to be.
const MIN_ALLOCATION_BYTES: u64 = 32 << 20;

pub fn max_allocation_bytes() -> u64 {
    (*MEMORY_BYTES / 2).max(MIN_ALLOCATION_BYTES) & !0xFFFF
}

/// Whether one allocation may be this large. Asks the system only about large ones.
pub(crate) fn can_allocate(bytes: usize) -> bool {
    bytes as u64 <= MIN_ALLOCATION_BYTES || bytes as u64 <= max_allocation_bytes()
}

/// Whether all allocations together may be this large.
pub(crate) fn can_hold(bytes: usize) -> bool {
    can_allocate(bytes) || bytes as u64 <= *MEMORY_BYTES
}

/// The CPU's last level of cache.
pub struct Cache {
    pub bytes: u64,
    pub line_bytes: u32,
}

pub static CACHE: LazyLock<Cache> = LazyLock::new(|| {
    let level = |index: u32| {
        let read = |name| read_number(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{name}"));
        Some(Cache { bytes: read("size")? << 10, line_bytes: read("coherency_line_size")? as u32 })
    };
    // Some virtual machines do not say.
    (0..4).rev().find_map(level).unwrap_or(Cache { bytes: 8 << 20, line_bytes: 64 })
});

#[test]
fn the_lowest_limit_on_the_way_to_the_root_counts() {
    let root = tempfile::tempdir().unwrap();
    for (file, limit) in
        [("a/b/memory.max", "max"), ("a/memory.max", "7"), ("memory/memory.limit_in_bytes", "5")]
    {
        let path = root.path().join(file);
        fs::create_dir_all(path.parent().unwrap())
            .and_then(|()| fs::write(&path, format!("{limit}\n")))
            .unwrap();
    }
    let limits = ["0::/a/b", "4:memory:/container\n0::/a", "1:cpu:/a\n0::/"]
        .map(|groups| group_limit(root.path(), groups));
    assert_eq!(limits, [Some(7), Some(5), None]);
}
