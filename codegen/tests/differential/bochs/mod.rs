//! Runs AVX-512 code under the Bochs emulator, for CPUs that cannot run it themselves.
//!
//! Set `FERROCL_TEST_BOCHS` to the emulator's program. It must be built with `--enable-evex --with-nogui`, and be
//! newer than 2.7, which gets masked loads and some conversions wrong. `as` and `ld` assemble the guest.

use std::fs;
use std::process::{Command, Stdio};

use ferrocl_codegen::Code;

use crate::harness::MEMORY_BYTES;

/// Where the guest has its copy of [`crate::harness::mix`].
pub const MIX: u64 = 0x7c00 + 0x1c0;

const SECTOR_BYTES: usize = 512;
const CYLINDER_BYTES: usize = 16 * 63 * SECTOR_BYTES;

const CONFIGURATION: &str = "
megs: 32
cpu: model=corei7_skylake_x, ips=1000000
display_library: nogui
ata0-master: type=disk, path=disk.bin, mode=flat
boot: disk

panic: action=fatal
log: log.txt
";

pub fn is_wanted() -> bool {
    std::env::var_os("FERROCL_TEST_BOCHS").is_some()
}

/// Bochs 3.0 departs from the manual for registers above 15 in two places: it rejects one as the index of a
/// gather or scatter, and with one it doubles the displacement of `vpinsrb`.
pub fn decodes(assembly: &str) -> bool {
    let has_high_register = |text: &str| (16..32).any(|number| text.contains(&format!("mm{number}")));
    !assembly.lines().any(|line| {
        let address = line.split(['[', ']']).nth(1).unwrap_or_default();
        has_high_register(if line.contains("vpinsrb") { line } else { address })
    })
}

/// Runs each piece of code on its memory, and gives what they leave. After a fault, the rest do not run.
pub fn run(cases: &[(&Code, &[u8])]) -> Vec<Vec<u8>> {
    let (mut disk, mut places) = (Vec::new(), Vec::new());
    for (code, memory) in cases {
        let (mut image, start) = (code.image(), disk.len());
        image.resize(image.len().next_multiple_of(SECTOR_BYTES), 0);
        disk.extend(image.len().to_le_bytes());
        disk.resize(start + SECTOR_BYTES, 0);
        disk.extend(image);
        places.push(SECTOR_BYTES + disk.len());
        disk.extend(*memory);
    }
    let folder = tempfile::tempdir().unwrap();
    disk.resize((disk.len() + 2 * SECTOR_BYTES).next_multiple_of(CYLINDER_BYTES) - SECTOR_BYTES, 0);
    for (name, contents) in [
        ("cases.bin", &disk[..]),
        ("guest.s", include_bytes!("guest.s")),
        ("bochsrc", CONFIGURATION.as_bytes()),
    ] {
        fs::write(folder.path().join(name), contents).unwrap();
    }
    let script = "as guest.s -o guest.o && ld -e 0 -Ttext 0x7c00 --oformat binary guest.o -o guest.bin \
                      && cat guest.bin cases.bin > disk.bin && \"$FERROCL_TEST_BOCHS\" -q -f bochsrc";
    let output =
        Command::new("sh").args(["-c", script]).current_dir(&folder).stdin(Stdio::null()).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(errors.contains("shutdown requested"), "the guest did not run:\n{errors}");
    let disk = fs::read(folder.path().join("disk.bin")).unwrap();
    places.into_iter().map(|start| disk[start..][..MEMORY_BYTES].to_vec()).collect()
}
