//! The `ferrocl` command, run as a user runs it.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

/// A folder that is the command's home, cache and working folder.
struct Home(TempDir);

struct Ran {
    code: Option<i32>,
    out: String,
    errors: String,
}

impl Home {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ferrocl"));
        command.args(arguments).current_dir(self.path()).env("XDG_CACHE_HOME", self.path().join("cache"));
        let output =
            command.env("OCL_ICD_VENDORS", self.path().join("my env/etc/OpenCL/vendors")).output().unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code(), out, errors }
    }

    #[track_caller]
    fn succeed(&self, arguments: &[&str]) -> String {
        let Ran { code, out, errors } = self.run(arguments);
        assert_eq!(code, Some(0), "{out}{errors}");
        out
    }

    #[track_caller]
    fn fail(&self, arguments: &[&str]) -> String {
        let Ran { code, out, errors } = self.run(arguments);
        assert_eq!(code, Some(1), "{out}{errors}");
        errors
    }
}

#[test]
fn the_demo_checks_its_result() {
    assert!(Home::new().succeed(&["demo"]).contains("all 262144 values are right"));
}

#[test]
fn run_passes_on_arguments_settings_and_the_exit_status() {
    let script = r#"echo "$1 $FERROCL_AS_GPU $FERROCL_LOCAL_MEM_SIZE"; cat "$OCL_ICD_VENDORS"/*.icd; exit 7"#;
    let ran = Home::new().run(&[
        "run",
        "--as-gpu",
        "--local-mem-size",
        "48KiB",
        "--",
        "sh",
        "-c",
        script,
        "sh",
        "a b;c",
    ]);
    let lines: Vec<_> = ran.out.lines().collect();
    assert_eq!((ran.code, lines[0]), (Some(7), "a b;c 1 49152"));
    assert!(lines[1].ends_with("/libferrocl.so") && !Path::new(lines[1]).exists(), "{lines:?}");
}

#[test]
fn run_starts_nothing_with_a_bad_setting() {
    let home = Home::new();
    let errors = home.fail(&["run", "--max-work-group-size", "100000", "--", "touch", "started"]);
    assert!(errors.contains("from 1 to") && !home.path().join("started").exists(), "{errors}");
}

#[test]
fn run_reports_a_missing_program_and_a_memory_fault() {
    let home = Home::new();
    assert_eq!(home.run(&["run", "--", "./missing"]).code, Some(127));
    let ran = home.run(&["run", "--", "sh", "-c", "ulimit -c 0; kill -SEGV $$"]);
    assert_eq!(ran.code, Some(139));
    assert!(ran.errors.contains("ferrocl check"), "{}", ran.errors);
}

#[test]
fn build_finds_headers_and_shows_each_stage() {
    let home = Home::new();
    home.write("my kernels/scale.h", "#define SCALE(x) ((x) * FACTOR)\n");
    let source = "\u{FEFF}#include \"scale.h\"\r\nkernel void twice(global float *x) { x[get_global_id(0)] = SCALE(x[get_global_id(0)]); }";
    home.write("my kernels/a.cl", source);
    assert_eq!(home.succeed(&["build", "my kernels/a.cl", "--", "-D", "FACTOR=1 + 1"]), "twice: ok\n");
    let shown = home.succeed(&[
        "build",
        "my kernels/a.cl",
        "--show",
        "report,ir,wide-ir,assembly",
        "--",
        "-DFACTOR=3",
    ]);
    let stages: Vec<_> = shown.split("== twice ==\n").skip(1).collect();
    assert!(stages.len() == 4 && stages.iter().all(|stage| !stage.trim().is_empty()), "{shown}");
    let errors = home.fail(&["build", "my kernels/a.cl", "--kernel", "thrice", "--", "-DFACTOR=3"]);
    assert!(errors.contains("the file has: twice"), "{errors}");
}

#[test]
fn build_points_at_an_error_by_its_file() {
    let home = Home::new();
    home.write("bad.cl", "kernel void k(global int *out) {\n    *out = missing;\n}\n");
    let errors = home.fail(&["build", "bad.cl"]);
    assert!(errors.contains("bad.cl:2:12: error") && errors.contains("*out = missing;"), "{errors}");
    assert!(home.fail(&["build", "absent.cl"]).contains("absent.cl"));

    home.write("empty.cl", "");
    let ran = home.run(&["build", "bad.cl", "empty.cl"]);
    assert_eq!((ran.code, ran.out.as_str()), (Some(1), "empty.cl has no kernel\n"));
    assert!(home.fail(&["build", "empty.cl", "--local-size", "999,999"]).contains("at most"));
}

