//! Offsets of a topic that has been deleted and created again under its name.

/// Makes two tests of `async fn name(world: World, client: ClientBuilder)`.
macro_rules! with_and_without_ids_in_commits {
    ($($name:ident),+ $(,)?) => {
        with_and_without_ids_in_commits!(by_id, by_id: $($name),+);
        with_and_without_ids_in_commits!(by_name, by_name: $($name),+);
    };
    ($module:ident, $client:ident: $($name:ident),+) => {
        mod $module {
            $(
                #[test]
                fn $name() {
                    test_support::embedded::simulate(async || {
                        let world = $crate::recreated::old_world();
                        let client = $crate::recreated::$client(&world);
                        super::$name(world, client).await;
                    });
                }
            )+
        }
    };
}

mod checkpoints;
mod commits;
mod lookups;
mod members;

use gracchus::{ClientBuilder, ConsumerBuilder, Error};
use kafka_protocol::messages::ApiVersionsResponse;
use test_support::embedded::go_between::{GoBetween, edit, relayed};
use test_support::embedded::*;

/// The old topic's length. No batch of the new one ends there, so no right commit is of this.
const OLD: i64 = 30;
/// Longer than the old topic, so that offsets alone reveal nothing.
const NEW: i64 = 80;
const LAST_VERSION_BY_NAME: i16 = 9;

/// A broker whose topics have ids, but whose OffsetCommit and OffsetFetch do not carry them.
#[derive(Clone)]
struct OffsetsByName;

impl GoBetween for OffsetsByName {
    fn alter(&self, api_key: i16, version: i16, answer: &mut Vec<u8>) {
        if api_key != Api::ApiVersions as i16 {
            return;
        }
        edit(answer, version, |served: &mut ApiVersionsResponse| {
            for api in &mut served.api_keys {
                if [Api::OffsetCommit as i16, Api::OffsetFetch as i16].contains(&api.api_key) {
                    api.max_version = LAST_VERSION_BY_NAME;
                }
            }
        });
    }
}

fn old_world() -> World {
    World::new(2, 1, OLD)
}

type Connecting = fn(&World) -> ClientBuilder;

fn by_id(world: &World) -> ClientBuilder {
    world.client()
}

fn by_name(world: &World) -> ClientBuilder {
    relayed(world, OffsetsByName)
}

/// Only rebalances and `close` commit by themselves.
async fn in_group(client: ClientBuilder) -> ConsumerBuilder {
    let consumer = client.connect().await.unwrap().consumer().group(GROUP);
    consumer.reset(OffsetResetStrategy::Earliest).auto_commit_interval(seconds(3600))
}

/// Finishes the old topic and pauses, so that no fetch tells the consumer what happens next.
async fn finish_and_pause(world: &World, reader: &mut Reader) {
    reader.read_to(0, OLD).await;
    reader.pause(world.partitions()).unwrap();
    reader.run_for(seconds(2)).await;
}

async fn paused_reader(world: &World, consumer: ConsumerBuilder) -> Reader {
    let mut reader = Reader::new(consumer.assign(world.partitions()).unwrap());
    finish_and_pause(world, &mut reader).await;
    reader
}

/// A commit of 0 is right too, since it is where the new topic starts.
#[track_caller]
fn assert_nothing_is_passed(world: &World) {
    let stored = world.commits(0);
    assert!(stored.iter().all(|offset| *offset == 0), "the new topic got commits of {stored:?}");
}

/// A broker that refuses the old id does not say whether the name has a new topic.
#[track_caller]
fn assert_refused_as_outdated(error: &Error) {
    let [failure] = error.failures() else { panic!("{error}") };
    let kinds = [ErrorKind::TopicRecreated, ErrorKind::UnknownPartition];
    assert!(kinds.contains(&failure.kind()), "{failure:?}");
    assert_eq!(failure.topic_partition(), Some(&(TOPIC, 0).into()));
}

async fn assert_resets_to_the_beginning(reader: &mut Reader) {
    assert_eq!(reader.next_reset().await, (ResetCause::TopicRecreated, OLD, 0));
}
