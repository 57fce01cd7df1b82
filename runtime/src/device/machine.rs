//! Facts about the machine. Each is looked up when it is first needed, so that a context opens quickly.

use std::fs;
use std::sync::LazyLock;

use sysinfo::{CpuRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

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
    let mut system = System::new();
    system.refresh_cpu_list(CpuRefreshKind::nothing().with_frequency());
    let cpu = system.cpus().first();
    let name = cpu.map(|cpu| cpu.brand().trim()).filter(|name| !name.is_empty());
    Cpu {
        name: name.unwrap_or(std::env::consts::ARCH).to_owned(),
        megahertz: cpu.map_or(0, |cpu| cpu.frequency() as u32),
    }
});

/// The bytes of memory that the process may use: the machine's, or its control group's limit.
pub static MEMORY_BYTES: LazyLock<u64> = LazyLock::new(|| {
    let mut system = System::new();
    system.refresh_memory();
    let own_limit = sysinfo::get_current_pid().ok().and_then(|pid| {
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, nothing);
        system.process(pid)?.cgroup_limits()
    });
    own_limit.map_or(system.total_memory(), |limit| limit.total_memory)
});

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
    let read = |index: u32, name: &str| -> Option<u32> {
        let text =
            fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{name}")).ok()?;
        text.trim_end_matches(['K', '\n']).parse().ok()
    };
    let level = |index| {
        Some(Cache {
            bytes: u64::from(read(index, "size")?) << 10,
            line_bytes: read(index, "coherency_line_size")?,
        })
    };
    // Some virtual machines do not say.
    (0..4).rev().find_map(level).unwrap_or(Cache { bytes: 8 << 20, line_bytes: 64 })
});
