//! The share consumer on the embedded broker, under faults and on a paused clock.

mod acknowledging;
mod acquiring;
mod damage;
mod living;

use std::ops::Deref;

use gracchus::health::ProblemKind;
use gracchus::share::{ShareConsumer, ShareConsumerBuilder, ShareRecord, Verdict};
use gracchus_mock::ShareState::{self, *};
use test_support::embedded::*;

/// A world whose share group starts at the earliest record.
struct Queue(World);

impl Queue {
    fn new(brokers: usize, partitions: i32, backlog: i64) -> Self {
        let world = World::new(brokers, partitions, backlog);
        world.set_group_config(GROUP, "share.auto.offset.reset", "earliest");
        Self(world)
    }

    async fn member(&self) -> ShareConsumer {
        self.member_with(|builder| builder).await
    }

    async fn member_with(
        &self,
        settings: impl FnOnce(ShareConsumerBuilder) -> ShareConsumerBuilder,
    ) -> ShareConsumer {
        let client = self.client().connect().await.unwrap();
        settings(client.share_consumer(GROUP)).subscribe([TOPIC]).unwrap()
    }

    /// The state and the delivery count of each offset of partition 0.
    fn fates(&self) -> Vec<(ShareState, u32)> {
        let records = self.share_records(GROUP, TOPIC, 0);
        records.iter().map(|record| (record.state, record.delivery_count)).collect()
    }

    fn count(&self, state: ShareState) -> usize {
        let records = self.partitions().flat_map(|(_, it)| self.share_records(GROUP, TOPIC, it));
        records.filter(|record| record.state == state).count()
    }
}

impl Deref for Queue {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

async fn next(jobs: &mut ShareConsumer) -> ShareRecord {
    jobs.recv().await.unwrap().unwrap()
}

fn problems(jobs: &ShareConsumer) -> Vec<ProblemKind> {
    jobs.health().problems().iter().map(|problem| problem.kind()).collect()
}
