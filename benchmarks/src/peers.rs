//! Running the Python programs in `peers/`.

use crate::inputs::{self, Inputs};
use crate::process::{self, Measurement};
use crate::rows::{LIST_CONFORMERS, Row, Work};
use crate::{benchmarks, exchange};
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ssd_kernels::Compute;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::process::Command;

/// Keeps freed tensors in the process, where glibc would return them and fault them in again.
const ALLOCATOR: &str = "glibc.malloc.mmap_threshold=1073741824:glibc.malloc.trim_threshold=17179869184";
/// COV may differ by a conformer that lies on the threshold.
const TOLERANCE: f64 = 1e-3;

/// A short run of one way to use PyTorch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    compiled: bool,
    bf16: bool,
    budget: usize,
    processes: usize,
    seconds: f64,
}

#[derive(Deserialize)]
pub struct Peer {
    pub measurement: Measurement,
    pub trials: Vec<Trial>,
}

pub struct Peers {
    python: OsString,
    device: &'static str,
}

/// `base` with the fields of `more`.
fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut()
        .into_iter()
        .for_each(|base| base.extend(more.as_object().cloned().unwrap_or_default()));
    base
}

impl Peers {
    /// Checks that Python has what `rows` need.
    pub fn find(compute: &Compute, rows: &[Row]) -> anyhow::Result<Self> {
        let python = std::env::var_os("SSD_PYTHON").unwrap_or_else(|| "python3".into());
        let (on_cuda, needs_torch) =
            (compute.to_string().starts_with("cuda"), rows.iter().any(|r| r.has_pytorch_peer()));
        ensure!(
            compute.is_cpu() || on_cuda || !needs_torch,
            "PyTorch does not run on wgpu: add `--no-peers`"
        );
        let needs = [
            (true, "safetensors", "import safetensors, numpy"),
            (needs_torch, "PyTorch", "import torch"),
            (needs_torch && on_cuda, "PyTorch for CUDA", "import torch; assert torch.cuda.is_available()"),
            (
                rows.iter().any(|row| !row.has_pytorch_peer()),
                "recent RDKit",
                "from rdkit.Chem.rdMolAlign import GetAllConformerBestRMSToRef",
            ),
        ];
        for (_, name, test) in needs.into_iter().filter(|need| need.0) {
            ensure!(
                Command::new(&python).args(["-c", test]).output().is_ok_and(|output| output.status.success()),
                "`{}` is not a Python with {name}: set SSD_PYTHON to one made from benchmarks/environment.yml, \
                 or add `--no-peers`",
                python.display()
            );
        }
        Ok(Self { python, device: if on_cuda { "cuda" } else { "cpu" } })
    }

