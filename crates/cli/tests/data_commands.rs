//! `ssd data`, as a process.

use std::process::{Command, Stdio};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../datasets/data/qm9/val.sdf.gz");

fn ssd_data(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ssd"));
    command.arg("data").args(arguments);
    command
}

#[test]
fn a_split_is_written_once() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("parts");
    let split =
        || ssd_data(&["split", "scaffold", SAMPLE, "--test", "0.2", "-o"]).arg(&out).output().unwrap();
    let (first, second) = (split(), split());
    assert!(first.status.success());
    assert!(String::from_utf8_lossy(&first.stderr).contains("test.ssdpack: 20 molecules"));
    assert!(String::from_utf8_lossy(&second.stderr).contains("will not be overwritten"));
    assert_eq!(out.read_dir().unwrap().count(), 3);
}

#[cfg(unix)]
#[test]
fn an_interrupted_command_leaves_nothing() {
    for command in [&["prepare"][..], &["split", "scaffold"]] {
        let folder = tempfile::tempdir().unwrap();
        let files = || folder.path().read_dir().unwrap().count();
        let mut command = ssd_data(command);
        command.args(["/dev/stdin", "-o"]).arg(folder.path().join("out"));
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        // While this is open, the command waits for input with its draft begun.
        let _input = child.stdin.take();
        while files() == 0 {
            assert_eq!(child.try_wait().unwrap(), None);
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        assert!(
            Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
        );
        assert_eq!((child.wait().unwrap().code(), files()), (Some(130), 0));
    }
}
