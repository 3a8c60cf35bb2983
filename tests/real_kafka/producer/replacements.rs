//! Topics and clusters that are replaced under a running client.

use gracchus::{ErrorKind, Start};
use test_support::kafka::*;

use super::*;

scenarios!(keys_go_to_the_partitions_that_a_new_topic_has);

mod of_the_cluster {
    use super::*;

    on_own_cluster!(every_role_reports_another_cluster_at_the_same_address);
}

/// The partition that each of 100 keys has gone to.
async fn placements(producer: &Producer, topic: &Topic) -> Vec<i32> {
    let keys = Vec::from_iter((0..100).map(|key| format!("key-{key}")));
    let records = keys.iter().map(|key| ProducerRecord::to(&topic.name).key(key));
    let outcomes = outcomes(producer, records).await.into_iter();
    outcomes.map(|written| written.unwrap().topic_partition().partition()).collect()
}

async fn keys_go_to_the_partitions_that_a_new_topic_has(kafka: Backend) {
    let mut topic = kafka.empty_topic(8).await;
    let build = async || producer_builder(&kafka).await.auto_create_topics(false).build().unwrap();
    let producer = build().await;
    assert!(placements(&producer, &topic).await.contains(&7));

    kafka.recreate_topic(&mut topic, 2).await;

    assert!(placements(&producer, &topic).await.iter().all(|partition| *partition < 2));
    assert_eq!(placements(&producer, &topic).await, placements(&build().await, &topic).await);
    assert_eq!(log_length(&kafka, &topic).await, 300);
}

async fn every_role_reports_another_cluster_at_the_same_address(ours: OwnCluster) {
    let (theirs, topic) = (RealKafka::shared(), ours.empty_topic(1).await);
    theirs.create_topic(&topic).await;
    theirs.produce_sequence(&topic, 0..5).await;
    let (proxy, client) = Proxy::connect(&ours).await;
    let producer = client.producer().build().unwrap();
    outcome(&producer, ProducerRecord::to(&topic.name)).await.unwrap();
    let transactional = client.producer().build_transactional(&topic.name).await.unwrap();
    let mut consumer = client.consumer().start(Start::Earliest).assign(topic.partitions()).unwrap();
    read(&mut consumer, 1).await;

    proxy.cut();
    proxy.divert_to(theirs.bootstrap().split(',').next().unwrap());
    // Longer than the proxy's connections take to close.
    tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    proxy.mend();

    transactional.begin_transaction().unwrap();
    let errors = [
        outcome(&producer, ProducerRecord::to(&topic.name)).await.unwrap_err(),
        outcome(&transactional, ProducerRecord::to(&topic.name)).await.unwrap_err(),
        next_error(&mut consumer).await,
        client.admin().describe_cluster().await.unwrap_err(),
    ];
    for error in errors {
        assert_eq!((error.kind(), error.is_fatal()), (ErrorKind::ClusterReplaced, true), "{error}");
    }
    assert_eq!(log_length(&theirs, &topic).await, 5);
    theirs.delete_topic(&topic).await;
}
