//! Each side is measured in a process of its own, which answers in JSON.

use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::{Instant, SystemTime};

/// One side of one row.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Measurement {
    /// Of the fastest pass.
    pub seconds: f64,
    /// The conformers, or for RMSD the pairs, in a pass. Only ssd's side counts them.
    pub items: usize,
    /// The useful arithmetic in a pass, likewise.
    pub flops: Option<f64>,
    /// When the first small batch was done, in seconds since 1970.
    pub ready_at: Option<f64>,
    /// The same, since the process was started.
    pub startup_seconds: Option<f64>,
    pub peak_bytes: Option<u64>,
    pub device_bytes: Option<u64>,
    pub variant: String,
    /// Numbers on which both sides must agree.
    pub result: Vec<f64>,
    /// How far a peer's f32 results are from ssd's.
    pub errors: BTreeMap<String, f64>,
}

pub fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// What `command` prints. It explains its own failures on standard error.
pub fn ask<T: DeserializeOwned>(command: &mut Command) -> anyhow::Result<T> {
    let program = command.get_program().display().to_string();
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed ({})", output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}

pub fn measure(command: &mut Command) -> anyhow::Result<Measurement> {
    let started = now();
    let answer: Measurement = ask(command)?;
    Ok(Measurement { startup_seconds: answer.ready_at.map(|ready| ready - started), ..answer })
}

/// The time of the fastest of the passes that start within `seconds`.
pub fn fastest(seconds: f64, mut pass: impl FnMut() -> anyhow::Result<()>) -> anyhow::Result<f64> {
    let (mut best, first) = (f64::INFINITY, Instant::now());
    loop {
        let start = Instant::now();
        pass()?;
        best = best.min(start.elapsed().as_secs_f64());
        if first.elapsed().as_secs_f64() > seconds {
            return Ok(best);
        }
    }
}

/// The most that this process has held in memory, where the system is Linux.
pub fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(1024 * status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok()?)
}
