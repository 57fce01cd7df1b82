//! `ferrocl profile`, and names for `perf`.

use std::fs;
use std::process::Command;

use ferrocl_debug::profile::{Activity, KernelName, Record, Summary};
use serde_json::{Value, json};

use super::{ferrocl, watch};

#[test]
fn the_table_and_the_timeline_have_every_launch_and_copy() {
    let folder = tempfile::TempDir::new().unwrap();
    let path = folder.path().join("trace.json");
    let table = watch(ferrocl(&["profile", "--timeline"]).arg(&path).arg("--"), "both_kernels");
    for (kernel, launches, copied) in
        [("sample", "1", "64 B"), ("exchange", "2", "1.0 KiB"), ("(total)", "3", "1.1 KiB")]
    {
        let row = table.lines().find(|line| line.starts_with(kernel)).unwrap_or_else(|| panic!("{table}"));
        assert!(row.split_whitespace().nth(1) == Some(launches) && row.ends_with(copied), "{table}");
    }

    let trace: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let names: Vec<_> = events.iter().map(|event| event["name"].as_str().unwrap()).collect();
    let expected = [
        "build program",
        "write",
        "compile sample",
        "sample",
        "read",
        "write",
        "compile exchange",
        "exchange",
        "exchange",
    ];
    assert_eq!(names, expected);
    assert_eq!(events[3]["args"], json!({ "global size": [8, 1, 1], "local size": [4, 1, 1] }));
    assert!(events.iter().all(|event| event["ph"] == "X" && event["ts"].is_f64() && event["dur"].is_f64()));
}

#[test]
fn profile_keeps_the_exit_status_and_refuses_a_bad_path_first() {
    assert_eq!(ferrocl(&["profile", "--", "sh", "-c", "exit 7"]).output().unwrap().status.code(), Some(7));
    let output = ferrocl(&["profile", "--timeline", "/no/such/folder/trace.json", "--", "echo", "ran"])
        .output()
        .unwrap();
    assert!(output.stdout.is_empty() && String::from_utf8_lossy(&output.stderr).contains("/no/such/folder"));
}

#[test]
fn kernels_are_named_in_perfs_map() {
    // The shell says its process id, which the host then takes over.
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"echo $$; rm -f /tmp/perf-$$.map; exec "$@""#, "sh"]).env("FERROCL_PERF", "1");
    let path = format!("/tmp/perf-{}.map", watch(&mut shell, "both_kernels").lines().next().unwrap());
    let map = fs::read_to_string(&path).unwrap();
    fs::remove_file(path).unwrap();
    let name = |line| match *str::split(line, ' ').collect::<Vec<_>>() {
        [start, size, name]
            if [start, size].iter().all(|hex| u64::from_str_radix(hex, 16).is_ok_and(|n| n > 0)) =>
        {
            name
        }
        _ => panic!("{map}"),
    };
    assert!(map.lines().map(name).collect::<Vec<_>>().starts_with(&["sample", "exchange"]), "{map}");
}

#[test]
fn builds_and_copies_are_charged_to_the_kernels_that_use_them() {
    let kernel = |name: &str| KernelName { name: name.into(), program: 1 };
    let run = |name, memory: &[usize]| Activity::Run {
        kernel: kernel(name),
        global: [1; 3],
        local: [1; 3],
        memory: memory.into(),
    };
    let copy = |from, to| Activity::Copy { from, to, bytes: 10 };
    let milliseconds = [
        (8, Activity::Build { program: Some(1) }),
        (1, Activity::Build { program: None }),
        (2, copy(None, Some(100))),
        (3, copy(None, Some(300))),
        (5, Activity::Compile { kernel: kernel("first"), is_cached: false }),
        (10, run("first", &[100, 200])),
        (30, run("second", &[200])),
        (40, run("second", &[200])),
        (6, copy(Some(200), None)),
    ];
    let records = milliseconds.map(|(time, activity)| Record {
        process: 1,
        thread: 1,
        start: 0,
        end: time * 1_000_000,
        activity,
    });
    let expected = "\
kernel       launches  build ms  run ms  ms/launch  copy ms  copied
second              2     4.000  70.000     35.000    6.000    10 B
first               1     9.000  10.000     10.000    2.000    10 B
(no kernel)         0     1.000   0.000          -    3.000    10 B
(total)             3    14.000  80.000     26.667   11.000    30 B
";
    assert_eq!(Summary::new(&records).to_string(), expected);
}
