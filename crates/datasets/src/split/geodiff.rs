//! The part of GeoDiff's test file that its paper scores.

use super::Splitter;
use crate::formats::pickled;
use crate::source::Source;
use crate::{Result, Split, pipeline};

const MOLECULES: usize = 1000;
const SCORED: usize = 200;

pub(super) fn split(splitter: &mut Splitter) -> Result<()> {
    let input = splitter.input;
    let Source::Pickle(bytes) = Source::open(input)? else {
        return splitter.refuse("it is not a pickle; give GeoDiff's test_data_1k.pkl");
    };
    // They are counted before cleaning drops any.
    let jobs = pickled::jobs((*bytes).as_ref(), input)?;
    if !(MOLECULES - SCORED + 1..=MOLECULES).contains(&jobs.len()) {
        let found = jobs.len();
        return splitter
            .refuse(format!("it has {found} molecules, and test_data_1k.pkl has about {MOLECULES}"));
    }
    splitter.write(Split::Test, |writer| pipeline::run(jobs.skip(MOLECULES - SCORED).map(Ok), writer))
}
