//! `Transactor`s that abort, crash, time out, rebalance and take each other's place.
//!
//! Whatever happens, each input has exactly one output that a reader of committed records sees.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use gracchus::{ErrorKind, GroupProtocol};
use gracchus_mock::codes::*;
use gracchus_mock::{Api, Fault, Versions};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use crate::changes::Change;
use crate::history::Id;
use crate::outputs::OUTPUT;
use crate::transactor::{Ending, Instance, SESSION_TIMEOUT, Seat, Signals};
use crate::world::{BROKERS, GROUP, SeededWorld, millis};

const STEPS: usize = 80;
const ERRORS: [(Api, i16); 13] = [
    (Api::Produce, NOT_LEADER_OR_FOLLOWER),
    (Api::Produce, NOT_ENOUGH_REPLICAS),
    (Api::Produce, TRANSACTION_ABORTABLE),
    (Api::InitProducerId, COORDINATOR_LOAD_IN_PROGRESS),
    (Api::AddPartitionsToTxn, CONCURRENT_TRANSACTIONS),
    (Api::AddOffsetsToTxn, CONCURRENT_TRANSACTIONS),
    (Api::TxnOffsetCommit, COORDINATOR_LOAD_IN_PROGRESS),
    (Api::TxnOffsetCommit, UNKNOWN_TOPIC_OR_PARTITION),
    (Api::TxnOffsetCommit, ILLEGAL_GENERATION),
    (Api::EndTxn, CONCURRENT_TRANSACTIONS),
    (Api::EndTxn, NOT_COORDINATOR),
    (Api::EndTxn, UNKNOWN_SERVER_ERROR),
    (Api::Heartbeat, NOT_COORDINATOR),
];

struct Running {
    seat: usize,
    cluster_id: String,
    signals: Arc<Signals>,
    task: JoinHandle<Ending>,
}

struct Run<'a> {
    world: &'a mut SeededWorld,
    protocol: Option<GroupProtocol>,
    seats: Vec<Arc<Seat>>,
    running: Vec<Running>,
    started: usize,
    is_calm: bool,
    is_bounded: bool,
    output_partitions: i32,
    /// Inputs before this one are of an earlier cluster.
    first_input: Id,
    /// Inputs whose output may have gone with a deleted topic.
    excused: Vec<Id>,
}

pub async fn scenario(world: &mut SeededWorld) {
    let protocol = world.pick(&[None, Some(GroupProtocol::Classic), Some(GroupProtocol::Consumer)]);
    let protocol = protocol.filter(|_| world.versions == Versions::Latest);
    world.tell(format_args!("{protocol:?}, KIP-890: {}", world.has_kip_890));
    // The first id is the group's name, so that moves of the group's coordinator hit it too.
    let ids = [GROUP, "second"].into_iter().take(if protocol.is_some() { 2 } else { 1 });
    let mut run = Run {
        world,
        protocol,
        seats: ids.map(|id| Seat::new(id.to_owned())).collect(),
        running: Vec::new(),
        started: 0,
        is_calm: false,
        is_bounded: false,
        output_partitions: 0,
        first_input: 0,
        excused: Vec::new(),
    };
    run.create_output();
    for _ in 0..STEPS {
        run.supervise().await;
        run.step().await;
        run.world.change(None).await;
    }
    run.finish().await;
}

