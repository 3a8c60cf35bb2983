//! A client that is called from another runtime, which then sits idle.

use std::sync::mpsc;
use std::thread;

use gracchus::admin::OffsetSpec;
use gracchus::{Client, Consumer, Producer, ProducerRecord};
use test_support::embedded::*;
use tokio::runtime::Builder;
use tokio::sync::oneshot;

/// Far above what any call here takes, and below the request timeout.
const PATIENCE: std::time::Duration = seconds(20);

/// One of each role, on a client that the calling runtime connects.
struct Roles {
    client: Client,
    consumer: Consumer,
    producer: Producer,
}

/// Makes a call on a runtime that stays alive but never runs again, and then on the client's own.
///
/// The first call opens the connections that the second needs.
fn assert_works_from_both(second: fn(&mut Builder) -> &mut Builder, call: Call) {
    in_real_time(async move || {
        let world = World::on(Cluster::start(3).await.unwrap(), 3, 10);
        let client = Client::connect(world.bootstrap()).await.unwrap();
        let consumer = client.consumer().group(GROUP).auto_commit(false).build().unwrap();
        let roles = Roles { producer: client.producer().build().unwrap(), consumer, client };

        let (called, returned) = oneshot::channel();
        let (_test_is_running, test_has_ended) = mpsc::channel::<()>();
        thread::spawn(move || {
            let runtime = second(&mut Builder::new_current_thread()).build().unwrap();
            runtime.block_on(call.make(&roles));
            let _ = called.send(roles);
            let _ = test_has_ended.recv();
        });
        let roles = timeout(PATIENCE, returned).await.expect("the first call hangs");
        let roles = roles.expect("the first call has failed");

        for call in [call].into_iter().chain(CALLS) {
            timeout(PATIENCE, call.make(&roles)).await.unwrap_or_else(|_| panic!("{call:?} hangs"));
        }
    });
}

#[derive(Debug, Clone, Copy)]
enum Call {
    Metadata,
    OffsetLookups,
    Commits,
    Reading,
    Writing,
    Admin,
}

const CALLS: [Call; 6] =
    [Call::Metadata, Call::OffsetLookups, Call::Commits, Call::Reading, Call::Writing, Call::Admin];

impl Call {
    /// Each call but the first needs several brokers.
    async fn make(self, Roles { client, consumer, producer }: &Roles) {
        let partitions = [0, 1, 2].map(|partition| (TOPIC, partition));
        match self {
            Self::Metadata => assert_eq!(client.partitions_for(TOPIC).await.unwrap().len(), 3),
            Self::OffsetLookups => {
                let found = consumer.beginning_offsets(partitions).await.unwrap();
                assert_eq!(Vec::from_iter(found.into_values()), [0; 3]);
            }
            Self::Commits => {
                consumer.committed(partitions).await.unwrap();
                consumer.commit_offsets(partitions.map(|partition| (partition, 5))).await.unwrap();
                assert_eq!(consumer.committed(partitions).await.unwrap().len(), 3);
            }
            Self::Reading => {
                let reader = client.consumer().start(Start::Earliest).stop(gracchus::Stop::Latest);
                let (mut reader, mut count) = (reader.assign(partitions).unwrap(), 0);
                while let Some(batch) = reader.next_batch().await.unwrap() {
                    count += batch.len();
                }
                assert!(count >= 30);
                reader.close().await.unwrap();
            }
            Self::Writing => {
                for (topic, partition) in partitions {
                    let record = ProducerRecord::to(topic).partition(partition).value("new");
                    producer.send_and_wait(record).await.unwrap();
                }
            }
            Self::Admin => {
                let (admin, places) = (client.admin(), partitions.map(|p| (p, OffsetSpec::Latest)));
                assert_eq!(admin.list_offsets(places).await.all().unwrap().len(), 3);
                admin.list_groups().await.unwrap();
            }
        }
    }
}

#[test]
fn a_metadata_call_stalls_nothing() {
    assert_works_from_both(Builder::enable_all, Call::Metadata);
}

#[test]
fn an_offset_lookup_stalls_nothing() {
    assert_works_from_both(Builder::enable_all, Call::OffsetLookups);
}

#[test]
fn reading_and_storing_commits_stalls_nothing() {
    assert_works_from_both(Builder::enable_all, Call::Commits);
}

#[test]
fn a_consumer_that_is_built_and_read_there_stalls_nothing() {
    assert_works_from_both(Builder::enable_all, Call::Reading);
}

#[test]
fn a_send_stalls_nothing() {
    assert_works_from_both(Builder::enable_all, Call::Writing);
}

#[test]
fn an_admin_call_stalls_nothing() {
    assert_works_from_both(Builder::enable_all, Call::Admin);
}

#[test]
fn the_calling_runtime_needs_no_sockets_of_its_own() {
    CALLS.into_iter().for_each(|call| assert_works_from_both(Builder::enable_time, call));
}

#[test]
fn a_lookup_that_others_wait_behind_outlives_the_runtime_that_began_it() {
    in_real_time(async move || {
        let world = World::on(Cluster::start(3).await.unwrap(), 3, 0);
        let client = Client::connect(world.bootstrap()).await.unwrap();
        world.clear_requests();
        let silence = world.inject(Fault::on(Api::Metadata).times(1).hang());
        let (theirs, (give_up, given_up)) = (client.clone(), oneshot::channel::<()>());
        thread::spawn(move || {
            let runtime = Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                tokio::select! {
                    _ = theirs.partitions_for(TOPIC) => {}
                    _ = given_up => {}
                }
            });
        });
        while silence.hits() == 0 {
            sleep(millis(1)).await;
        }
        let ours = timeout(PATIENCE, client.partitions_for(TOPIC));
        let (partitions, ()) = tokio::join!(biased; ours, async { drop(give_up) });
        assert_eq!(partitions.expect("it hangs").unwrap().len(), 3);
    });
}
