//! The kernel cache. Whatever state it is in, the answer is right and no build fails.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use ferrocl_fuzz::{Rng, damage, fuzz};
use tempfile::TempDir;

use super::Child;
use super::prelude::*;

/// In a child, runs the kernels that `KERNELS` asks for with the cache on.
fn ran_as_child() -> bool {
    if in_child() {
        let context = Context::new(driver()).unwrap();
        (0..std::env::var("KERNELS").unwrap().parse().unwrap()).for_each(|factor| smoke(&context, factor));
    }
    in_child()
}

fn user(home: &Path, kernels: usize, capacity: &str) -> Child {
    let (home, kernels) = (home.to_str().unwrap(), &kernels.to_string());
    child(&[
        ("XDG_CACHE_HOME", home),
        ("KERNELS", kernels),
        ("FERROCL_CACHE", "1"),
        ("FERROCL_CACHE_SIZE", capacity),
    ])
}

/// Each entry's path and inode, which changes when the entry is written again.
fn entries(home: &Path) -> Vec<(PathBuf, u64)> {
    let files = fs::read_dir(home.join("ferrocl")).unwrap().map(Result::unwrap);
    let mut entries: Vec<_> = files.map(|file| (file.path(), file.metadata().unwrap().ino())).collect();
    entries.sort();
    entries
}

#[test]
fn an_entry_is_written_once_and_again_only_if_it_is_damaged() {
    if ran_as_child() {
        return;
    }
    let (folder, mut random) = (TempDir::new().unwrap(), Rng::with_seed(3));
    let run = || (user(folder.path(), 12, "").passes(), entries(folder.path())).1;
    let before = run();
    assert_eq!((before.len(), &run()), (12, &before));
    // The first is a whole entry under another's name.
    fs::copy(&before[1].0, &before[0].0).unwrap();
    for (path, _) in &before[1..] {
        fs::write(path, damage(&fs::read(path).unwrap(), &mut random)).unwrap();
    }
    assert!(before.iter().zip(&run()).all(|(old, new)| old.0 == new.0 && old.1 != new.1));
}

/// Whatever a kernel's entry holds, its answer is right.
#[test]
fn fuzz_cache_entries() {
    if !in_child() {
        let folder = TempDir::new().unwrap();
        return assert!(user(folder.path(), 0, "").0.stdout(Stdio::null()).status().unwrap().success());
    }
    let (context, home) = (Context::new(driver()).unwrap(), std::env::var("XDG_CACHE_HOME").unwrap());
    smoke(&context, 7);
    // The entry is written in the background, under a name that starts with a dot until it is whole.
    let path = loop {
        let files = fs::read_dir(Path::new(&home).join("ferrocl")).into_iter().flatten().map(Result::unwrap);
        match files.filter(|file| !file.file_name().as_encoded_bytes().starts_with(b".")).last() {
            Some(file) => break file.path(),
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    };
    let whole = fs::read(&path).unwrap();
    let generate =
        |random: &mut Rng| if random.u8(..8) == 0 { whole.clone() } else { damage(&whole, random) };
    fuzz(100, generate, |entry| {
        fs::write(&path, entry).unwrap();
        smoke(&context, 7);
        *entry == whole
    });
}

#[test]
fn a_folder_that_others_can_write_or_that_cannot_be_made_is_not_used() {
    if ran_as_child() {
        return;
    }
    let folder = TempDir::new().unwrap();
    user(folder.path(), 1, "").passes();
    let before = entries(folder.path());
    fs::set_permissions(folder.path().join("ferrocl"), Permissions::from_mode(0o777)).unwrap();
    user(folder.path(), 2, "").passes();
    assert_eq!(entries(folder.path()), before);
    user(&before[0].0.join("under a file"), 1, "").passes();
}

#[test]
fn a_write_that_fails_leaves_nothing_behind() {
    if in_child() {
        // SAFETY: the limit is plain data. With it, every write to a file fails as on a full disk.
        let status =
            unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 16, rlim_max: 16 }) };
        assert_eq!(status, 0);
        ran_as_child();
        return;
    }
    let folder = TempDir::new().unwrap();
    user(folder.path(), 2, "").passes();
    assert_eq!(entries(folder.path()), []);
}

#[test]
fn the_cache_stays_under_its_size() {
    if ran_as_child() {
        return;
    }
    let folder = TempDir::new().unwrap();
    user(folder.path(), 40, "64KiB").passes();
    assert!((4..=16).contains(&entries(folder.path()).len()));
}

#[test]
fn processes_share_a_cold_cache_while_some_are_killed_and_it_is_deleted() {
    if ran_as_child() {
        return;
    }
    let (folder, mut random) = (TempDir::new().unwrap(), Rng::with_seed(4));
    let start = |_| user(folder.path(), rounds(20), "").0.stdout(Stdio::null()).spawn().unwrap();
    let mut survivors: Vec<_> = (0..rounds(6).min(40)).map(start).collect();
    for mut victim in survivors.split_off(rounds(4).min(32)) {
        std::thread::sleep(Duration::from_millis(random.u64(..40)));
        victim.kill().and_then(|()| victim.wait()).unwrap();
        let _ = fs::remove_dir_all(folder.path().join("ferrocl"));
    }
    assert!(survivors.iter_mut().all(|process| process.wait().unwrap().success()));
}
