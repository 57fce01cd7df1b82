//! Sessions of real gdb on `sample.cl`. `cargo test` needs only Rust, so `.ci/run` asks for these by name.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::{ferrocl, watch};

/// Each line of commands, and the pieces that its output must hold in this order.
type Script<'a> = &'a [(&'a str, &'a [&'a str])];

const MARK: &str = "@@";

/// `separator` ends the options of `command`.
#[track_caller]
fn check(mut command: Command, option: &str, separator: &str, host: &str, script: Script) {
    for (step, _) in script {
        command
            .args([option, &format!("echo \\n{MARK}")])
            .args(step.split("; ").flat_map(|one| [option, one]));
    }
    let transcript = watch(command.args(["--batch", separator]), host);
    for ((step, pieces), mut rest) in script.iter().zip(transcript.split(MARK).skip(1)) {
        for piece in *pieces {
            rest =
                rest.split_once(piece).unwrap_or_else(|| panic!("`{step}` lacks `{piece}`:\n{transcript}")).1;
        }
    }
    assert_eq!(transcript.matches(MARK).count(), script.len(), "{transcript}");
}

#[track_caller]
fn debug(options: &[&str], host: &str, script: Script) {
    check(ferrocl(&[&["debug"], options].concat()), "--ex", "--", host, script);
}

#[test]
#[ignore = "needs gdb"]
fn steps_through_a_kernel_and_prints_its_variables() {
    let script: Script = &[
        ("frame", &["sample (out=0x", "factor=4) at sample/source.cl:13", "int id = get_global_id(0);"]),
        ("next", &["14\t"]),
        ("print id", &["= 5"]),
        ("next; next; next; next; next", &["15\t", "16\t", "17\t", "18\t", "19\t"]),
        ("print colour", &["= {5, 0.5, -2, 5}"]),
        ("print colour.zy", &["= {-2, 0.5}"]),
        ("print bytes", &["= {1, 2, 200}"]),
        ("print tally", &["= {count = 5, weights = {1.5, 2.5}}"]),
        ("print small", &["= 0.25"]),
        ("print primes", &["= {2, 3, 5}"]),
        (
            "print work_item",
            &[
                "global_id = {5, 0, 0}, local_id = {1, 0, 0}, group_id = {1, 0, 0}",
                "{8, 1, 1}, local_size = {4, 1, 1}",
            ],
        ),
        ("next; next; next; next", &["20\t", "21\t", "22\t", "24\t"]),
        ("print id", &["= 100"]),
        ("step", &["scale (x=5, by=4) at", "source.cl:6"]),
        (
            "backtrace",
            &[
                "#0  scale (x=5, by=4)",
                "#1 ",
                "in sample (",
                "source.cl:24",
                "#2 ",
                "in run_work_item (x=5, y=0, z=0)",
            ],
        ),
        ("backtrace -1", &["#2 "]),
        ("next", &["7\t"]),
        ("set variable scaled = scaled + 80", &[]),
        ("finish", &["sample (", "source.cl:24"]),
        ("next; next; next; next; next", &["20\t", "21\t", "22\t", "23\t", "26\t"]),
        ("print id", &["= 5"]),
        ("print sum", &["= 100"]),
        ("step", &["last (large=...)"]),
        ("print large.cells[39]", &["= 7"]),
        ("finish", &["source.cl:26"]),
        ("step", &["27\t}"]),
        ("print *out@7", &["= {15, 19, 27, 15, 19, 107, 0}"]),
    ];
    debug(&["--break", "sample", "--item", "5"], "both_kernels", script);
}

#[test]
#[ignore = "needs gdb"]
fn stays_with_a_work_item_across_a_barrier() {
    let script: Script = &[
        ("print work_item.global_id.x", &["= 0"]),
        ("continue", &["Breakpoint 1, exchange"]),
        ("print kept", &["= 10"]),
        ("delete", &[]),
        ("next", &["34\t"]),
        ("print kept", &["= 10"]),
        ("print tile", &["= {0, 10, 20, 30}"]),
        ("print extra[2]", &["= 20"]),
        ("next; next", &["35\t", "item 1\n", "36\t"]),
        ("print other", &["= 20"]),
        ("break 34 if work_item.local_id.x == 3", &[]),
        ("continue", &["source.cl:34"]),
        ("print kept", &["= 30"]),
        ("delete", &[]),
        ("set variable focus_item.x = 6", &[]),
        // The work-item that has started keeps its breakpoints.
        ("break 36; continue; print kept", &["= 30"]),
        ("continue", &["source.cl:36"]),
        ("info locals", &["own = 2", "kept = 60", "other = 50"]),
    ];
    debug(&["--break", "source.cl:33"], "both_kernels", script);
}

#[test]
#[ignore = "needs gdb"]
fn a_watchpoint_finds_the_work_item_that_writes() {
    let script: Script = &[
        ("delete; watch -l out[6]; continue", &["New value = 15", "sample (out="]),
        ("print work_item.global_id.x", &["= 6"]),
    ];
    debug(&["--break", "source.cl:sample"], "both_kernels", script);
}

#[test]
#[ignore = "needs gdb"]
fn shows_where_a_kernel_faults() {
    let script: Script = &[
        ("run", &["SIGSEGV", "stray (nowhere=0x0)", "*nowhere = 1;"]),
        ("up", &["run_work_item (x=3, y=0, z=0)"]),
    ];
    debug(&[], "a_null_pointer", script);
}

#[test]
#[ignore = "needs gdb"]
fn plain_gdb_sees_a_binary_that_was_built_with_g() {
    let script: Script = &[
        ("set breakpoint pending on", &[]),
        ("break scale", &[]),
        ("run", &["scale (x=2, by=4)", "6\t    float scaled = x * by;"]),
        ("delete", &[]),
        ("continue", &["exited normally"]),
    ];
    check(Command::new("gdb"), "-ex", "--args", "from_a_binary_built_with_g", script);
}

#[test]
#[ignore = "needs gdb"]
fn bad_arguments_are_refused() {
    for (arguments, reason) in [
        (&["debug", "--item", "1,2,3,4", "--", "true"][..], "a global id is one to three numbers"),
        (&["debug", "--", "no-such-program"], "cannot run no-such-program"),
    ] {
        let output = ferrocl(arguments).output().unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(reason),
            "{output:?}"
        );
    }
}

#[test]
#[ignore = "needs gdb"]
fn a_script_runs_whatever_its_path() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("rate=1 $x.sh");
    fs::write(&path, "#!/bin/sh\necho \"script got $1\"\n").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = ferrocl(&["debug", "--batch", "--ex", "run", "--"]);
    let output = command.arg(&path).arg("a *").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("script got a *\n"), "{output:?}");
}
