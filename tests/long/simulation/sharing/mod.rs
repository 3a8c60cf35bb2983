//! A share group whose members settle records in any order, and come and go in every way.

mod fates;
mod faults;
mod handlers;
mod member;
mod work;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Instant, timeout_at};

use self::fates::Fates;
use self::member::{Ending, Member};
use self::work::{MemberId, Report, Worker};
use crate::changes::Change;
use crate::world::{GROUP, SeededWorld, millis};

const STEPS: usize = 40;
const MAX_MEMBERS: usize = 3;
/// By then no request is still held up by a fault that has ended, and no stray lock is left.
const SETTLING_TIME: Duration = Duration::from_secs(12);
const RECOVERY_LIMIT: Duration = Duration::from_secs(120);

/// What all the members of one seed have in common.
#[derive(Debug, Clone, Copy)]
struct Plan {
    lock_duration: Duration,
    /// Nothing fails, every lock is renewed, and members stop by `stop_acquiring`. So every
    /// acknowledgement must be confirmed, and every delivery must reach the application.
    clean: bool,
}

struct Run<'a> {
    world: &'a mut SeededWorld,
    plan: Plan,
    members: BTreeMap<MemberId, Member>,
    joined: MemberId,
    reports: UnboundedReceiver<(MemberId, Report)>,
    reporter: UnboundedSender<(MemberId, Report)>,
    is_calm: Arc<AtomicBool>,
    fates: Fates,
}

pub async fn scenario(world: &mut SeededWorld) {
    let lock_duration = millis(world.pick(&[1000, 3000]));
    let plan = Plan { lock_duration, clean: world.rng.u8(..4) == 0 };
    world.tell(format_args!("{plan:?}"));
    if plan.clean {
        world.changes.kinds.retain(|kind| matches!(kind, Change::Growth | Change::Retention));
    }
    configure_group(world, plan);
    let ((reporter, reports), fates) = (unbounded_channel(), Fates::new(plan));
    let (members, joined, is_calm) = Default::default();
    let mut run = Run { world, plan, members, joined, reports, reporter, is_calm, fates };
    for _ in 0..STEPS {
        run.step().await;
        // A change may remove the evidence, and so may the next step.
        run.audit().await;
        if run.world.change(run.fates.last_handed_out()).await {
            run.audit().await;
        }
    }
    run.finish().await;
}

fn configure_group(world: &mut SeededWorld, plan: Plan) {
    let isolation = if world.read_committed { "read_committed" } else { "read_uncommitted" };
    let may_renew = plan.clean || world.rng.u8(..8) > 0;
    let configs = [
        ("share.auto.offset.reset", "earliest"),
        ("share.isolation.level", isolation),
        ("share.record.lock.duration.ms", &plan.lock_duration.as_millis().to_string()),
        ("share.delivery.count.limit", world.pick(&["2", "5", "10"])),
        ("share.partition.max.record.locks", world.pick(&["20", "2000"])),
        ("share.renew.acknowledge.enable", &may_renew.to_string()),
        ("share.session.timeout.ms", "6000"),
    ];
    world.tell(format_args!("{configs:?}"));
    configs.iter().for_each(|(key, value)| world.cluster.set_group_config(GROUP, key, value));
}

impl Run<'_> {
    async fn step(&mut self) {
        let Some(who) = self.world.rng.choice(self.members.keys().copied()) else {
            return self.join().await;
        };
        match self.world.rng.u8(..100) {
            0..12 if self.members.len() < MAX_MEMBERS => self.join().await,
            12..22 => self.stop(who),
            22..26 => self.world.clean(),
            26..50 if !self.plan.clean => self.world.disturb(faults::ERRORS),
            50..90 if !self.plan.clean => self.world.disturb_sharing(),
            _ => {}
        }
        // A fault does harm only while records are on their way.
        self.world.write();
        let duration = millis(self.world.pick(&[0, 3, 30, 30, 200, 200, 1200]));
        self.watch_for(duration).await;
    }

    async fn join(&mut self) {
        self.joined += 1;
        let (reporter, is_calm) = (self.reporter.clone(), self.is_calm.clone());
        let worker = Worker { member: self.joined, plan: self.plan, reporter, is_calm };
        self.members.insert(self.joined, Member::start(self.world, worker).await);
    }

    fn stop(&mut self, who: MemberId) {
        let ending = match self.plan.clean {
            true => Ending::Drain,
            false => self.world.pick(&[Ending::Drain, Ending::Close, Ending::Close, Ending::Drop]),
        };
        self.world.tell(format_args!("member {who} is told to end: {ending:?}"));
        self.members.get_mut(&who).unwrap().stop(ending);
    }

    /// Each report is judged at once, before the brokers can make a false one come true.
    async fn watch_for(&mut self, duration: Duration) {
        let end = Instant::now() + duration;
        while let Ok(Some((member, report))) = timeout_at(end, self.reports.recv()).await {
            self.fates.note(self.world, member, report);
        }
    }

    async fn watch_until(&mut self, what: &str, is_reached: impl Fn(&Self) -> bool) {
        let began = Instant::now();
        while !is_reached(self) {
            let open = || self.fates.first_unfinished(self.world);
            assert!(began.elapsed() < RECOVERY_LIMIT, "{what}; unfinished: {:?}", open());
            self.watch_for(millis(300)).await;
            self.audit().await;
        }
    }

    async fn audit(&mut self) {
        for id in Vec::from_iter(self.members.keys().copied()) {
            if self.members.get_mut(&id).unwrap().has_ended().await {
                self.members.remove(&id);
            }
        }
        while let Ok((member, report)) = self.reports.try_recv() {
            self.fates.note(self.world, member, report);
        }
        self.fates.audit(self.world);
    }

    async fn finish(&mut self) {
        self.world.calm_down();
        self.world.end_transactions();
        self.world.bring_back_topic();
        self.is_calm.store(true, Relaxed);
        let settled = Instant::now() + if self.plan.clean { Duration::ZERO } else { SETTLING_TIME };

        // One that has lived through the faults must do the rest, so that no other hides its stall.
        let mut staying = self.members.iter().filter(|(_, it)| !it.is_stopping()).map(|it| *it.0);
        let survivor = staying.next();
        Vec::from_iter(staying).into_iter().for_each(|other| self.stop(other));
        if survivor.is_none() {
            self.join().await;
        }
        let is_done = |run: &Self| run.fates.first_unfinished(run.world).is_none();
        self.watch_until("a member does not end", |run| run.members.len() == 1).await;
        self.watch_until("the group stalls", is_done).await;

        // A consumer that used up deliveries without handing anything out would have come this far.
        self.watch_for(settled.saturating_duration_since(Instant::now())).await;
        let first_new = self.world.written;
        self.world.partitions().iter().for_each(|partition| self.world.write_plainly(partition));
        self.watch_until("the last member stalls", is_done).await;
        self.fates.expect_accepted(self.world, first_new..self.world.written);

        self.stop(*self.members.keys().next().unwrap());
        self.watch_until("the last member does not end", |run| run.members.is_empty()).await;
        self.fates.expect_no_delivery_in_vain(self.world);
    }
}
