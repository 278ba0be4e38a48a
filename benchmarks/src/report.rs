//! The results, as a table that grows row by row or as JSON.

use crate::flops;
use crate::peers::Peer;
use crate::process::Measurement;
use crate::rows::{Row, Work};
use serde_json::{Value, json};
use ssd_kernels::{Compute, Precision};

pub struct Report {
    json: bool,
    device: String,
    /// Operations a second, in the precision that ssd runs in. Not known for a GPU.
    peak: Option<f64>,
    rows: Vec<Value>,
}

fn figure(value: Option<f64>) -> String {
    value.map_or("-".into(), |value| {
        format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 4.0) as usize)
    })
}

impl Report {
    pub fn new(compute: &Compute, json: bool) -> Self {
        let [single, half] =
            if compute.is_cpu() { [flops::f32_peak(), flops::bf16_peak()] } else { [None; 2] };
        let peak = if compute.precision == Precision::Bf16 { half } else { single };
        let report = Self { json, device: compute.to_string(), peak, rows: Vec::new() };
        let [single, half] = [single, half].map(|rate| figure(rate.map(|rate| rate / 1e9)));
        report.say(format!("{compute}; peak GFLOP/s: {single} in f32, {half} in bf16"));
        report.say(
            "Rates are conformers a second, or pairs for rmsd. A cell with two figures is ssd / peer.".into(),
        );
        let titles =
            ["ssd", "peer", "speedup", "GFLOP/s", "% peak", "peak MiB", "start-up s", "the peer's fastest"];
        report.line("row", titles.map(String::from));
        report
    }

    /// Beside JSON, the table shows progress.
    fn say(&self, text: String) {
        if self.json { eprintln!("{text}") } else { println!("{text}") }
    }

    fn line(&self, name: &str, [ours, peer, speedup, flops, share, memory, start, variant]: [String; 8]) {
        self.say(format!(
            "{name:<34}{ours:>10}{peer:>10}{speedup:>9}{flops:>9}{share:>8}{memory:>14}{start:>16}  {variant}"
        ));
    }

    pub fn add(&mut self, row: Row, ours: Measurement, peer: Option<Peer>) {
        let theirs = peer.as_ref().map(|peer| &peer.measurement);
        let rate = |side: &Measurement| ours.items as f64 / side.seconds;
        let is_start = row.work == Work::Generate;
        let startup = |side: &Measurement| if is_start { Some(side.seconds) } else { side.startup_seconds };
        let mebibytes = |side: &Measurement| side.device_bytes.or(side.peak_bytes).map(|n| (n >> 20) as f64);
        let both = |of: &dyn Fn(&Measurement) -> Option<f64>| {
            format!("{} / {}", figure(of(&ours)), figure(theirs.and_then(of)))
        };
        let speedup = theirs.map(|theirs| theirs.seconds / ours.seconds);
        let gigaflops = ours.flops.map(|flops| flops / ours.seconds / 1e9);
        let share = gigaflops.zip(self.peak).map(|(rate, peak)| 100.0 * 1e9 * rate / peak);
        let [a, b, c, d, e] = [Some(rate(&ours)), theirs.map(rate), speedup, gigaflops, share].map(figure);
        let variant = theirs.map(|theirs| theirs.variant.clone()).unwrap_or_default();
        self.line(&row.to_string(), [a, b, c, d, e, both(&mebibytes), both(&startup), variant]);

        let side = |side: &Measurement| {
            json!({
                "seconds": side.seconds, "per_second": rate(side), "startup_seconds": startup(side),
                "peak_bytes": side.peak_bytes, "device_bytes": side.device_bytes,
                "variant": side.variant, "result": side.result,
            })
        };
        self.rows.push(json!({
            "name": row.to_string(),
            "peer": theirs.map(|_| if row.has_pytorch_peer() { "PyTorch" } else { "RDKit" }),
            "speedup": speedup,
            "device": self.device,
            "gigaflops": gigaflops,
            "percent_of_peak": share,
            "ours": side(&ours),
            "theirs": theirs.map(side),
            "errors": theirs.map(|theirs| &theirs.errors),
            "trials": peer.as_ref().map(|peer| &peer.trials),
        }));
    }

    pub fn finish(self) -> anyhow::Result<()> {
        if self.json {
            println!("{}", serde_json::to_string_pretty(&self.rows)?);
        }
        Ok(())
    }
}
