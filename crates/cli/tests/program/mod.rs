//! Running `ssd` in a folder of its own.

// Each test binary uses a part of this.
#![allow(dead_code)]

use std::path::PathBuf;
use std::process::Command;

pub struct Scratch(tempfile::TempDir);

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `line` is split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ssd"));
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    pub fn ssd(&self, line: &str) -> Ran {
        Ran::from_command(&mut self.command(line))
    }

    /// Like [`ssd`](Self::ssd), after a shell has run `limits`, such as `ulimit -f 8`.
    pub fn run_with_limits(&self, limits: &str, line: &str) -> Ran {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{limits}; exec \"$@\""), "sh", env!("CARGO_BIN_EXE_ssd")]);
        Ran::from_command(command.args(line.split_whitespace()).current_dir(self.0.path()))
    }
}

impl Ran {
    fn from_command(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().expect(&stderr), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}", self.stderr);
        self
    }

    pub fn says(&self, message: &str) -> bool {
        self.stderr.contains(message)
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
