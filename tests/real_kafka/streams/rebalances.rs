use futures_util::future::select_all;
use futures_util::stream::iter;
use gracchus::assignor::{CooperativeSticky, Range};
use gracchus::{GroupProtocol, PendingRecord};
use tokio::time::sleep;

use super::*;

scenarios!(
    an_eager_revoke_waits_for_work_in_flight,
    a_cooperative_revoke_waits_for_work_in_flight,
    a_kip_848_revoke_waits_for_work_in_flight,
);

const HEARTBEAT: Duration = Duration::from_millis(50);
const IN_FLIGHT: i64 = 10;

async fn an_eager_revoke_waits_for_work_in_flight(kafka: Backend) {
    hand_over(kafka, |member| member.assignor(Range).heartbeat_interval(HEARTBEAT)).await;
}

async fn a_cooperative_revoke_waits_for_work_in_flight(kafka: Backend) {
    hand_over(kafka, |member| member.assignor(CooperativeSticky).heartbeat_interval(HEARTBEAT))
        .await;
}

async fn a_kip_848_revoke_waits_for_work_in_flight(kafka: Backend) {
    hand_over(kafka, |member| member.group_protocol(GroupProtocol::Consumer)).await;
}

async fn hand_over(kafka: Backend, protocol: fn(ConsumerBuilder) -> ConsumerBuilder) {
    let (topic, group) = (short_backlog(&kafka, 2).await, kafka.unique_group());
    let join = async || {
        let builder =
            protocol(in_group(&kafka, &group).await).max_in_flight_per_partition(IN_FLIGHT as _);
        builder.subscribe([&topic.name]).unwrap()
    };
    let mut first = join().await;
    let mut offers = first.partition_streams().unwrap();
    let (mut streams, mut held) = (take(&mut offers, 2).await, Vec::new());
    for stream in &mut streams {
        held.extend(take(stream, IN_FLIGHT).await);
    }

    let mut second = join().await;
    let mut newcomer = second.stream().unwrap();
    let ends = streams.iter_mut().map(StreamExt::next);
    let (end, ..) = patiently("a revoke", select_all(ends)).await;
    assert!(end.is_none());
    sleep(Duration::from_millis(300)).await;
    assert_eq!(second.assignment(), []);
    assert!(held.into_iter().rev().all(|record| record.ack()));

    // The streams of revoked partitions have ended, which leaves one at a time.
    let mut veteran = iter(streams).chain(offers.map(Result::unwrap)).flatten();
    assert_finishes_a_partition(&mut newcomer).await;
    assert_finishes_a_partition(&mut veteran).await;
    first.close().await.unwrap();
    second.close().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(BACKLOG); 2]);
}

async fn assert_finishes_a_partition(
    stream: &mut (impl Stream<Item = Result<PendingRecord>> + Unpin),
) {
    for offset in IN_FLIGHT..BACKLOG {
        let record = next(stream).await.unwrap();
        assert_eq!(record.offset(), offset);
        assert!(record.ack());
    }
}
