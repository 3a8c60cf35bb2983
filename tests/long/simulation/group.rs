//! Several members of one group, which join, leave, crash, stall and are fenced.

use std::collections::{BTreeMap, VecDeque};

use gracchus::{Batch, Consumer, Event, OwnedRecord, Record, TopicPartition};
use tokio::time::{Instant, sleep, timeout};

use crate::changes::Change;
use crate::history::id_of;
use crate::ledger::Ledger;
use crate::protocol::Protocol;
use crate::world::{BROKERS, GROUP, SeededWorld, TOPICS, millis};

const STEPS: usize = 200;
const MAX_MEMBERS: usize = 4;
const RACKS: [&str; 5] = ["", "rack-1", "rack-2", "rack-3", "rack-4"];
/// The longest session, which is KIP-848's, and a little.
const ZOMBIE_LIMIT_MILLIS: u64 = 46_000;

struct Member {
    name: String,
    consumer: Consumer,
    /// What the events have told the application that it owns, and the next offset due in each.
    owned: BTreeMap<TopicPartition, Option<i64>>,
    /// Handed out, and not yet followed by a poll or commit.
    in_hand: Option<Batch>,
    /// If the application stores its offsets, the records that it has yet to finish, oldest first.
    backlog: VecDeque<OwnedRecord>,
    zombie_since: Option<Instant>,
}

struct Run<'a> {
    world: &'a mut SeededWorld,
    protocol: Protocol,
    auto_commit: bool,
    /// Whether records are finished some polls later, and their offsets stored then.
    stores: bool,
    /// Without faults, crashes or stalls, no record of a log that stays as it was may come twice.
    clean: bool,
    members: Vec<Member>,
    joined: usize,
    ledger: Ledger,
}

pub async fn scenario(world: &mut SeededWorld) {
    let protocol = Protocol::choose(world);
    let (auto_commit, clean) = (world.rng.u8(..4) > 0, world.rng.u8(..3) == 0);
    let stores = world.rng.u8(..3) == 0;
    world.tell(format_args!(
        "{protocol:?}, auto-commit: {auto_commit}, stores: {stores}, clean: {clean}"
    ));
    if clean {
        world.changes.kinds.retain(|kind| *kind != Change::Restart);
    }
    let ledger = Ledger::default();
    let mut run =
        Run { world, protocol, auto_commit, stores, clean, members: Vec::new(), joined: 0, ledger };
    for _ in 0..STEPS {
        run.step().await;
        run.check();
        if run.world.change(run.ledger.last_handed_out()).await {
            run.check();
        }
    }
    run.finish().await;
}

