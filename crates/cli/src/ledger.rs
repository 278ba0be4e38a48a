//! The account of a command that writes structures: every input ends in the output or among the failures.

use crate::Misuse;
use crate::output::Output;
use crate::partial::Digest;
use crate::resume::{Progress, ProgressFile};
use crate::terminal::{counted, exit_on_signal, on_interrupt};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock};

/// This process's ledger, which a signal or `main` closes.
static ACTIVE: OnceLock<Mutex<Ledger>> = OnceLock::new();

pub struct Ledger {
    output: Output,
    failures: Option<Output>,
    progress_file: Option<ProgressFile>,
    /// As last saved.
    progress: Progress,
    has_write_error: bool,
    conformers: usize,
    pub done: usize,
    pub failed: usize,
}

/// A ledger that a signal closes.
pub struct Shared(&'static Mutex<Ledger>);

impl Shared {
    pub fn get(&self) -> MutexGuard<'static, Ledger> {
        self.0.lock().expect("no writer panics")
    }
}

fn lock_active() -> Option<MutexGuard<'static, Ledger>> {
    ACTIVE.get().map(|ledger| Shared(ledger).get())
}

/// Gives the outputs their final names. `main` calls it when a command has reached the end of its input.
pub fn finish_outputs() -> anyhow::Result<()> {
    lock_active().map_or(Ok(()), |mut ledger| ledger.finish().inspect_err(|_| ledger.has_write_error = true))
}

/// Leaves the outputs as partial files after an error. Returns whether the command had begun to write.
pub fn abandon_outputs() -> bool {
    lock_active().is_some_and(|mut ledger| ledger.abandon())
}

impl Ledger {
    pub fn new(output: Output, failures: Option<Output>) -> Self {
        let progress = Progress::default();
        Self {
            output,
            failures,
            progress_file: None,
            progress,
            has_write_error: false,
            conformers: 0,
            done: 0,
            failed: 0,
        }
    }

    /// A ledger whose progress is saved. With `resume`, it continues from the saved progress, if there is any.
    /// `failed` is the path for failed inputs, with the header that starts that file.
    pub fn open_resumable(out: &Path, failed: Option<(&Path, &[u8])>, resume: bool) -> anyhow::Result<Self> {
        let output = Output::open(out)?;
        let mut ledger = Self::new(output, failed.map(|(path, _)| Output::open(path)).transpose()?);
        ledger.progress_file = ledger.output.get_partial_path().map(ProgressFile::new).transpose()?;
        let saved = if resume { ledger.load_progress()? } else { None };
        let progress = saved.unwrap_or_default();
        ledger.output.truncate(progress.output)?;
        ledger.failures.iter_mut().try_for_each(|failures| failures.truncate(progress.failures))?;
        if saved.is_none() {
            ledger.progress_file.iter().for_each(ProgressFile::remove);
            if let Some((failures, (_, header))) = ledger.failures.as_mut().zip(failed) {
                failures.write(header)?;
            }
        }
        let Progress { conformer_count: conformers, written_count: done, failed_count: failed, .. } =
            progress;
        Ok(Self { progress, conformers, done, failed, ..ledger })
    }

    fn load_progress(&self) -> anyhow::Result<Option<Progress>> {
        let Some(file) = &self.progress_file else {
            return Err(Misuse("`--resume` needs `-o` with a regular file".into()).into());
        };
        let Some(progress) = file.load()? else { return Ok(None) };
        let has_failures =
            self.failures.as_ref().map_or(Ok(true), |file| file.starts_with(progress.failures))?;
        if !(has_failures && self.output.starts_with(progress.output)?) {
            tracing::warn!("the partial output is missing or damaged, so the command starts again");
            return Ok(None);
        }
        tracing::info!("resuming after {}", counted(progress.input_count, "input"));
        Ok(Some(progress))
    }

    /// The number of inputs that have been processed, in this process or in the one that it resumes.
    pub fn input_count(&self) -> usize {
        self.progress.input_count
    }

    /// Consumes the `texts` of the inputs that have been processed, and checks that they are unchanged.
    pub fn skip_processed(&self, texts: impl Iterator<Item = Vec<u8>>) -> Result<(), Misuse> {
        let (mut digest, count) = (Digest::default(), self.progress.input_count);
        texts.take(count).for_each(|text| digest.update(&text));
        if digest == self.progress.inputs {
            return Ok(());
        }
        let inputs = counted(count, "input");
        Err(Misuse(format!("cannot resume: the first {inputs} changed; omit `--resume` to start again")))
    }

    /// From now on a signal ends the process. Holding the ledger, it can do so at once and leave whole records.
    pub fn until_interrupted(self) -> anyhow::Result<Shared> {
        let ledger = ACTIVE.get_or_init(|| Mutex::new(self));
        on_interrupt(move || {
            let mut ledger = Shared(ledger).get();
            tracing::warn!("interrupted: {ledger}");
            ledger.abandon();
            exit_on_signal();
        })?;
        Ok(Shared(ledger))
    }

    /// Writes one molecule's `records`.
    pub fn succeed(&mut self, records: &[u8], conformers: usize) -> anyhow::Result<()> {
        self.output.write(records).inspect_err(|_| self.has_write_error = true)?;
        self.conformers += conformers;
        self.done += 1;
        Ok(())
    }

    /// Reports an input, and keeps its original `text`.
    pub fn fail(&mut self, reason: &str, text: impl AsRef<[u8]>) -> anyhow::Result<()> {
        tracing::warn!("{reason}");
        self.failed += 1;
        self.failures.as_mut().map_or(Ok(()), |failures| failures.write(text.as_ref()))
    }

    /// Records that one more input, with this `text`, has been written or reported.
    pub fn save_progress(&mut self, text: &[u8]) -> anyhow::Result<()> {
        self.progress.inputs.update(text);
        self.progress = Progress {
            input_count: self.progress.input_count + 1,
            inputs: self.progress.inputs,
            output: self.output.get_digest(),
            failures: self.failures.as_ref().map(Output::get_digest).unwrap_or_default(),
            conformer_count: self.conformers,
            written_count: self.done,
            failed_count: self.failed,
        };
        self.progress_file.as_mut().map_or(Ok(()), |file| file.save(&self.progress))
    }

    fn finish(&mut self) -> anyhow::Result<()> {
        self.failures.iter_mut().try_for_each(Output::finish)?;
        match self.output.get_replaced_path().filter(|_| self.done == 0 && self.failed > 0) {
            Some(path) => {
                tracing::warn!("{} is unchanged, since every input failed", path.display());
                self.output.discard();
            }
            None => self.output.finish()?,
        }
        self.progress_file.take().iter().for_each(ProgressFile::remove);
        Ok(())
    }

    /// Removes the partial files if no input was processed. Returns whether the command had begun to write.
    fn abandon(&mut self) -> bool {
        if self.done + self.failed + self.progress.input_count == 0 {
            self.output.discard();
            self.failures.iter_mut().for_each(Output::discard);
            return self.has_write_error;
        }
        if let Some(path) = self.output.get_partial_path() {
            let advice = if self.progress_file.is_some() {
                "; the same command with `--resume` continues it"
            } else {
                ""
            };
            tracing::warn!("the incomplete output is {}{advice}", path.display());
        }
        true
    }
}

impl std::fmt::Display for Ledger {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (conformers, molecules) = (counted(self.conformers, "conformer"), counted(self.done, "molecule"));
        write!(formatter, "wrote {conformers} of {molecules}; {} failed", self.failed)
    }
}
