use std::time::Duration;

use gracchus::{ErrorKind, Event, Start};
use test_support::kafka::*;

real_only!(
    an_outage_is_reported_and_reading_goes_on_after_it,
    a_stall_timeout_turns_an_outage_into_an_error,
    commits_made_during_an_outage_arrive_in_order,
    close_gives_up_on_an_unreachable_cluster,
    idle_fetches_use_a_session_and_topic_ids,
);

async fn an_outage_is_reported_and_reading_goes_on_after_it(kafka: RealKafka) {
    let topic = kafka.backlog(1).await;
    let (proxy, client) = Proxy::connect(&kafka).await;
    let mut consumer = client.consumer().start(Start::Earliest).assign(topic.partitions()).unwrap();
    assert_reads_all(&mut consumer, &topic, 0..DEPTH).await;

    proxy.cut();
    poll_until(&mut consumer, "an outage", |got| matches!(got, Ok(Event::Outage(_))).then_some(()))
        .await;
    proxy.mend();
    poll_until(&mut consumer, "recovery", |got| matches!(got, Ok(Event::Recovered)).then_some(()))
        .await;

    assert_eq!(consumer.metrics().outages(), 1);
    kafka.produce_sequence(&topic, DEPTH..2 * DEPTH).await;
    assert_reads_all(&mut consumer, &topic, DEPTH..2 * DEPTH).await;
}

async fn a_stall_timeout_turns_an_outage_into_an_error(kafka: RealKafka) {
    let topic = kafka.empty_topic(1).await;
    let (proxy, client) = Proxy::connect(&kafka).await;
    let builder = client.consumer().stall_timeout(Duration::from_millis(1_500));
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    positions(&consumer).await;

    proxy.cut();

    assert_eq!(next_error(&mut consumer).await.kind(), ErrorKind::Stalled);
}

async fn commits_made_during_an_outage_arrive_in_order(kafka: RealKafka) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    let (proxy, client) = Proxy::connect(&kafka).await;
    let builder = client.consumer().group(&group).auto_commit(false);
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    consumer.commit_offsets([(topic.partition(0), 1_000_i64)]).await.unwrap();

    proxy.cut();
    let retried = consumer.commit_offsets([(topic.partition(0), 3_000_i64)]);
    poll_until(&mut consumer, "an outage", |got| matches!(got, Ok(Event::Outage(_))).then_some(()))
        .await;
    let rewind = consumer.commit_offsets([(topic.partition(0), 2_000_i64)]);
    proxy.mend();

    tokio::try_join!(rewind, retried).unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(2_000)]);
}

async fn close_gives_up_on_an_unreachable_cluster(kafka: RealKafka) {
    let (topic, group) = (kafka.backlog(1).await, kafka.unique_group());
    let (proxy, client) = Proxy::connect(&kafka).await;
    let builder = client.consumer().group(&group).start(Start::Earliest);
    let builder = builder.close_timeout(Duration::from_millis(300));
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    assert_reads_all(&mut consumer, &topic, 0..100).await;

    proxy.cut();

    let error = patiently("close", consumer.close()).await.unwrap_err();
    assert_mentions(&error, "commit");
}

async fn idle_fetches_use_a_session_and_topic_ids(kafka: RealKafka) {
    let topic = kafka.empty_topic(24).await;
    let (proxy, client) = Proxy::connect(&kafka).await;
    let builder = client.consumer().fetch_max_wait(Duration::from_millis(10));
    let mut consumer = builder.assign(topic.partitions()).unwrap();
    positions(&consumer).await;

    // Each partition listed takes over 30 bytes, so a request this short lists none.
    let is_empty = |request: &Vec<u8>| request.len() < 75;
    eventually("fetches that list no partition", async || {
        let requests = proxy.fetch_requests();
        requests.len() > 20 && requests.iter().rev().take(20).all(is_empty)
    })
    .await;

    kafka.produce_sequence(&topic, 0..100).await;
    assert_reads_all(&mut consumer, &topic, 0..100).await;
    let names_the_topic =
        |request: &Vec<u8>| String::from_utf8_lossy(request).contains(&topic.name);
    assert_eq!(proxy.fetch_requests().iter().any(names_the_topic), !kafka.is_at_least(3, 1));
}
