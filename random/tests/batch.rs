//! A quick batch of random kernels. Longer runs use the command.

use std::process::Command;

#[test]
fn random_kernels_give_the_evaluators_answer() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrocl-random"));
    command.args(["--count", "250", "--max-failures", "1", "--failures", env!("CARGO_TARGET_TMPDIR")]);
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains("250 kernels"), "{text}");
}
