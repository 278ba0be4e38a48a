//! Calling `ssd`.

use crate::plan::{DataSet, Job, Task};
use anyhow::{Context, bail, ensure};
use serde_json::{Value, json};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

/// What `ssd` said while it worked on a run.
const LOG_FILE: &str = "messages.log";

pub struct Program {
    path: PathBuf,
    device: String,
    single_threaded: bool,
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// A terminal or a scheduler signals `ssd` too. It must be waited for, or a job ends before its runs have saved.
pub fn wait_on_interrupt() -> anyhow::Result<()> {
    Ok(ctrlc::set_handler(|| {
        if INTERRUPTED.swap(true, Relaxed) {
            std::process::exit(1);
        }
    })?)
}

/// Fails once Ctrl-C or SIGTERM has come.
pub fn go_on() -> anyhow::Result<()> {
    ensure!(!INTERRUPTED.load(Relaxed), "interrupted; the same command goes on");
    Ok(())
}

fn last_line(text: &[u8]) -> String {
    String::from_utf8_lossy(text).lines().last().unwrap_or("ssd gave no reason").into()
}

impl Program {
    pub fn beside_this_one(device: String, single_threaded: bool) -> anyhow::Result<Self> {
        let path = std::env::current_exe()?.with_file_name(format!("ssd{}", std::env::consts::EXE_SUFFIX));
        ensure!(path.exists(), "{} is not built: use `cargo xtask reproduce`", path.display());
        Ok(Self { path, device, single_threaded })
    }

    pub fn preset(&self, name: &str) -> anyhow::Result<toml::Table> {
        let output = Command::new(&self.path).args(["presets", name]).output()?;
        ensure!(output.status.success(), last_line(&output.stderr));
        Ok(toml::from_slice(&output.stdout)?)
    }

    /// Packs `set`, unless that is done. Records that cannot be read are reported, and stop nothing.
    pub fn pack(&self, DataSet { source, pack }: &DataSet) -> anyhow::Result<()> {
        go_on()?;
        std::fs::create_dir_all(pack.parent().unwrap_or(pack))?;
        // Shards start together, and one packs for all. Where the file system has no locks, each packs.
        let turn = File::create(pack.with_extension("lock"))?;
        _ = turn.lock();
        if !pack.exists() {
            Command::new(&self.path).args(["data", "prepare"]).arg(source).arg("-o").arg(pack).status()?;
        }
        ensure!(pack.exists(), "{} could not be packed", source.display());
        Ok(())
    }

    /// Does what is left of `job`.
    pub fn finish(&self, job: &Job) -> anyhow::Result<()> {
        let Job { folder, training, evaluations, .. } = job;
        let log = folder.join(LOG_FILE);
        let reason =
            || format!("{} (see {})", last_line(&std::fs::read(&log).unwrap_or_default()), log.display());
        std::fs::create_dir_all(folder)?;
        if !training.is_done() {
            let resume = folder.join("checkpoint.safetensors").exists().then_some("--resume");
            let verb: Vec<_> = ["train"].into_iter().chain(resume).chain(["--out"]).collect();
            let (output, seconds) = self.call(&verb, folder, training)?;
            if !output.status.success() {
                go_on()?;
                bail!(reason());
            }
            crate::write_file(
                &training.result,
                &json!({ "arguments": training.arguments, "seconds": seconds }).to_string(),
            )?;
        }
        // One evaluation's failure does not cost the others.
        let evaluate = |task: &Task| {
            // The status is 1 if a molecule failed, which is a result like any other.
            let (output, seconds) = self.call(&["eval", "--json", "--details", "--model"], folder, task)?;
            let mut scores =
                serde_json::from_slice(&output.stdout).ok().filter(Value::is_object).with_context(reason)?;
            (scores["arguments"], scores["seconds"]) = (json!(task.arguments), seconds.into());
            crate::write_file(&task.result, &scores.to_string())
        };
        evaluations.iter().filter(|task| !task.is_done()).map(evaluate).fold(Ok(()), Result::and)
    }

    /// `verb` ends in the option that takes `folder`. Returns the seconds taken as well.
    fn call(&self, verb: &[&str], folder: &Path, task: &Task) -> anyhow::Result<(Output, f64)> {
        go_on()?;
        let mut command = Command::new(&self.path);
        command.args(verb).arg(folder).args(&task.arguments).args(["--device", &self.device]);
        command.args(self.single_threaded.then_some("--threads=1"));
        command.stderr(File::options().create(true).append(true).open(folder.join(LOG_FILE))?);
        let started = Instant::now();
        Ok((command.output()?, started.elapsed().as_secs_f64()))
    }
}
