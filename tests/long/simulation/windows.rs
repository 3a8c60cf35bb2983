//! A job with watermarks, a checkpoint and a sink, which crashes at any point.
//!
//! Each input has exactly one output, unless a loss was reported after a long stop. No record is late,
//! whatever goes wrong with the cluster, unless its partition is new.

use std::sync::{Arc, Mutex};

use gracchus::ErrorKind;
use gracchus_mock::Api;
use gracchus_mock::codes::*;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use crate::changes::Change;
use crate::history::Id;
use crate::outputs::OUTPUT;
use crate::window_job::{DISORDER, JITTER, Process, Saved};
use crate::world::{BROKERS, GROUP, SeededWorld, millis};

const STEPS: usize = 80;
const ERRORS: [(Api, i16); 8] = [
    (Api::Produce, NOT_LEADER_OR_FOLLOWER),
    (Api::Produce, NOT_ENOUGH_REPLICAS),
    (Api::Produce, TRANSACTION_ABORTABLE),
    (Api::InitProducerId, COORDINATOR_LOAD_IN_PROGRESS),
    (Api::AddPartitionsToTxn, CONCURRENT_TRANSACTIONS),
    (Api::EndTxn, CONCURRENT_TRANSACTIONS),
    (Api::EndTxn, NOT_COORDINATOR),
    (Api::EndTxn, UNKNOWN_SERVER_ERROR),
];

struct Run<'a> {
    world: &'a mut SeededWorld,
    store: Arc<Mutex<Saved>>,
    process: Option<JoinHandle<gracchus::Result<()>>>,
    has_idleness: bool,
    is_bounded: bool,
    /// The inputs whose output was stored and not committed when the job stayed away for too long.
    timed_out: Vec<Id>,
    /// Those of them that the job has been told of.
    lost: Vec<Id>,
}

pub async fn scenario(world: &mut SeededWorld) {
    world.cluster.create_topic(OUTPUT, 2);
    let mut run = Run {
        has_idleness: world.rng.u8(..4) > 0,
        world,
        store: Arc::default(),
        process: None,
        is_bounded: false,
        timed_out: Vec::new(),
        lost: Vec::new(),
    };
    for _ in 0..STEPS {
        run.supervise().await;
        run.step().await;
        run.world.change(None).await;
    }
    run.finish().await;
}

impl Run<'_> {
    async fn step(&mut self) {
        match self.world.rng.u8(..100) {
            0..35 => (0..self.world.rng.u8(1..4)).for_each(|_| self.world.write()),
            35..70 => sleep(millis(self.world.pick(&[1, 30, 400, 1500, 3000]))).await,
            70..85 => self.world.disturb(&ERRORS),
            85..88 => {
                let id = format!("{GROUP}-{}", self.world.rng.u8(..3));
                self.world.cluster.move_coordinator(&id, self.world.rng.i32(1..=BROKERS));
            }
            88..98 => self.crash().await,
            _ => self.outlast_the_timeout().await,
        }
    }

    async fn crash(&mut self) {
        if let Some(process) = self.process.as_ref().filter(|it| !it.is_finished()) {
            self.world.tell(format_args!("CRASH"));
            process.abort();
        }
        self.bury().await;
    }

    async fn outlast_the_timeout(&mut self) {
        self.crash().await;
        self.world.tell(format_args!("the job stays away for longer than its timeout"));
        sleep(millis(16 * 60 * 1000)).await;
        let (outputs, store) = (self.world.outputs(), self.store.lock().unwrap());
        self.timed_out =
            Vec::from_iter(store.sent.iter().copied().filter(|id| !outputs.contains_key(id)));
    }

    /// Tells whether the process had come to the end of its read.
    async fn bury(&mut self) -> bool {
        let Some(process) = self.process.take() else { return false };
        match process.await {
            Ok(Ok(())) => return true,
            Ok(Err(error)) => {
                self.world.tell(format_args!("the job has failed: {error:?}"));
                if error.kind() == ErrorKind::TransactionLost {
                    assert!(!self.timed_out.is_empty(), "a loss without a cause: {error}");
                    self.lost.append(&mut self.timed_out);
                    let store = &mut self.store.lock().unwrap();
                    (store.prepared, store.sent) = (None, Vec::new());
                }
            }
            Err(crash) => assert!(crash.is_cancelled(), "{crash}"),
        }
        false
    }

    /// Starts a process if none runs. Tells whether the last one had come to the end of its read.
    async fn supervise(&mut self) -> bool {
        if self.process.as_ref().is_some_and(|it| !it.is_finished()) {
            return false;
        }
        if self.bury().await {
            return true;
        }
        let adds_partitions = |kind: &Change| matches!(kind, Change::Growth | Change::Recreation);
        let process = Process {
            store: self.store.clone(),
            client: self.world.client_builder("job"),
            has_idleness: self.has_idleness,
            may_be_late: self.world.changes.kinds.iter().any(adds_partitions),
            is_bounded: self.is_bounded,
            rng: self.world.rng.fork(),
            story: self.world.story,
        };
        self.process = Some(tokio::spawn(process.run()));
        false
    }

    async fn finish(mut self) {
        self.world.calm_down();
        self.world.end_transactions();
        self.world.end_changes(|_| 0);
        // Whatever has happened, the watermark moves on to the last records.
        sleep(millis(1000)).await;
        let lowest = self.world.timestamp() - JITTER - DISORDER - 1;
        let partitions = self.world.partitions();
        let written = if self.has_idleness { &partitions[..1] } else { &partitions };
        written.iter().for_each(|partition| self.world.write_plainly(partition));
        let began = Instant::now();
        while self.store.lock().unwrap().watermark < Some(lowest) {
            assert!(began.elapsed() < millis(200_000), "the watermark has stalled");
            self.supervise().await;
            sleep(millis(200)).await;
        }

        self.crash().await;
        self.is_bounded = true;
        while !self.supervise().await {
            assert!(began.elapsed() < millis(400_000), "the bounded read does not end");
            sleep(millis(200)).await;
        }
        // Any transaction that is still open times out.
        sleep(millis(16 * 60 * 1000)).await;
        let outputs = self.world.outputs();
        assert_eq!(
            self.world.first_without_output(&outputs, &self.lost),
            None,
            "an input has no output"
        );
        self.world.assert_no_repeats(&outputs);
    }
}
