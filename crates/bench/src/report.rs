//! The results, as a table or as JSON.

use std::fmt;

use serde::Serialize;
use serde_json::{Value, json};

use crate::machine::Machine;
use crate::stats::Samples;

pub struct Report {
    pub rows: Vec<Row>,
    pub machine: Machine,
}

#[derive(Serialize)]
pub struct Row {
    measure: String,
    unit: Unit,
    percentile: usize,
    samples: usize,
    crewline: f64,
    baseline: Option<Baseline>,
    /// Crewline's figure divided by the baseline's.
    ratio: Option<f64>,
    target: Option<Target>,
    met: Option<bool>,
}

#[derive(Serialize)]
struct Baseline {
    name: &'static str,
    value: f64,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Milliseconds,
    Mebibytes,
    PerSecond,
    PercentOfACore,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    RatioAtMost(f64),
    RatioAtLeast(f64),
    /// At most this much above the baseline, in the row's unit.
    Within(f64),
    /// Below this value, in the row's unit.
    Under(f64),
}

impl Row {
    pub fn once(measure: &str, unit: Unit, value: f64) -> Self {
        Self::median(measure, unit, &Samples::new(vec![value]))
    }

    pub fn median(measure: impl Into<String>, unit: Unit, samples: &Samples) -> Self {
        Self::percentile(50, measure, unit, samples)
    }

    pub fn percentile(
        percent: usize,
        measure: impl Into<String>,
        unit: Unit,
        of: &Samples,
    ) -> Self {
        Self {
            measure: measure.into(),
            unit,
            percentile: percent,
            samples: of.count(),
            crewline: of.percentile(percent),
            baseline: None,
            ratio: None,
            target: None,
            met: None,
        }
    }

    /// Compares the row with the same percentile of a baseline.
    pub fn against(self, name: &'static str, samples: &Samples) -> Self {
        let value = samples.percentile(self.percentile);
        Self {
            baseline: Some(Baseline { name, value }),
            ratio: Some(self.crewline / value),
            ..self
        }
    }

    pub fn target(self, target: Target) -> Self {
        let baseline = || self.baseline.as_ref().expect("the baseline comes first").value;
        let met = match target {
            Target::RatioAtMost(max) => self.crewline <= max * baseline(),
            Target::RatioAtLeast(min) => self.crewline >= min * baseline(),
            Target::Within(max) => self.crewline <= baseline() + max,
            Target::Under(limit) => self.crewline < limit,
        };
        Self { target: Some(target), met: Some(met), ..self }
    }

    fn cells(&self) -> [String; 6] {
        let unit = self.unit;
        [
            Some(self.measure.clone()),
            Some(unit.show(self.crewline)),
            self.baseline.as_ref().map(|it| format!("{} ({})", unit.show(it.value), it.name)),
            self.ratio.map(|ratio| format!("{ratio:.2}×")),
            self.target.map(|target| match target {
                Target::RatioAtMost(max) => format!("at most {max:.2}×"),
                Target::RatioAtLeast(min) => format!("at least {min:.2}×"),
                Target::Within(max) => format!("within {}", unit.show(max)),
                Target::Under(limit) => format!("under {}", unit.show(limit)),
            }),
            self.met.map(|met| if met { "yes" } else { "NO" }.to_owned()),
        ]
        .map(|cell| cell.unwrap_or_else(|| "-".to_owned()))
    }
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Self::Milliseconds => format!("{value:.3} ms"),
            Self::Mebibytes => format!("{value:.1} MiB"),
            Self::PerSecond => format!("{value:.0}/s"),
            Self::PercentOfACore => format!("{value:.3}% of a core"),
        }
    }
}

impl Report {
    pub fn json(&self) -> Value {
        json!({"measures": self.rows, "machine": self.machine})
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let heading = ["Measure", "Crewline", "Baseline", "Ratio", "Target", "Met"];
        let mut lines = vec![heading.map(String::from)];
        lines.extend(self.rows.iter().map(Row::cells));
        for [padded @ .., last] in &lines {
            for (column, cell) in padded.iter().enumerate() {
                let width = lines.iter().map(|line| line[column].chars().count()).max();
                write!(f, "{cell:0$}  ", width.unwrap_or_default())?;
            }
            writeln!(f, "{last}")?;
        }
        writeln!(f, "\nMedians unless marked. A ratio is Crewline's figure over the baseline's.")?;
        write!(f, "\n{}", self.machine)
    }
}