impl Run<'_> {
    async fn step(&mut self) {
        if self.members.is_empty() {
            return self.join().await;
        }
        let who = self.world.rng.usize(..self.members.len());
        match self.world.rng.u8(..100) {
            0..46 => self.poll(who).await,
            46..48 => self.enforce_rebalance(who),
            48..50 => self.move_replicas(),
            50..60 => sleep(millis(self.world.pick(&[1, 100, 600, 2000]))).await,
            60..72 => self.world.write(),
            72..77 if self.members.len() < MAX_MEMBERS => self.join().await,
            77..80 => self.close(who).await,
            80..82 => self.resubscribe(who),
            82..85 => drop(self.commit(who)),
            85..87 => self.commit_unowned(who),
            _ if self.clean => self.world.write(),
            87..95 => self.world.disturb(self.protocol.errors()),
            95 => self.world.clean(),
            96 => {
                let crashed = self.members.remove(who);
                self.world.tell(format_args!("{} crashes", crashed.name));
            }
            97 => self.world.expel_a_member(),
            98 => sleep(millis(25_000)).await,
            _ => {}
        }
    }

    async fn join(&mut self) {
        self.joined += 1;
        let name = format!("member-{}", self.joined);
        let builder = self.world.consumer(&name).await.auto_commit(self.auto_commit);
        let builder = builder.auto_store(!self.stores);
        let builder =
            builder.max_poll_interval(millis(if self.clean { 3_600_000 } else { 20_000 }));
        let rack = self.world.pick(&RACKS);
        let builder = self.protocol.configure(builder).rack(rack);
        self.world.tell(format_args!("{name} joins in the rack {rack:?}"));
        let consumer = builder.subscribe(TOPICS.map(|(topic, _)| topic)).unwrap();
        self.members.push(Member {
            name,
            consumer,
            owned: BTreeMap::new(),
            in_hand: None,
            backlog: VecDeque::new(),
            zombie_since: None,
        });
    }

    fn resubscribe(&mut self, who: usize) {
        let topics = self.world.pick(&[&["a"][..], &["b"], &["a", "b"]]);
        self.world.tell(format_args!("{} subscribes to {topics:?}", self.members[who].name));
        self.members[who].consumer.subscribe(topics).unwrap();
    }

    fn enforce_rebalance(&mut self, who: usize) {
        self.world.tell(format_args!("{} enforces a rebalance", self.members[who].name));
        self.members[who].consumer.enforce_rebalance("the seed says so").unwrap();
    }

    /// Changes which racks hold a topic's partitions.
    fn move_replicas(&mut self) {
        let (partition, replicas) = (self.world.any_partition(), self.world.rng.usize(1..=2));
        let (broker, rack) = (self.world.rng.i32(1..=BROKERS), self.world.pick(&RACKS[1..]));
        let topic = partition.topic();
        self.world
            .tell(format_args!("{topic} gets {replicas} replicas, and broker {broker} {rack}"));
        self.world.cluster.set_replication(topic, replicas);
        self.world.cluster.set_rack(broker, rack);
    }

    fn finish_in_hand(&mut self, who: usize) {
        let Some(batch) = self.members[who].in_hand.take() else { return };
        if self.stores {
            return self.members[who].backlog.extend(batch.iter().map(|record| record.to_copy()));
        }
        batch.iter().for_each(|record| self.finish_record(record));
    }

    fn finish_record(&mut self, record: Record<'_>) {
        let may_repeat = !self.clean || self.world.is_rewritten(record.topic_partition());
        assert!(self.ledger.finish(record) || may_repeat, "{record:?} came twice");
    }

    /// Finishes and stores the oldest records of the backlog, or with `all` every one. They may be
    /// of a partition that has since been lost, truncated or created again.
    fn work_off(&mut self, who: usize, all: bool) {
        self.finish_in_hand(who);
        let length = self.members[who].backlog.len();
        let count = if all || length == 0 { length } else { self.world.rng.usize(..=length) };
        for record in Vec::from_iter(self.members[who].backlog.drain(..count)) {
            self.finish_record(record.as_record());
            let member = &self.members[who];
            let is_stored = member.consumer.store(record.as_record()).unwrap();
            self.world.tell(format_args!("{} stores {record:?}: {is_stored}", member.name));
        }
    }

    /// With nothing wrong, a commit fails only for a topic that has been deleted.
    fn check_commit(&self, committed: gracchus::Result<()>) {
        if let Err(error) = committed {
            assert!(!self.clean || self.world.is_refused_for_deletion(&error), "{error:?}");
        }
    }

    fn commit(&mut self, who: usize) -> gracchus::Commit {
        self.world.tell(format_args!("{} commits", self.members[who].name));
        if self.stores && self.world.rng.bool() {
            return self.members[who].consumer.commit_stored();
        }
        self.work_off(who, true);
        self.members[who].consumer.commit()
    }

    /// If this were stored, the group would move backwards.
    fn commit_unowned(&mut self, who: usize) {
        let (partition, consumer) = (self.world.any_partition(), &self.members[who].consumer);
        if !consumer.assignment().contains(&partition) {
            drop(consumer.commit_offsets([(partition, 0)]));
        }
    }

    async fn poll(&mut self, who: usize) {
        self.finish_in_hand(who);
        if self.stores && self.world.rng.u8(..3) == 0 {
            self.work_off(who, false);
        }
        let patience = millis(self.world.pick(&[0, 1, 50, 400]));
        let member = &mut self.members[who];
        let Ok(outcome) = timeout(patience, member.consumer.poll()).await else { return };
        self.world.tell(format_args!("{} polls {outcome:?}", member.name));
        match outcome {
            Ok(Event::Records(batch)) => self.receive(who, batch),
            Ok(Event::Assigned(partitions)) => {
                for partition in partitions {
                    assert!(member.owned.insert(partition, None).is_none(), "assigned twice");
                }
            }
            Ok(Event::Revoking(partitions)) => {
                for partition in partitions {
                    assert!(member.owned.remove(&partition).is_some(), "{partition} was not ours");
                }
                self.work_off(who, self.clean);
                if !self.auto_commit {
                    let committed = self.commit(who).await;
                    self.check_commit(committed);
                }
            }
            Ok(Event::Lost(partitions)) => {
                let is_explained =
                    !self.clean || partitions.iter().all(|p| self.world.was_deleted(p.topic()));
                assert!(is_explained, "{partitions:?} were lost with nothing wrong");
                member.owned.retain(|partition, _| !partitions.contains(partition));
            }
            Ok(Event::Reset(reset)) => self.world.check_reset(&reset),
            Ok(_) => {}
            Err(error) => {
                self.world.check_error(&error);
                self.ledger.skip(self.world, &member.consumer.handle(), &error);
            }
        }
    }

    fn receive(&mut self, who: usize, batch: Batch) {
        let partition = batch.topic_partition();
        // Otherwise another member may come to own the partition, and be free to commit it.
        let is_sole_owner = self.clean && !self.protocol.may_share(self.world, partition);
        let member = &mut self.members[who];
        let next =
            member.owned.get_mut(partition).expect("a record of a partition that is not ours");
        for record in &batch {
            self.ledger.hand_out(self.world, record);
            if is_sole_owner {
                self.ledger.hold(id_of(record));
            }
            let offset = record.offset();
            let previous = next.replace(offset + 1);
            if self.world.is_rewritten(partition) {
                continue;
            }
            let history = &self.world.histories[partition];
            let follows = |from: i64| {
                from <= offset && history.due(from..offset).all(|it| self.ledger.is_skipped(it.id))
            };
            match previous {
                Some(next) => assert!(follows(next), "{record:?} does not follow {next}"),
                None => {
                    let commits = self.world.commits(partition);
                    let is_resumed = follows(0) || commits.iter().copied().any(follows);
                    assert!(is_resumed, "{record:?} follows none of the commits {commits:?}");
                }
            }
        }
        member.in_hand = Some(batch);
    }

    async fn close(&mut self, who: usize) {
        self.work_off(who, self.clean);
        let member = self.members.remove(who);
        self.world.tell(format_args!("{} closes", member.name));
        if !self.auto_commit {
            let commit = if self.stores { Consumer::commit_stored } else { Consumer::commit };
            let committed = commit(&member.consumer).await;
            self.check_commit(committed);
        }
        let began = Instant::now();
        // It also reports the refusal of `commit_unowned`, so only its time is checked.
        let _ = member.consumer.close().await;
        assert!(began.elapsed() <= millis(5001), "close took {:?}", began.elapsed());
    }

    fn check(&mut self) {
        self.check_owners();
        self.ledger.check_commits(self.world);
        for partition in self.world.histories.keys().filter(|p| !self.world.is_rewritten(p)) {
            let commits = self.world.commits(partition);
            assert!(commits.is_sorted(), "{partition}: a commit moved backwards in {commits:?}");
        }
    }

    /// Only a member that the group has dropped may overlap another, and it must find out in time.
    fn check_owners(&mut self) {
        let in_group = self.world.cluster.members(GROUP);
        let mut owners = BTreeMap::new();
        for member in &mut self.members {
            let (me, partitions) = (member.consumer.group_member(), member.consumer.assignment());
            let known = me.is_some_and(|me| in_group.iter().any(|m| m.id() == me.id()));
            if known || partitions.is_empty() {
                member.zombie_since = None;
                for partition in partitions {
                    if self.protocol.may_share(self.world, &partition) {
                        continue;
                    }
                    let other = owners.insert(partition.clone(), &member.name);
                    assert_eq!(other, None, "{} owns {partition} too", member.name);
                }
            } else {
                let since = *member.zombie_since.get_or_insert_with(Instant::now);
                assert!(since.elapsed() < millis(ZOMBIE_LIMIT_MILLIS), "{} reads on", member.name);
            }
        }
    }

    /// Once the faults stop, the group reads and commits everything.
    async fn finish(mut self) {
        self.world.calm_down();
        self.world.end_transactions();
        self.world.end_changes(|_| 0);
        self.join().await;
        let deadline = Instant::now() + millis(900_000);
        while !self.is_done() {
            assert!(
                Instant::now() < deadline,
                "no progress, with {:?} owed\n{:#?}",
                self.ledger.owed(self.world),
                Vec::from_iter(self.members.iter().map(|it| (&it.name, it.consumer.state())))
            );
            for who in 0..self.members.len() {
                self.poll(who).await;
                while self.members[who].in_hand.is_some() {
                    self.poll(who).await;
                }
                // A stored offset does not pass the marker at the end of a log.
                if !self.auto_commit || self.stores {
                    drop(self.commit(who));
                }
            }
            self.check();
        }
        while !self.members.is_empty() {
            self.close(0).await;
        }
        self.check();
    }

    fn is_done(&self) -> bool {
        let is_at_end = |p| self.world.commits(p).last() == Some(&self.world.end(p));
        self.world.histories.keys().all(is_at_end) && self.ledger.owed(self.world).is_empty()
    }
}
