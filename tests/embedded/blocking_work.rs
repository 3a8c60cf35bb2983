//! An application that blocks between records, on a runtime with a single thread.
//!
//! These take real time, since blocking does not move a paused clock. The broker has other threads.

use std::thread;
use std::time::Duration;

use futures_util::future::try_join_all;
use gracchus::{Client, Consumer, ConsumerBuilder, GroupProtocol, ProducerRecord};
use test_support::embedded::*;
use tokio::runtime::Builder;
use tokio::task::spawn_blocking;

const WORK: Duration = millis(5);
const SESSION: Duration = seconds(3);
/// They come in one batch, and working through them takes longer than a session.
const RECORDS: i64 = 800;

fn on_one_thread(application: impl AsyncFnOnce(&World, Client) + Send + 'static) {
    in_real_time(async move || {
        let cluster = Cluster::builder().consumer_session_timeout(SESSION).start().await.unwrap();
        let world = World::on(cluster, 1, 0);
        let running = spawn_blocking(move || {
            let runtime = Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                application(&world, Client::connect(world.bootstrap()).await.unwrap()).await;
            });
        });
        running.await.unwrap();
    });
}

fn classic(member: ConsumerBuilder) -> ConsumerBuilder {
    member.heartbeat_interval(millis(100))
}

fn join(
    world: &World,
    client: &Client,
    protocol: fn(ConsumerBuilder) -> ConsumerBuilder,
) -> Consumer {
    world.append(TOPIC, 0, (0..RECORDS).map(|offset| value(0, offset)));
    let member = protocol(client.consumer()).group(GROUP).reset(OffsetResetStrategy::Earliest);
    member.session_timeout(SESSION).auto_commit_interval(millis(100)).subscribe([TOPIC]).unwrap()
}

/// `next_offset` takes one record. Nothing else here gives the runtime a turn.
async fn assert_stays_and_commits(world: &World, mut next_offset: impl AsyncFnMut() -> i64) {
    let members = || Vec::from_iter(world.members(GROUP).iter().map(|m| m.id().to_owned()));
    assert_eq!(next_offset().await, 0);
    let at_first = members();
    for expected in 1..RECORDS {
        thread::sleep(WORK);
        assert_eq!(next_offset().await, expected);
    }
    assert_eq!((members(), at_first.len()), (at_first.clone(), 1), "the group dropped the member");
    let committed = world.committed(GROUP, TOPIC, 0);
    assert!(committed > Some(0), "auto-commit has stored {committed:?}");
}

#[test]
fn heartbeats_and_commits_go_on_between_single_records() {
    on_one_thread(async |world, client| {
        let mut member = join(world, &client, classic);
        let next = async || member.recv().await.unwrap().unwrap().offset();
        assert_stays_and_commits(world, next).await;
    });
}

#[test]
fn heartbeats_and_commits_go_on_between_single_records_under_kip_848() {
    on_one_thread(async |world, client| {
        let mut member = join(world, &client, |c| c.group_protocol(GroupProtocol::Consumer));
        let next = async || member.recv().await.unwrap().unwrap().offset();
        assert_stays_and_commits(world, next).await;
    });
}

#[test]
fn heartbeats_and_commits_go_on_between_small_batches() {
    on_one_thread(async |world, client| {
        let mut member = join(world, &client, |c| classic(c).max_poll_records(1));
        let next = async || member.next_batch().await.unwrap().unwrap().next_offset() - 1;
        assert_stays_and_commits(world, next).await;
    });
}

#[test]
fn heartbeats_and_commits_go_on_between_the_records_of_a_stream() {
    on_one_thread(async |world, client| {
        let mut member = join(world, &client, classic);
        let mut stream = member.stream().unwrap();
        let next = async || finish(stream.recv().await.unwrap().unwrap());
        assert_stays_and_commits(world, next).await;
    });
}

#[test]
fn heartbeats_and_commits_go_on_between_the_records_of_a_partition_stream() {
    on_one_thread(async |world, client| {
        let mut member = join(world, &client, classic);
        let mut offers = member.partition_streams().unwrap();
        let mut stream = offers.recv().await.unwrap().unwrap();
        let next = async || finish(stream.recv().await.unwrap().unwrap());
        assert_stays_and_commits(world, next).await;
    });
}

fn finish(record: gracchus::PendingRecord) -> i64 {
    let offset = record.offset();
    assert!(record.ack());
    offset
}

#[test]
fn records_are_written_between_sends() {
    on_one_thread(async |world, client| {
        let producer = client.producer().build().unwrap();
        let record = || ProducerRecord::to(TOPIC).value("small");
        producer.send_and_wait(record()).await.unwrap();
        let mut sent = 1;
        while world.end_offset(TOPIC, 0) < 100 {
            assert!(sent < RECORDS, "{} of {sent} are written", world.end_offset(TOPIC, 0));
            thread::sleep(WORK);
            producer.send(record()).await.unwrap();
            sent += 1;
        }
        producer.close().await.unwrap();
        assert_eq!(world.end_offset(TOPIC, 0), sent);
    });
}

#[test]
fn a_send_that_gives_the_runtime_a_turn_is_not_overtaken() {
    // Up to 30 futures share a waker, and more have one each.
    for count in [25, 60] {
        on_one_thread(async move |world, client| {
            let producer = &client.producer().build().unwrap();
            producer.send_and_wait(ProducerRecord::to(TOPIC).value("first")).await.unwrap();
            let send = |_| async move {
                thread::sleep(WORK);
                producer.send_and_wait(ProducerRecord::to(TOPIC).value("small")).await
            };
            let written = try_join_all((0..count).map(send)).await.unwrap();
            let offsets = Vec::from_iter(written.iter().map(|it| it.offset().unwrap()));
            assert_eq!(offsets, Vec::from_iter(1..world.end_offset(TOPIC, 0)));
        });
    }
}
