//! Every run of a benchmark, to be looked up by workload and row.

use crate::metric::{Figure, Metric, Run};
use crate::rows::Row;
use crate::workloads::Workload;

pub struct Outcome {
    pub workload: Workload,
    pub row: Row,
    pub runs: Vec<Run>,
    pub failure: Option<String>,
}

impl Outcome {
    pub fn new(workload: Workload, row: Row) -> Self {
        Self { workload, row, runs: Vec::new(), failure: None }
    }
}

#[derive(Default)]
pub struct Results(pub Vec<Outcome>);

impl Results {
    pub fn outcome(&self, workload: &str, row: &str) -> Option<&Outcome> {
        self.of(workload).find(|outcome| outcome.row.name() == row)
    }

    pub fn figure(&self, workload: &str, row: &str, metric: Metric) -> Option<Figure> {
        metric.over(&self.outcome(workload, row)?.runs)
    }

    /// The best median among the rows that are `eligible`, and whose it is.
    pub fn best(
        &self,
        workload: &str,
        metric: Metric,
        eligible: impl Fn(Row) -> bool,
    ) -> Option<(f64, Row)> {
        let sign = if metric.more_is_better() { -1.0 } else { 1.0 };
        (self.of(workload).filter(|outcome| eligible(outcome.row)))
            .filter_map(|outcome| Some((metric.over(&outcome.runs)?.median, outcome.row)))
            .min_by(|(one, _), (other, _)| (sign * one).total_cmp(&(sign * other)))
    }

    fn of(&self, workload: &str) -> impl Iterator<Item = &Outcome> {
        self.0.iter().filter(move |outcome| outcome.workload.name == workload)
    }
}
