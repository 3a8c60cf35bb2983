//! Members of one group that run handlers, and are steered, stopped, crashed and expelled.

mod handler;
mod lanes;
mod member;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use gracchus::TopicPartition;
use gracchus::process::Order;
use gracchus_mock::Api;
use gracchus_mock::codes::*;
use test_support::missing::Schemas;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, timeout_at};

use self::handler::{Handler, MemberId, Report};
use self::lanes::Lanes;
use self::member::{Member, STUCK_AFTER};
use crate::changes::Change;
use crate::history::{Fate, id_of};
use crate::ledger::Ledger;
use crate::protocol::Protocol;
use crate::world::{SeededWorld, millis};

const STEPS: usize = 70;
const MAX_MEMBERS: usize = 3;
const DEAD_LETTERS: &str = "dead";
const CHECK_EVERY: Duration = Duration::from_millis(200);

/// What all the members of one seed have in common.
#[derive(Debug, Clone, Copy)]
struct Plan {
    protocol: Protocol,
    order: Order,
    retries: u32,
    has_timeout: bool,
    has_dead_letters: bool,
    has_hangs: bool,
    /// Without faults, crashes or seeks, no finished record may begin again.
    clean: bool,
}

struct Run<'a> {
    world: &'a mut SeededWorld,
    plan: Plan,
    members: BTreeMap<MemberId, Member>,
    /// The concurrency of each member that has ever joined.
    limits: Vec<usize>,
    reports: UnboundedReceiver<(MemberId, Report)>,
    reporter: UnboundedSender<(MemberId, Report)>,
    is_calm: Arc<AtomicBool>,
    ledger: Ledger,
    lanes: Lanes,
}

pub async fn scenario(world: &mut SeededWorld) {
    let plan = Plan {
        protocol: Protocol::choose(world),
        order: world.pick(&[Order::ByKey, Order::ByKey, Order::ByPartition, Order::Any]),
        retries: world.pick(&[0, 1, 3]),
        has_timeout: world.rng.bool(),
        has_dead_letters: world.rng.u8(..3) > 0,
        has_hangs: world.rng.u8(..3) > 0,
        clean: world.rng.u8(..3) == 0,
    };
    world.tell(format_args!("{plan:?}"));
    if plan.clean {
        world.changes.kinds.retain(|kind| *kind != Change::Restart);
    }
    world.cluster.create_topic(DEAD_LETTERS, 1);
    let ((reporter, reports), lanes) = (unbounded_channel(), Lanes::new(plan));
    let (members, limits, is_calm, ledger) = Default::default();
    let mut run = Run { world, plan, members, limits, reports, reporter, is_calm, ledger, lanes };
    for _ in 0..STEPS {
        run.step().await;
        run.check().await;
        if run.world.change(run.ledger.last_handed_out()).await {
            run.check().await;
        }
    }
    run.finish().await;
}