#[test]
fn build_reads_utf16() {
    let home = Home::new();
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        let source = "\u{FEFF}kernel void k() {\r\n    missing;\r\n}";
        home.write("wide.cl", source.encode_utf16().flat_map(bytes_of).collect::<Vec<_>>());
        let errors = home.fail(&["build", "wide.cl"]);
        assert!(errors.starts_with("wide.cl:2:5: error"), "{errors}");
    }
}

#[test]
fn no_other_user_can_change_the_unpacked_driver() {
    let script =
        r#"umask 0; "$0" run -- sh -c 'stat -c %a "$OCL_ICD_VENDORS" "$OCL_ICD_VENDORS"/ferrocl.icd'"#;
    let output = Command::new("sh").args(["-c", script, env!("CARGO_BIN_EXE_ferrocl")]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "755\n644\n");
}

#[test]
fn install_and_uninstall_leave_other_vendors_alone() {
    let home = Home::new();
    home.write("my env/etc/OpenCL/vendors/other.icd", "libabsent.so\n");
    home.succeed(&["install", "--prefix", "my env"]);
    let listing = home.run(&["doctor"]).out;
    assert!(
        listing.contains("ferrocl.icd: Ferrocl") && listing.contains("other.icd: does not load"),
        "{listing}"
    );

    home.succeed(&["uninstall", "--prefix", "my env"]);
    assert_eq!(fs::read_dir(home.path().join("my env/etc/OpenCL/vendors")).unwrap().count(), 1);
    assert!(!home.path().join("my env/lib/ferrocl").exists());
    let ran = home.run(&["doctor"]);
    assert!(ran.code == Some(1) && ran.out.contains("ferrocl run -- PROGRAM"), "{}", ran.out);
}

#[test]
fn install_refuses_a_registration_that_is_not_its_own() {
    let (home, icd) = (Home::new(), "env/etc/OpenCL/vendors/ferrocl.icd");
    home.write(icd, "libferrocl.so\n");
    for command in ["install", "uninstall"] {
        assert!(home.fail(&[command, "--prefix", "env"]).contains("nothing was changed"));
    }
    assert_eq!(fs::read_to_string(home.path().join(icd)).unwrap(), "libferrocl.so\n");
}

#[test]
fn the_cache_is_counted_and_cleared() {
    let home = Home::new();
    assert!(home.succeed(&["cache"]).contains(": 0 entries"));
    home.write("cache/ferrocl/entry", "12345");
    assert!(home.succeed(&["cache"]).contains(": 1 entry, 5 B"));
    home.succeed(&["cache", "--clear"]);
    assert!(home.succeed(&["cache"]).contains(": 0 entries"));
}

#[test]
fn completions_know_the_subcommands() {
    assert!(Home::new().succeed(&["completions", "bash"]).contains("doctor"));
}

#[test]
fn installed_files_have_one_mode_whatever_the_umask() {
    let script = r#"umask "$1"; "$0" install --prefix . > /dev/null
        stat -c %a lib/ferrocl/libferrocl.so etc/OpenCL/vendors/ferrocl.icd"#;
    for mask in ["0", "077"] {
        let (home, mut shell) = (Home::new(), Command::new("sh"));
        shell.args(["-c", script, env!("CARGO_BIN_EXE_ferrocl"), mask]).current_dir(home.path());
        assert_eq!(String::from_utf8_lossy(&shell.output().unwrap().stdout), "644\n644\n");
    }
}

#[test]
fn one_output_that_fails_costs_no_other() {
    let home = Home::new();
    for [way, option] in [["profile", "--timeline"], ["check", "--sarif"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let (mut command, path) = (Command::new(env!("CARGO_BIN_EXE_ferrocl")), home.path().join(way));
        command.args([way, option]).arg(&path).args(["--", "sh", "-c", "exit 7"]).stderr(writer);
        assert_eq!(command.status().unwrap().code(), Some(7));
        assert!(fs::read_to_string(path).unwrap().ends_with("}\n"));
    }
    let Ran { code, errors, .. } = home.run(&["check", "--sarif", "/dev/full", "--", "true"]);
    assert!(code == Some(1) && errors.contains("ferrocl check: no errors"), "{errors}");
}
