//! EDM's split of the original QM9.

use std::path::Path;

use super::Splitter;
use super::shuffle::numpy_permutation;
use crate::files::read_file;
use crate::formats::{self, xyz::NAME_PREFIX};
use crate::{Error, Result, Split};

const MOLECULES: u32 = 133_885;
const UNCHARACTERISED: usize = 3_054;
const TRAINING: usize = 100_000;

pub(super) fn split(splitter: &mut Splitter, list: &Path) -> Result<()> {
    let excluded = formats::uncharacterised(&read_file(list).map_err(|fault| Error::unusable(list, fault))?);
    let included: Vec<u32> = (1..=MOLECULES).filter(|number| !excluded.contains(number)).collect();
    let found = MOLECULES as usize - included.len();
    if found != UNCHARACTERISED {
        return splitter.refuse(format!(
            "{} lists {found} molecules, and QM9's uncharacterized.txt lists {UNCHARACTERISED}",
            list.display()
        ));
    }
    let first_test = included.len() - included.len() / 10;
    let mut parts = vec![None; MOLECULES as usize + 1];
    for (rank, index) in numpy_permutation(0, included.len() as u32).into_iter().enumerate() {
        parts[included[index as usize] as usize] = Some(match rank {
            ..TRAINING => Split::Train,
            _ if rank < first_test => Split::Val,
            _ => Split::Test,
        });
    }
    splitter.distribute(|splitter, pack| {
        let part_of = |name: &str| {
            let number = name.strip_prefix(NAME_PREFIX).and_then(|number| number.parse::<usize>().ok());
            match number.and_then(|number| parts.get(number)) {
                Some(&part) => Ok(part),
                None => {
                    splitter.refuse(format!("{name:?} is not one of QM9's molecules; give its XYZ files"))
                }
            }
        };
        pack.entries().iter().map(|entry| part_of(pack.graph(entry).name)).collect()
    })
}