impl Run<'_> {
    async fn step(&mut self) {
        let Some(who) = self.world.rng.choice(self.members.keys().copied()) else {
            return self.join().await;
        };
        let (partition, handle) = (self.world.any_partition(), self.members[&who].handle.clone());
        // The handle refuses a partition that the member does not own.
        match self.world.rng.u8(..100) {
            0..32 => {
                let duration = millis(self.world.pick(&[1, 30, 200, 600, 1500]));
                self.watch_for(duration).await;
            }
            32..35 => {
                let outcome = handle.enforce_rebalance("the seed says so");
                self.world.tell(format_args!("member {who} enforces a rebalance: {outcome:?}"));
            }
            35..45 if self.members.len() < MAX_MEMBERS => self.join().await,
            45..52 => self.members.get_mut(&who).unwrap().stop(self.world),
            52..55 => {
                self.world.tell(format_args!("member {who} commits"));
                // A member that is leaving refuses it, and would fail if nobody heard of that.
                tokio::spawn(handle.commit());
            }
            55..57 => {
                let outcome = handle.pause([&partition]);
                self.world.tell(format_args!("member {who} pauses {partition}: {outcome:?}"));
            }
            57..60 => drop(handle.resume(handle.paused())),
            94.. if self.world.changes.kinds.contains(&Change::Truncation) => {
                self.truncate_around_a_handover(who).await;
            }
            _ if self.plan.clean => self.world.write(),
            60..74 => self.disturb(),
            74..78 => self.members.remove(&who).unwrap().crash(self.world),
            78..81 => self.world.expel_a_member(),
            81..85 => self.seek(who, partition),
            85 => self.world.clean(),
            _ => self.world.write(),
        }
    }

    async fn join(&mut self) {
        let (id, concurrency) = (self.limits.len(), self.world.pick(&[1, 4, 4, 32]));
        self.limits.push(concurrency);
        let handler = Handler {
            member: id,
            plan: self.plan,
            reports: self.reporter.clone(),
            is_calm: self.is_calm.clone(),
            rng: self.world.rng.fork().into(),
            schemas: Schemas::new(self.world.rng.fork(), 20, self.world.pick(&[0, 2000, 40_000])),
            last_tries: Default::default(),
        };
        self.members.insert(id, Member::start(self.world, handler, concurrency).await);
    }

    fn seek(&mut self, who: MemberId, partition: TopicPartition) {
        let offset = self.world.rng.i64(0..=self.world.end(&partition));
        let offset = Some(offset).filter(|_| self.world.changes.has_chosen_offsets);
        let handle = &self.members[&who].handle;
        let outcome = match offset {
            Some(offset) => handle.seek(&partition, offset),
            None => handle.seek_to_beginning([&partition]),
        };
        self.world.tell(format_args!("member {who} seeks {partition} to {offset:?}: {outcome:?}"));
        if let Some(offset) = offset.filter(|_| outcome.is_ok()) {
            self.ledger.choose(&partition, offset);
        }
    }

    /// Chance alone seldom cuts off a record whose handler is running when its member stops, or one
    /// that is listed for an owner who has yet to read it.
    async fn truncate_around_a_handover(&mut self, who: MemberId) {
        let running = self.ledger.last_handed_out();
        let running = running.filter(|(partition, _)| self.world.histories.contains_key(partition));
        if let Some((partition, offset)) = running {
            self.world.truncate(&partition, offset);
            self.watch_for(millis(300)).await;
        }
        self.members.get_mut(&who).into_iter().for_each(|member| member.stop(self.world));
        while self.members.contains_key(&who) {
            self.watch_for(millis(50)).await;
        }
        for partition in self.world.partitions() {
            let listed = Vec::from_iter(self.world.listed(&partition).iter().map(|it| it.offset));
            if let Some(offset) = self.world.rng.choice(listed) {
                self.world.truncate(&partition, offset);
            }
        }
    }

    fn disturb(&mut self) {
        let of_dead_letters =
            [NOT_LEADER_OR_FOLLOWER, NOT_ENOUGH_REPLICAS, TOPIC_AUTHORIZATION_FAILED]
                .map(|code| (Api::Produce, code));
        self.world.disturb(&[self.plan.protocol.errors(), &of_dead_letters].concat());
    }

    /// Lets time pass, and judges each report at the time at which it is made.
    async fn watch_for(&mut self, duration: Duration) {
        let end = Instant::now() + duration;
        while Instant::now() < end {
            let next_check = end.min(Instant::now() + CHECK_EVERY);
            while let Ok(report) = timeout_at(next_check, self.reports.recv()).await {
                self.judge(report.unwrap());
            }
            self.check().await;
        }
    }

    /// Takes all the reports that wait. A dead letter comes after a failure among them, and before
    /// the next try of its lane.
    fn judge(&mut self, first: (MemberId, Report)) {
        let mut reports = vec![first];
        reports.extend(std::iter::from_fn(|| self.reports.try_recv().ok()));
        for (_, report) in &reports {
            if let Report::Ended { record, is_handled: false } = report {
                self.lanes.note_failure(id_of(record.as_record()));
            }
        }
        self.lanes.read_dead_letters(self.world, &mut self.ledger);
        for (who, report) in reports {
            self.judge_one(who, report);
        }
    }

    fn judge_one(&mut self, who: MemberId, report: Report) {
        let Self { world, ledger, lanes, .. } = self;
        match report {
            Report::Began { record, attempt, is_new_ownership } => {
                let (record, partition) = (record.as_record(), record.topic_partition());
                let (offset, id) = (record.offset(), id_of(record));
                world.tell(format_args!(
                    "member {who} begins {partition} {offset}, value {id}, try {attempt}"
                ));
                assert_ne!(
                    world.origin(record).1.fate,
                    Fate::Hidden,
                    "{record:?} is not committed"
                );
                if is_new_ownership {
                    lanes.begin_ownership(who, partition);
                }
                lanes.begin((world, ledger), who, record, attempt);
                assert!(lanes.running(who) <= self.limits[who], "member {who} runs too many");
                ledger.note_handed_out(record);
            }
            Report::Ended { record, is_handled } => {
                let id = id_of(record.as_record());
                world.tell(format_args!("member {who} ends value {id}, handled: {is_handled}"));
                lanes.end(world, who, record.as_record(), is_handled);
                if is_handled {
                    ledger.finish_id(id);
                }
            }
            Report::Error(error) => {
                world.tell(format_args!("member {who} meets {error:?}"));
                world.check_error(&error);
                if let Some(member) = self.members.get(&who) {
                    ledger.skip(world, &member.handle, &error);
                }
            }
        }
    }

    async fn check(&mut self) {
        if let Ok(report) = self.reports.try_recv() {
            self.judge(report);
        }
        self.lanes.read_dead_letters(self.world, &mut self.ledger);
        for partition in self.ledger.check_commits(self.world) {
            self.lanes.check_list(self.world, &self.ledger, &partition);
        }
        for who in Vec::from_iter(self.members.keys().copied()) {
            let member = self.members.get_mut(&who).unwrap();
            if member.has_ended(self.world, self.plan).await {
                assert_eq!(self.lanes.running(who), 0, "handlers outlive the run of member {who}");
                self.members.remove(&who);
            } else {
                member.check_health(self.plan);
            }
        }
    }

    /// Once the faults stop, the group handles and commits everything.
    async fn finish(mut self) {
        self.world.calm_down();
        self.world.end_transactions();
        self.world.end_changes(|partition| self.ledger.chosen(partition));
        self.is_calm.store(true, Relaxed);
        // Of two owners, the one that is behind may commit last. The other mends that with the
        // commit of everything that it makes every ten minutes.
        let was_shared =
            self.world.histories.keys().any(|it| self.plan.protocol.may_share(self.world, it));
        let deadline = Instant::now() + millis(if was_shared { 900_000 } else { 300_000 });
        while !self.is_done() {
            assert!(
                Instant::now() < deadline,
                "no progress, with {:?} owed\n{:#?}",
                self.ledger.owed(self.world),
                Vec::from_iter(self.members.iter().map(|(who, it)| (who, it.handle.state())))
            );
            if self.members.is_empty() {
                self.join().await;
            }
            self.members.values().for_each(|it| drop(it.handle.resume(it.handle.paused())));
            self.watch_for(millis(500)).await;
        }
        if self.world.rng.u8(..8) == 0 {
            // A member with nothing to do is alive too.
            self.watch_for(STUCK_AFTER + millis(2000)).await;
        }
        self.members.values_mut().for_each(|member| member.stop(self.world));
        while !self.members.is_empty() {
            self.watch_for(CHECK_EVERY).await;
        }
        let left = (0..self.limits.len()).find(|who| self.lanes.running(*who) > 0);
        assert_eq!(left, None, "handlers outlive a member that has crashed");
    }

    fn is_done(&self) -> bool {
        let is_at_end = |p| self.world.commits(p).last() == Some(&self.world.end(p));
        self.world.histories.keys().all(is_at_end) && self.ledger.owed(self.world).is_empty()
    }
}