impl Run<'_> {
    async fn step(&mut self) {
        let seat = self.world.rng.usize(..self.seats.len());
        match self.world.rng.u16(..300) {
            0..100 => (0..self.world.rng.u8(1..5)).for_each(|_| self.world.write()),
            100..200 => sleep(millis(self.world.pick(&[1, 30, 400, 1500]))).await,
            200..241 => self.world.disturb(&ERRORS),
            241..249 => self.stall_offsets(),
            249..255 => self.hold_commits_for_a_session().await,
            255..261 => {
                self.world.lose_produce_replies();
                (0..4).for_each(|_| self.world.write());
                sleep(millis(500)).await;
                self.world.restart_in_place();
            }
            261..266 => {
                let partition = self.world.rng.i32(..).rem_euclid(self.output_partitions);
                let broker = self.world.rng.i32(1..=BROKERS);
                self.world.cluster.move_leader(OUTPUT, partition, broker);
            }
            266..280 => self.start(seat),
            280..286 => self.of_seat(seat).for_each(|instance| instance.task.abort()),
            286..291 => {
                self.of_seat(seat).for_each(|it| it.signals.must_close.store(true, Relaxed))
            }
            291..297 => self.expel_a_member(),
            297..299 => {
                self.excused.extend(self.outputs().into_keys());
                self.world.tell(format_args!("RECREATE the output"));
                self.world.cluster.delete_topic(OUTPUT);
                self.create_output();
            }
            _ => {
                self.world.replace_cluster();
                self.first_input = self.world.written;
                self.create_output();
            }
        }
    }

    /// The members give their partitions up while the group keeps them, and their commits come late.
    async fn hold_commits_for_a_session(&mut self) {
        self.world.tell(format_args!("the group's coordinator is silent for a session"));
        let cluster = &self.world.cluster;
        let unanswered = [Api::Heartbeat, Api::ConsumerGroupHeartbeat]
            .map(|api| cluster.inject(Fault::on(api).lose_reply()));
        let held = cluster.inject(Fault::on(Api::TxnOffsetCommit).error(NOT_COORDINATOR));
        (0..4).for_each(|_| self.world.write());
        sleep(millis(SESSION_TIMEOUT)).await;
        unanswered.iter().for_each(|fault| fault.remove());
        sleep(millis(self.world.pick(&[0, 400, 1200]))).await;
        held.remove();
    }

    /// They arrive after their request has timed out, perhaps while the next transaction is open.
    fn stall_offsets(&mut self) {
        // Without KIP-890 they go by name, and can reach a new topic after the producer's last check.
        if !self.world.has_kip_890 && self.world.changes.kinds.contains(&Change::Recreation) {
            return;
        }
        let time = millis(self.world.rng.u64(2000..3500));
        self.world.tell(format_args!("a transaction's offsets stall for {time:?}"));
        self.world.cluster.inject(Fault::on(Api::TxnOffsetCommit).times(1).stall(time));
        self.world.cluster.inject(Fault::on(Api::EndTxn).times(3).delay(millis(500)));
    }

    fn expel_a_member(&mut self) {
        if let Some(member) = self.world.rng.choice(self.world.cluster.members(GROUP)) {
            self.world.tell(format_args!("expel {}", member.client_id()));
            self.world.cluster.expel_member(GROUP, member.id());
        }
    }

    fn create_output(&mut self) {
        self.output_partitions = self.world.rng.i32(1..4);
        self.world.cluster.create_topic(OUTPUT, self.output_partitions);
    }

    fn of_seat(&self, seat: usize) -> impl Iterator<Item = &Running> {
        self.running.iter().filter(move |instance| instance.seat == seat)
    }

    /// If the seat is taken, this is a takeover.
    fn start(&mut self, seat: usize) {
        self.started += 1;
        let name = format!("instance-{}", self.started);
        self.world.tell(format_args!("{name} comes for seat {seat}"));
        let signals = Arc::new(Signals { is_calm: self.is_calm.into(), ..Signals::default() });
        let instance = Instance {
            client: self.world.client_builder(&name),
            name,
            seat: self.seats[seat].clone(),
            signals: signals.clone(),
            protocol: self.protocol,
            is_bounded: self.is_bounded,
            rng: self.world.rng.fork(),
            story: self.world.story,
        };
        let (cluster_id, task) = (self.world.cluster.id(), tokio::spawn(instance.run()));
        self.running.push(Running { seat, cluster_id, signals, task });
    }

    /// Judges the instances that have ended, and fills their seats.
    async fn supervise(&mut self) {
        let ended = Vec::from_iter(self.running.extract_if(.., |it| it.task.is_finished()));
        for Running { cluster_id, task, .. } in ended {
            match task.await {
                Ok(Ending::GaveUp(error, has_rival)) => {
                    // Only KIP-890 lets a producer come back after a timeout.
                    let is_fenced = error.kind() == ErrorKind::Fenced;
                    let may_be_fenced = has_rival || !self.world.has_kip_890;
                    let is_outdated = cluster_id != self.world.cluster.id();
                    assert!(is_outdated || (is_fenced && may_be_fenced), "gave up: {error:?}");
                }
                Ok(Ending::Closed) => {}
                Err(crash) => assert!(crash.is_cancelled(), "{crash}"),
            }
        }
        for seat in 0..self.seats.len() {
            if self.of_seat(seat).next().is_none() {
                self.start(seat);
            }
        }
    }

    async fn finish(mut self) {
        self.world.calm_down();
        self.world.end_transactions();
        self.world.end_changes(|_| 0);
        self.is_calm = true;
        self.running.iter().for_each(|instance| instance.signals.is_calm.store(true, Relaxed));
        self.catch_up().await;
        self.take_over_from_a_busy_instance().await;
        self.catch_up().await;
        for instance in &self.running {
            instance.signals.must_close.store(true, Relaxed);
        }
        for instance in std::mem::take(&mut self.running) {
            instance.task.await.unwrap();
        }
        // Any transaction that is still open times out.
        sleep(millis(20_000)).await;
        assert_eq!(self.first_missing(), None, "an input has no output");
        self.run_a_bounded_instance().await;
        assert_eq!(self.first_missing(), None, "a bounded read has ended too soon");
        self.world.assert_no_repeats(&self.outputs());
    }

    /// Waits until every input has had an output for longer than a transaction can stay open.
    async fn catch_up(&mut self) {
        let (began, mut complete_since) = (Instant::now(), Instant::now());
        while complete_since.elapsed() < millis(12_000) {
            if let Some(missing) = self.first_missing() {
                assert!(began.elapsed() < millis(200_000), "input {missing} has no output");
                complete_since = Instant::now();
            }
            sleep(millis(2000)).await;
            self.supervise().await;
        }
    }

    async fn take_over_from_a_busy_instance(&mut self) {
        for round in 0..50 {
            if round == 5 {
                self.start(0);
            }
            let partitions = self.world.partitions();
            partitions.iter().take(2).for_each(|partition| self.world.write_plainly(partition));
            sleep(millis(25)).await;
        }
        let successor = self.running.last().unwrap();
        assert!(successor.signals.has_started.load(Relaxed), "the takeover is slow");
        assert!(!successor.task.is_finished(), "the successor has lost");
    }

    /// It is expelled once, at some time after its first output.
    async fn run_a_bounded_instance(&mut self) {
        self.world.partitions().iter().for_each(|partition| self.world.write_plainly(partition));
        let length_before = self.output_length();
        self.is_bounded = true;
        self.start(0);
        let task = self.running.pop().unwrap().task;
        while self.output_length() == length_before && !task.is_finished() {
            sleep(millis(20)).await;
        }
        sleep(millis(self.world.pick(&[0, 20, 100]))).await;
        self.expel_a_member();
        assert!(matches!(task.await.unwrap(), Ending::Closed));
    }

    fn output_length(&self) -> i64 {
        (0..self.output_partitions).map(|p| self.world.cluster.end_offset(OUTPUT, p)).sum()
    }

    fn outputs(&self) -> BTreeMap<Id, usize> {
        let outputs = self.world.outputs();
        assert!(outputs.keys().all(|id| *id >= self.first_input), "an input is of another cluster");
        outputs
    }

    fn first_missing(&self) -> Option<Id> {
        self.world.first_without_output(&self.outputs(), &self.excused)
    }
}
