//! A study's results, as `results.json` holds them: estimates beside the paper's figures, and verdicts on its claims.

use crate::{Block, Document, Figure, Interval, Table};
use serde::{Deserialize, Serialize};

/// The name of the JSON form in a study's folder.
pub const FINDINGS_FILE: &str = "results.json";

const KEY: &str = "Brackets hold 95% bootstrap intervals over molecules, paired for a difference. ± is the standard \
    deviation over seeds. A claim held if its intervals lie wholly on its side, and did not hold if they lie wholly on the \
    other. With one seed, a verdict is about those two trained models, and another seed may differ.";
const ABSENT: &str = "–";

/// The results of one study or of several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Findings {
    pub title: String,
    /// How the data and the budget differ from the paper's.
    pub budget: String,
    pub experiments: Vec<Experiment>,
}

/// One table or figure of the paper.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Experiment {
    pub title: String,
    pub about: String,
    pub metrics: Vec<Metric>,
    pub arms: Vec<Arm>,
    pub claims: Vec<Claim>,
    pub figure: Option<Figure>,
}

/// How a quantity is shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Metric {
    pub label: String,
    pub decimals: u8,
}

/// One system under test.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Arm {
    pub name: String,
    /// The files behind it, one evaluation for each seed.
    pub evaluations: Vec<String>,
    /// What is missing from its scores, and why.
    pub remark: Option<String>,
    /// One for each metric.
    pub estimates: Vec<Estimate>,
}

/// One arm's score.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The mean over molecules and seeds.
    pub value: Option<f64>,
    /// Over molecules.
    pub interval: Option<Interval>,
    /// Each seed's own mean.
    pub seeds: Vec<f64>,
    /// The paper's figure.
    pub paper: Option<f64>,
}

/// A statement that rests on differences between arms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Claim {
    pub says: String,
    pub verdict: Verdict,
    pub differences: Vec<Difference>,
}

/// One arm's score less another's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Difference {
    pub arms: [String; 2],
    pub metric: Metric,
    pub value: Option<f64>,
    pub over_molecules: Option<Interval>,
    pub over_seeds: Option<Interval>,
    /// The difference of the paper's figures.
    pub paper: Option<f64>,
    pub verdict: Verdict,
}

/// What became of a claim. One of several parts has the least of their verdicts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Verdict {
    DidNotHold,
    NotRun,
    NotDecided,
    Held,
}

impl Verdict {
    fn words(self) -> &'static str {
        match self {
            Self::DidNotHold => "did not hold",
            Self::NotRun => "not run",
            Self::NotDecided => "not decided",
            Self::Held => "held",
        }
    }
}

impl Metric {
    fn number(&self, value: Option<f64>) -> String {
        value.map_or(ABSENT.into(), |value| format!("{value:.*}", self.decimals.into()))
    }

    fn signed(&self, value: Option<f64>) -> String {
        value.map_or(ABSENT.into(), |value| format!("{value:+.*}", self.decimals.into()))
    }

    fn range(&self, interval: Option<Interval>) -> Option<String> {
        interval.map(|[low, high]| format!("[{}, {}]", self.number(Some(low)), self.number(Some(high))))
    }

    fn estimate(&self, Estimate { value, interval, seeds, .. }: &Estimate) -> String {
        let spread =
            crate::standard_deviation(seeds).map(|spread| format!("± {}", self.number(Some(spread))));
        [Some(self.number(*value)), spread, self.range(*interval)]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl Claim {
    /// The verdict, with the weakest evidence behind it.
    fn outcome(&self) -> String {
        let unrepeated = || self.differences.iter().filter(|difference| difference.over_seeds.is_none());
        let caveat = match self.verdict {
            Verdict::NotRun => "",
            _ if unrepeated().any(|difference| difference.over_molecules.is_none()) => {
                " (one seed, no interval)"
            }
            _ if unrepeated().next().is_some() => " (one seed)",
            _ => "",
        };
        format!("{}{caveat}", self.verdict.words())
    }

    fn table(&self) -> Table {
        let row =
            |Difference { arms: [a, b], metric, value, over_molecules, over_seeds, paper, verdict }: &_| {
                let [molecules, seeds] =
                    [over_molecules, over_seeds].map(|&range| metric.range(range).unwrap_or(ABSENT.into()));
                let (ours, theirs) = (metric.signed(*value), metric.signed(*paper));
                vec![
                    format!("{a} − {b}"),
                    metric.label.clone(),
                    ours,
                    molecules,
                    seeds,
                    theirs,
                    verdict.words().into(),
                ]
            };
        let columns = ["difference", "in", "ours", "over molecules", "over seeds", "paper's", "verdict"];
        Table::new(&columns, self.differences.iter().map(row))
    }
}

impl Experiment {
    fn table(&self) -> Table {
        let mut table = Table::new(&["system"], self.arms.iter().map(|arm| vec![arm.name.clone()]));
        for (index, metric) in self.metrics.iter().enumerate() {
            let estimates =
                || self.arms.iter().map(|arm| arm.estimates.get(index).cloned().unwrap_or_default());
            let is_published = estimates().any(|estimate| estimate.paper.is_some());
            table.columns.push(metric.label.clone());
            table.columns.extend(is_published.then(|| "paper's".into()));
            for (row, estimate) in table.rows.iter_mut().zip(estimates()) {
                row.push(metric.estimate(&estimate));
                row.extend(
                    is_published.then(|| estimate.paper.map_or(ABSENT.into(), |figure| figure.to_string())),
                );
            }
        }
        table
    }

    fn blocks(&self) -> Vec<Block> {
        let mut blocks = vec![Block::Heading(self.title.clone()), Block::Paragraph(self.about.clone())];
        blocks.push(Block::Table(self.table()));
        let remarks: Vec<_> = self
            .arms
            .iter()
            .filter_map(|arm| Some(format!("{}: {}.", arm.name, arm.remark.as_ref()?)))
            .collect();
        blocks.extend((!remarks.is_empty()).then(|| Block::Paragraph(remarks.join(" "))));
        blocks.extend(self.figure.clone().map(Block::Figure));
        for claim in self.claims.iter().filter(|claim| claim.verdict != Verdict::NotRun) {
            blocks.push(Block::Paragraph(format!("Claim: {}. Verdict: {}.", claim.says, claim.outcome())));
            blocks.push(Block::Table(claim.table()));
        }
        blocks
    }
}

impl Findings {
    /// The budget and the verdicts, then each experiment.
    pub fn document(&self) -> Document {
        let rows = self.experiments.iter().flat_map(|Experiment { title, claims, .. }| {
            claims.iter().map(|claim| vec![title.clone(), claim.says.clone(), claim.outcome()])
        });
        let verdicts = Table::new(&["experiment", "claim", "verdict"], rows);
        let mut blocks = vec![Block::Paragraph(self.budget.clone()), Block::Paragraph(KEY.into())];
        blocks.extend((!verdicts.rows.is_empty()).then_some(Block::Table(verdicts)));
        blocks.extend(self.experiments.iter().flat_map(Experiment::blocks));
        Document { title: self.title.clone(), blocks }
    }
}