    fn command(&self, script: &str, request: Value) -> anyhow::Result<Command> {
        let request = merged(request, json!({ "threads": rayon::current_num_threads() }));
        let mut python = Command::new(&self.python);
        python.arg(benchmarks().join("peers").join(script)).arg(request.to_string());
        python.env("PYTHONPATH", benchmarks().join("oracles")).env("GLIBC_TUNABLES", ALLOCATOR);
        python.env("TORCHINDUCTOR_CACHE_DIR", inputs::cache()?.join("inductor"));
        // Each padded shape has kernels of its own, and by default only 1,024 are kept.
        python.env("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "65536").env("LRU_CACHE_CAPACITY", "65536");
        Ok(python)
    }

    fn pytorch(&self, inputs: &Inputs, rows: &[Row], request: Value) -> anyhow::Result<Command> {
        let rows = rows.iter().map(|&row| exchange::row(inputs, row)).collect::<Result<Vec<_>, _>>()?;
        self.command("pytorch_peer.py", merged(json!({ "device": self.device, "rows": rows }), request))
    }

    /// How far each row's peer is from ssd, in eager f32. It fails if one is too far.
    pub fn check(&self, inputs: &Inputs, rows: &[Row]) -> anyhow::Result<Vec<BTreeMap<String, f64>>> {
        rows.iter().try_for_each(|&row| exchange::expected(inputs, row))?;
        process::ask(&mut self.pytorch(inputs, rows, json!({ "command": "check", "processes": 1 }))?)
    }

    /// Searches briefly and times the peers of one preset's `rows`, in one team that loads its graphs once.
    pub fn survey(&self, inputs: &Inputs, rows: &[Row], seconds: u16) -> anyhow::Result<Vec<Peer>> {
        rows.iter().try_for_each(|&row| exchange::expected(inputs, row))?;
        let request = json!({ "command": "survey", "processes": self.largest_team(), "seconds": seconds });
        let mut peers: Vec<Peer> = process::ask(&mut self.pytorch(inputs, rows, request)?)?;
        peers.iter_mut().for_each(|peer| peer.measurement.variant = peer.trials[0].to_string());
        Ok(peers)
    }

    fn largest_team(&self) -> usize {
        if self.device == "cpu" { rayon::current_num_threads() } else { 1 }
    }

    /// Tries PyTorch's variants on each of the flagship's rows that has any. Each row's fastest comes first.
    pub fn search(&self, inputs: &Inputs, rows: &[Row]) -> anyhow::Result<HashMap<Row, Vec<Trial>>> {
        let has_variants = |row: &Row| row.preset.is_none() && row.is_checked();
        let (rows, mut trials) =
            (rows.iter().copied().filter(has_variants).collect::<Vec<_>>(), HashMap::new());
        if rows.is_empty() {
            return Ok(trials);
        }
        exchange::expected(inputs, rows[0])?;
        eprintln!("finding PyTorch's fastest variants; the first run compiles them, which takes minutes");
        let mut teams = vec![1, self.largest_team()];
        teams.dedup();
        for processes in teams {
            let request = json!({ "command": "search", "processes": processes });
            let found: Vec<Vec<Trial>> = process::ask(&mut self.pytorch(inputs, &rows, request)?)?;
            rows.iter().zip(found).for_each(|(&row, found)| trials.entry(row).or_default().extend(found));
        }
        trials
            .values_mut()
            .for_each(|all: &mut Vec<Trial>| all.sort_by(|a, b| a.seconds.total_cmp(&b.seconds)));
        Ok(trials)
    }

    /// Times the peer of `row`, and checks that its results are `ours`.
    pub fn measure(
        &self,
        inputs: &Inputs,
        row: Row,
        ours: &Measurement,
        trials: Option<&Vec<Trial>>,
        seconds: u16,
    ) -> anyhow::Result<Peer> {
        let rdkit = |request| {
            process::measure(
                &mut self.command("rdkit_peer.py", merged(request, json!({ "seconds": seconds })))?,
            )
        };
        let trials = trials.cloned().unwrap_or_default();
        let measurement = match row.work {
            Work::Sample { .. } | Work::Train { .. } => {
                let best = trials.first().context("no variant was tried")?;
                let request = json!({
                    "command": "measure", "variant": best, "processes": best.processes, "seconds": seconds,
                });
                Measurement {
                    variant: best.to_string(),
                    ..process::measure(&mut self.pytorch(inputs, &[row], request)?)?
                }
            }
            Work::Generate => {
                let request = json!({ "command": "first", "processes": 1 });
                let first = process::measure(&mut self.pytorch(inputs, &[row], request)?)?;
                let seconds = first.startup_seconds.context("the peer gave no time")?;
                Measurement { seconds, variant: "eager, f32".into(), ..Measurement::default() }
            }
            Work::List => {
                let input = inputs.smiles_list(row.set)?;
                rdkit(json!({ "command": "generate", "input": input, "conformers": LIST_CONFORMERS }))?
            }
            Work::Rmsd => {
                let input = exchange::ensembles(inputs, row.set)?;
                rdkit(json!({ "command": "rmsd", "input": input, "threshold": ours.result.last() }))?
            }
            Work::Read { clean } => {
                let command = if clean { "clean" } else { "unpickle" };
                rdkit(json!({ "command": command, "input": inputs.test_archive(row.set) }))?
            }
        };
        let (expected, found) = (&ours.result, &measurement.result);
        let agrees = |(a, b): (&f64, &f64)| (a - b).abs() <= TOLERANCE * a.abs();
        ensure!(
            found.len() >= expected.len() && expected.iter().zip(found).all(agrees),
            "ssd found {expected:?}, but its peer {found:?}"
        );
        Ok(Peer { measurement, trials })
    }
}

impl std::fmt::Display for Trial {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let mode = if self.compiled { "compiled" } else { "eager" };
        let team = if self.processes > 1 { "a process a core" } else { "one process" };
        write!(f, "{mode}, {}, {}k pairs, {team}", if self.bf16 { "bf16" } else { "f32" }, self.budget / 1000)
    }
}
