//! Messages, progress bars and Ctrl-C.

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use std::io::Write;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU8, Ordering};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Standard error, with the bars out of the way.
struct AboveBars;

impl Write for AboveBars {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        BARS.suspend(|| std::io::stderr().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Sends our crates' tracing events to standard error.
pub fn start_logging() {
    let lines = tracing_subscriber::fmt::layer().without_time().with_level(false).with_target(false);
    let ours = Targets::new().with_target("ssd", LevelFilter::INFO);
    tracing_subscriber::registry().with(lines.with_writer(|| AboveBars)).with(ours).init();
}

/// A bar that counts `unit`s, up to `total` if that is known. It shows only on a terminal.
pub fn progress(total: Option<u64>, unit: &str) -> ProgressBar {
    let template = match total {
        Some(_) => format!("{{bar:30}} {{pos}}/{{len}} {unit}, {{eta}} left  {{msg}}"),
        None => format!("{{spinner}} {{pos}} {unit} in {{elapsed}}"),
    };
    let style = ProgressStyle::with_template(&template).expect("a valid template");
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new);
    BARS.add(bar.with_style(style).with_finish(indicatif::ProgressFinish::AndClear))
}

/// "1 molecule", "2 molecules".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The number of the last signal that [`on_interrupt`] caught, or 0.
static SIGNAL: AtomicU8 = AtomicU8::new(0);

/// 128 plus the number of the signal, if one was caught.
pub fn get_signal_status() -> Option<u8> {
    Some(SIGNAL.load(Ordering::SeqCst)).filter(|&signal| signal > 0).map(|signal| 128 + signal)
}

/// Ends the process with the status of the signal that was caught.
pub fn exit_on_signal() -> ! {
    std::process::exit(get_signal_status().map_or(1, i32::from))
}

/// From now on SIGINT, SIGTERM or SIGHUP runs `react` on a thread of its own. A second one ends the process at once.
pub fn on_interrupt(react: impl FnOnce() + Send + 'static) -> anyhow::Result<()> {
    let mut react = Some(react);
    set_signal_handler(move |signal| {
        SIGNAL.store(signal, Ordering::SeqCst);
        match react.take() {
            Some(react) => drop(std::thread::spawn(react)),
            None => exit_on_signal(),
        }
    })
}

#[cfg(unix)]
fn set_signal_handler(mut handle_signal: impl FnMut(u8) + Send + 'static) -> anyhow::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    std::thread::spawn(move || signals.forever().for_each(|signal| handle_signal(signal as u8)));
    Ok(())
}

#[cfg(not(unix))]
fn set_signal_handler(mut handle_signal: impl FnMut(u8) + Send + 'static) -> anyhow::Result<()> {
    const SIGINT: u8 = 2;
    Ok(ctrlc::set_handler(move || handle_signal(SIGINT))?)
}
