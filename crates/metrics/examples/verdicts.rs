//! Prints the scores of a file of structures and the verdict on each, as `benchmarks/oracles/whole.py` does.
//!
//!     verdicts FILE edm|semla|corrected

use std::error::Error;

use ssd_chemistry::structures;
use ssd_metrics::evaluate_whole;

fn main() -> Result<(), Box<dyn Error>> {
    let [_, file, protocol] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: verdicts FILE edm|semla|corrected".into());
    };
    let mut samples = Vec::new();
    for entry in structures::open(file.as_ref()).map_err(|error| error.to_string())? {
        samples.push(entry?.map_err(|rejected| rejected.to_string())?);
    }
    let evaluation = evaluate_whole(&samples, protocol.parse()?, None);
    let mut report = serde_json::to_value(&evaluation)?;
    report["records"] = serde_json::to_value(&evaluation.per_molecule)?;
    println!("{report}");
    Ok(())
}
