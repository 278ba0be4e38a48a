//! GeoMol's table, GEOM's summaries, QM9's list of exclusions, and a run's metrics log.
#![no_main]

use ssd_datasets::formats;
use ssd_report::TrainingLog;

libfuzzer_sys::fuzz_target!(init: ssd_fuzz::start(), |bytes: &[u8]| {
    _ = (formats::test_table(bytes), formats::summary(bytes), formats::uncharacterised(bytes));
    _ = TrainingLog::parse(&String::from_utf8_lossy(bytes)).figure().map(|figure| figure.to_svg());
});
