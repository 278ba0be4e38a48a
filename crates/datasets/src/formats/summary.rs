//! GEOM's `summary_qm9.json` and `summary_drugs.json`.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Fault;

/// What a summary says of one molecule.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct SummaryRow {
    /// The molecule's key.
    #[serde(skip)]
    pub smiles: String,
    /// Its number of conformers.
    pub uniqueconfs: Option<usize>,
    /// Its file, from the summary's folder.
    pub pickle_path: Option<String>,
}

/// Reads a GEOM summary in its own order, on which the ConfGF split depends.
pub fn summary(bytes: &[u8]) -> Result<Vec<SummaryRow>, Fault> {
    let rows = serde_json::Deserializer::from_slice(bytes).deserialize_map(Rows);
    rows.map_err(|error| Fault::Syntax(error.to_string()))
}

struct Rows;

impl<'de> Visitor<'de> for Rows {
    type Value = Vec<SummaryRow>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("GEOM's summary, a map from SMILES to records")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut rows = Vec::new();
        while let Some((smiles, row)) = map.next_entry::<String, SummaryRow>()? {
            rows.push(SummaryRow { smiles, ..row });
        }
        Ok(rows)
    }
}
