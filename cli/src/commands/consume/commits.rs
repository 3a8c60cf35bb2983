//! When to commit, and what a failed commit means.

use std::time::Duration;

use gracchus::{Commit, Consumer, ErrorKind};
use tokio::time::{Instant, sleep_until, timeout};

use super::ledger::Ledger;
use crate::cluster::Cluster;
use crate::failure::Failure;
use crate::output::Output;
use crate::stderr;

const DEFAULT_INTERVAL: Duration = Duration::from_secs(1);
/// An interval of 0 must leave the read some time.
const MIN_INTERVAL: Duration = Duration::from_millis(1);
const PATIENCE_AFTER_STALL: Duration = Duration::from_secs(1);

pub struct Commits {
    group: String,
    interval: Duration,
    patience: Duration,
    due: Instant,
    in_flight: Option<Commit>,
}

impl Commits {
    /// Gives `None` if nothing is to be committed.
    pub fn new(group: Option<&str>, cluster: &Cluster) -> Option<Self> {
        let group = group.filter(|_| cluster.commits())?.to_owned();
        let interval = cluster.duration("auto.commit.interval.ms").unwrap_or(DEFAULT_INTERVAL);
        let interval = interval.max(MIN_INTERVAL);
        Some(Self {
            group,
            interval,
            patience: cluster.duration("close.timeout.ms").unwrap_or(cluster.timeout),
            due: Instant::now() + interval,
            in_flight: None,
        })
    }

    /// Waits until the last commit has ended and the next one is due. Cancel safe.
    pub async fn due(&mut self) -> Result<(), Failure> {
        match self.settle().await {
            Err(error) if error.is_retriable() => {
                tracing::warn!("{}; trying again", self.failure(error));
            }
            // The member goes on with whatever the group gives it next.
            Err(error) if error.kind() == ErrorKind::NotOwner => {
                tracing::warn!("{}", self.failure(error));
            }
            outcome => outcome.map_err(|error| self.refusal(&error))?,
        }
        sleep_until(self.due).await;
        Ok(())
    }

    /// Starts a commit, unless the group has its offsets already. It covers any commit that is
    /// still in flight, and takes that one's place.
    pub fn start(&mut self, consumer: &Consumer, ledger: &Ledger, output: &mut Output) -> bool {
        self.due = Instant::now() + self.interval;
        let news = ledger.uncommitted(&consumer.state(), output.written());
        let has_news = !news.is_empty();
        if has_news {
            self.in_flight = Some(consumer.commit_offsets(news));
        }
        has_news
    }

    async fn settle(&mut self) -> gracchus::Result<()> {
        let Some(commit) = &mut self.in_flight else { return Ok(()) };
        let outcome = commit.await;
        self.in_flight = None;
        outcome
    }

    /// The cluster has had its `--timeout`, and does not get a second one.
    pub fn lose_patience(&mut self) {
        self.patience = self.patience.min(PATIENCE_AFTER_STALL);
    }

    pub async fn finish(
        &mut self,
        consumer: &Consumer,
        ledger: &Ledger,
        output: &mut Output,
    ) -> Result<(), Failure> {
        let patience = self.patience;
        let waiting = format!("waiting to commit to group {}; a signal gives up", self.group);
        let commit = async {
            // Repeated because the write of a long line can complete during the commit.
            while self.start(consumer, ledger, output) {
                self.settle().await?;
            }
            Ok::<_, gracchus::Error>(())
        };
        match timeout(patience, stderr::note_if_slow(waiting, commit)).await {
            Ok(outcome) => outcome.map_err(|error| self.refusal(&error)),
            Err(_) => Err(self.failure(format_args!("no answer within {patience:?}"))),
        }
    }

    fn refusal(&self, error: &gracchus::Error) -> Failure {
        let mut failure = self.failure(error);
        failure.code = error.code();
        failure
    }

    pub fn failure(&self, reason: impl std::fmt::Display) -> Failure {
        Failure::new(format!("cannot commit to group {}: {reason}", self.group))
    }
}
