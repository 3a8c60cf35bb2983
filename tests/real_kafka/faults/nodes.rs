use gracchus::{Consumer, ErrorKind, OffsetResetStrategy, ResetCause, Start};
use serde_json::json;
use test_support::kafka::*;

on_own_cluster!(
    a_hanging_broker_holds_up_no_other,
    commits_survive_killing_the_coordinator,
    fetches_go_to_the_follower_in_our_rack_while_it_lives,
    killing_the_leader_during_a_read_loses_and_repeats_nothing,
    truncation_by_an_unclean_election_is_reported,
);

const ON_ALL_NODES: [&[i32]; 3] = [&[1, 2, 3], &[2, 3, 1], &[3, 1, 2]];
/// A fraction of a backlog, so that most of it is still on the brokers when one dies.
const SMALL_BUDGET: usize = 256 * 1024;

async fn a_hanging_broker_holds_up_no_other(cluster: OwnCluster) {
    let topic = cluster.placed_topic(&ON_ALL_NODES, json!({})).await;
    cluster.produce_sequence(&topic, 0..DEPTH).await;
    let (proxy, client) = Proxy::connect(&cluster).await;
    proxy.swallow_fetches_to(cluster.port_of(1));

    let builder = client.consumer().start(Start::Earliest).memory_budget(SMALL_BUDGET);
    let mut consumer = builder.assign(topic.partitions()).unwrap();

    assert_reads(&mut consumer, [1, 2].map(|index| (topic.partition(index), 0..DEPTH))).await;
}

async fn commits_survive_killing_the_coordinator(cluster: OwnCluster) {
    let topic = cluster.placed_topic(&ON_ALL_NODES, json!({})).await;
    let group = cluster.unique_group();
    let coordinator = cluster.coordinator_of(&group).await;
    let consumer = cluster.consumer().await.group(&group).auto_commit(false).build().unwrap();
    let commit = |index, offset: i64| consumer.commit_offsets([(topic.partition(index), offset)]);
    commit(0, 100).await.unwrap();

    cluster.kill(coordinator).await;
    let commits = [commit(1, 3_000), commit(2, 500), commit(1, 2_000)];

    for commit in commits {
        commit.await.unwrap();
    }
    assert_eq!(cluster.committed_offsets(&group, &topic).await, [100, 2_000, 500].map(Some));
    assert_eq!(consumer.committed(topic.partitions()).await.unwrap().len(), 3);
}

async fn fetches_go_to_the_follower_in_our_rack_while_it_lives(cluster: OwnCluster) {
    let (leader, follower) = (1, 2);
    let topic = cluster.placed_topic(&[&[leader, follower, 3]], json!({})).await;
    cluster.produce_sequence(&topic, 0..DEPTH).await;
    let (proxy, client) = Proxy::connect(&cluster).await;
    let builder = client.consumer().start(Start::Earliest).memory_budget(SMALL_BUDGET);
    let mut consumer = builder.rack("rack-2").assign(topic.partitions()).unwrap();
    let preferred_replica = |consumer: &Consumer| {
        consumer.state().partition(topic.partition(0)).unwrap().preferred_replica()
    };
    let records_from = |node| (proxy.bytes_from(cluster.port_of(node)) / RECORD_BYTES) as i64;

    assert_reads_all(&mut consumer, &topic, 0..DEPTH / 2).await;
    assert_eq!(preferred_replica(&consumer), Some(follower));
    assert!(records_from(follower) >= DEPTH / 2);

    cluster.kill(follower).await;
    assert_reads_all(&mut consumer, &topic, DEPTH / 2..DEPTH).await;
    assert_eq!(preferred_replica(&consumer), None);
    assert!(records_from(leader) >= DEPTH / 8);
}

async fn killing_the_leader_during_a_read_loses_and_repeats_nothing(cluster: OwnCluster) {
    let topic = cluster.placed_topic(&ON_ALL_NODES, json!({})).await;
    cluster.produce_sequence(&topic, 0..DEPTH).await;
    let builder = cluster.consumer().await.start(Start::Earliest).memory_budget(SMALL_BUDGET);
    // Any reset would lose or repeat records, so make it an error.
    let mut consumer = builder.reset(OffsetResetStrategy::None).assign(topic.partitions()).unwrap();

    let writing = cluster.trickle_sequence(&topic, DEPTH..2 * DEPTH, 4);
    let reading = async {
        let before = read(&mut consumer, 1_000).await;
        cluster.kill(1).await;
        [before, read(&mut consumer, 6 * DEPTH as usize - 1_000).await].concat()
    };
    let ((), records) = tokio::join!(writing, reading);

    let mut next_offsets = [0; 3];
    for record in &records {
        let next = &mut next_offsets[record.partition() as usize];
        let number = *next * 3 + i64::from(record.partition());
        assert_eq!(record.offset(), *next);
        assert_eq!(record.value_bytes().unwrap(), format!("{number:0RECORD_BYTES$}"));
        *next += 1;
    }
    assert_eq!(next_offsets, [2 * DEPTH; 3]);
    assert_no_records(&mut consumer).await;
    assert_ne!(consumer.state().partition(topic.partition(0)).unwrap().leader(), Some(1));
}

async fn truncation_by_an_unclean_election_is_reported(cluster: OwnCluster) {
    let (leader, follower) = (1, 2);
    let configs = json!({"min.insync.replicas": 1, "unclean.leader.election.enable": true});
    let topic = cluster.placed_topic(&[&[leader, follower]], configs).await;
    let partition = topic.partition(0);
    cluster.produce_sequence(&topic, 0..1_000).await;
    cluster.kill(follower).await;
    cluster.produce_sequence(&topic, 1_000..1_500).await;
    let mut consumers = Vec::new();
    for strategy in [OffsetResetStrategy::Latest, OffsetResetStrategy::None] {
        let builder = cluster.consumer().await.start(Start::Earliest).reset(strategy);
        let mut consumer = builder.assign([&partition]).unwrap();
        assert_reads_all(&mut consumer, &topic, 0..1_500).await;
        // Paused until the new log is longer than the old, so only epochs can reveal the loss.
        consumer.pause([&partition]).unwrap();
        consumers.push(consumer);
    }

    cluster.kill(leader).await;
    cluster.restart(follower).await;
    let rewritten = cluster.produce(&partition, &NewRecord::repeated("rewritten", 2_000)).await;
    assert_eq!(rewritten, 1_000..3_000);
    consumers.iter().for_each(|consumer| consumer.resume([&partition]).unwrap());

    let reset = next_reset(&mut consumers[0]).await;
    assert_eq!(
        (reset.cause(), reset.old_offset(), reset.new_offset()),
        (ResetCause::Truncation, 1_500, 1_000)
    );
    let records = read(&mut consumers[0], 2_000).await;
    assert!(records.iter().map(|record| record.offset()).eq(rewritten));
    assert!(records.iter().all(|record| record.leader_epoch() > Some(0)));

    let error = next_error(&mut consumers[1]).await;
    assert_eq!(
        (error.kind(), error.topic_partition()),
        (ErrorKind::LogTruncated, Some(&partition))
    );
}
