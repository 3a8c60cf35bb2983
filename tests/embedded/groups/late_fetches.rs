//! A fetch that is answered after one of its partitions has gone.

use test_support::embedded::*;

async fn member(world: &World, name: &str, seed: u64, protocol: Protocol) -> Reader {
    let client = world.client().client_id(name).replayable(seed).connect().await.unwrap();
    let consumer = client.consumer().group(GROUP).reset(OffsetResetStrategy::Earliest);
    Reader::new(protocol.choose(consumer, seconds(1)).subscribe([TOPIC]).unwrap())
}

#[test]
fn a_fetch_that_outlasts_a_handover_delivers_only_the_partition_that_was_kept() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let cluster = Cluster::builder().consumer_heartbeat_interval(seconds(1)).in_memory();
            let world = World::on(cluster, 2, 0);
            let mut first = member(&world, "a", 1, protocol).await;
            first.run_for(seconds(10)).await;
            let of_both = Fault::on(Api::Fetch).when(|r| r.covered_partitions().len() == 2);
            let slow = world.inject(of_both.times(1).delay(seconds(20)));
            first.run_for(seconds(1)).await;
            assert_eq!(slow.hits(), 1);

            world.fill_all(BACKLOG);
            let mut second = member(&world, "b", 2, protocol).await;
            tokio::join!(first.run_for(seconds(10)), second.run_for(seconds(10)));
            assert_eq!((first.assignment().len(), second.assignment().len()), (1, 1));
            let kept = first.assignment()[0].partition();
            let gone = 1 - kept;

            tokio::join!(first.run_for(seconds(20)), second.run_for(seconds(20)));
            assert_eq!([first.next(kept), first.next(gone)], [BACKLOG, 0]);
            assert_eq!([second.next(kept), second.next(gone)], [0, BACKLOG]);
            assert_eq!(first.metrics().buffered_bytes(), 0);
            let last = world.sent(Api::Fetch).into_iter().rfind(|r| r.client_id() == "a").unwrap();
            assert_eq!(last.covered_partitions(), [(TOPIC.to_owned(), kept)]);
        }
    });
}
