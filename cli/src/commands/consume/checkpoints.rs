//! Keeps the checkpoint file up with the output, and never ahead of it.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::Duration;

use gracchus::{Batch, Consumer};
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, sleep_until};

use crate::failure::Failure;
use crate::output::{Offsets, stdout};

const INTERVAL: Duration = Duration::from_secs(1);

pub struct Checkpoints {
    file: PathBuf,
    due: Instant,
    saving: Option<JoinHandle<Result<(), Failure>>>,
    /// Batches that the consumer counts as done, though some of their lines are not out.
    unwritten: VecDeque<Batch>,
}

impl Checkpoints {
    /// Saves at once, so that a file which cannot be written fails before any output.
    pub async fn begin(file: &Path, consumer: &Consumer) -> Result<Self, Failure> {
        let mut checkpoints = Self {
            file: file.into(),
            due: Instant::now(),
            saving: None,
            unwritten: VecDeque::new(),
        };
        checkpoints.start(consumer);
        checkpoints.settle().await?;
        Ok(checkpoints)
    }

    pub fn note_batch(&mut self, batch: Batch) {
        self.unwritten.push_back(batch);
    }

    pub fn note_written(&mut self, written: &Offsets) {
        self.unwritten.retain(|batch| lines_written(batch, written) < batch.len());
    }

    /// Waits until the last save has ended and the next one is due. Cancel safe.
    pub async fn due(&mut self) -> Result<(), Failure> {
        self.settle().await?;
        sleep_until(self.due).await;
        Ok(())
    }

    /// Starts a save, unless the positions are ahead of the output.
    pub fn start(&mut self, consumer: &Consumer) {
        self.due = Instant::now() + INTERVAL;
        if !self.unwritten.is_empty() {
            return;
        }
        let (checkpoint, file) = (consumer.checkpoint(), self.file.clone());
        self.saving = Some(spawn_blocking(move || {
            // A power cut must not keep the checkpoint and lose the lines that it covers.
            stdout::sync()
                .map_err(|error| Failure::new(format!("cannot sync standard output: {error}")))?;
            Ok(checkpoint.save(file)?)
        }));
    }

    async fn settle(&mut self) -> Result<(), Failure> {
        let Some(saving) = &mut self.saving else { return Ok(()) };
        let outcome = saving.await;
        self.saving = None;
        outcome.map_err(|panic| Failure::new(format!("{}: {panic}", self.file.display())))?
    }

    /// Gives back the records that never got out, and saves what is left.
    pub async fn finish(&mut self, consumer: &Consumer, written: &Offsets) -> Result<(), Failure> {
        self.settle().await?;
        for batch in &self.unwritten {
            consumer.give_back(batch, lines_written(batch, written));
        }
        // A batch from before a reset cannot be given back, and then the last checkpoint stands.
        let state = consumer.state();
        self.unwritten.retain(|batch| {
            let position = state.partition(batch.topic_partition()).and_then(|at| at.position());
            let first_unwritten = batch.get(lines_written(batch, written));
            first_unwritten.is_some_and(|record| position.is_none_or(|at| at > record.offset()))
        });
        self.start(consumer);
        self.settle().await
    }
}

fn lines_written(batch: &Batch, written: &Offsets) -> usize {
    let Some(next) = written.get(batch.topic_partition()) else { return 0 };
    batch.iter().take_while(|record| record.offset() < next.offset()).count()
}
