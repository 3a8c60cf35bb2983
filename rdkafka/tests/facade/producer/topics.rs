//! Topics that grow, go and come while a producer runs.

use super::*;

const NO_CREATION: (&str, &str) = ("allow.auto.create.topics", "false");
/// Longer than a failed lookup stands, and than a native producer waits for a deleted topic.
const LONG: Duration = Duration::from_secs(8);

#[test]
fn a_send_knows_the_partitions_that_fetch_metadata_has_shown() {
    let cluster = cluster(1);
    let producer = producer(cluster.config(), &[]);
    warm_up(&producer);
    cluster.grow_topic_to(TOPIC, 3);
    let metadata = producer.client().fetch_metadata(Some(TOPIC), PATIENCE).unwrap();
    assert_eq!(metadata.topics()[0].partitions().len(), 3);
    send(&producer, record(1).key("B")).unwrap();
    send(&producer, record(2).partition(2)).unwrap();
    assert_eq!(flush(&producer).len(), 2);
    assert_eq!([0, 1, 2].map(|partition| cluster.end_offset(TOPIC, partition)), [1, 1, 1]);
}

#[test]
fn a_queued_message_has_its_deleted_topic_created_again() {
    let cluster = cluster(1);
    let producer = producer(cluster.config(), &[]);
    warm_up(&producer);
    cluster.delete_topic(TOPIC);
    send(&producer, record(1)).unwrap();
    assert_eq!(flush(&producer), [(1, None)]);
}

#[test]
fn topics_that_are_mended_take_the_queued_message_and_the_first_new_one() {
    let cluster = cluster(1);
    let patient = producer(cluster.config(), &[NO_CREATION]);
    warm_up(&patient);
    cluster.delete_topic(TOPIC);
    send(&patient, record(1)).unwrap();

    let hasty =
        producer(cluster.config(), &[NO_CREATION, ("topic.metadata.propagation.max.ms", "200")]);
    send(&hasty, record(0).topic("late")).unwrap();
    assert_eq!(flush(&hasty), [(0, Some(Code::UnknownTopicOrPartition))]);
    cluster.create_topic("late", 1);
    thread::sleep(LONG);
    send(&hasty, record(1).topic("late")).unwrap();
    assert_eq!(flush(&hasty), [(1, None)]);

    cluster.create_topic(TOPIC, 1);
    assert_eq!(flush(&patient), [(1, None)]);
}
