//! The brokers keep what a group has given up on (KIP-1191).

use gracchus::Start;
use gracchus::admin::NewTopic;
use gracchus::share::Verdict;
use test_support::kafka::*;
use test_support::share::*;

use super::{finish, settle};

scenarios!(rejected_and_exhausted_records_become_dead_letters);

async fn rejected_and_exhausted_records_become_dead_letters(kafka: Backend) {
    let (topic, client) = tokio::join!(kafka.empty_topic(1), kafka.client());
    let letters = format!("dlq.{}", topic.name);
    let new_topic = NewTopic::new(&letters).partitions(1).replication(3);
    let new_topic = new_topic.config("errors.deadletterqueue.group.enable", "true");
    client.admin().create_topics([new_topic]).await.all().unwrap();
    // A broker that shows these configs also knows of the topic, which was created before.
    let group = kafka
        .share_group(&[
            ("errors.deadletterqueue.topic.name", &letters),
            ("errors.deadletterqueue.copy.record.enable", "true"),
            ("share.delivery.count.limit", "2"),
        ])
        .await;
    // The marker at offset 1 is no record, and must not become a letter.
    let producer = kafka.transactional_producer().await;
    producer.begin().await;
    producer.send(&topic.partition(0), &[NewRecord::of("good")]).await;
    producer.commit().await;
    producer.begin().await;
    producer.send(&topic.partition(0), &["bad", "hard"].map(NewRecord::of)).await;
    producer.commit().await;
    producer.close().await;

    let mut member = group.member(&topic);
    use Verdict::{Accept, Reject, Release};
    for (expected, verdict) in
        [((0, 1), Accept), ((2, 1), Reject), ((3, 1), Release), ((3, 2), Release)]
    {
        let job = next_job(&mut member).await;
        assert_eq!(delivery(&job), expected);
        settle(job, verdict).await.unwrap();
    }
    finish(&kafka, &topic, member).await;

    let mut reader = client.consumer().start(Start::Earliest).assign_topics([&letters]).unwrap();
    let mut found = Vec::from_iter(read(&mut reader, 2).await.iter().map(|letter| {
        let RecordFields { value, headers, .. } = letter.into();
        let text = |bytes: Option<Vec<u8>>| String::from_utf8(bytes.unwrap()).unwrap();
        let header = |name: &str| {
            let name = format!("__dlq.errors.{name}");
            text(headers.iter().find(|(key, _)| *key == name).unwrap().1.clone())
        };
        assert_eq!([header("topic"), header("group")], [&*topic.name, &*group.name]);
        [header("offset"), header("delivery.count"), text(value)]
    }));
    found.sort();
    assert_eq!(found, [["2", "1", "bad"], ["3", "2", "hard"]]);
    client.admin().delete_topics([&letters]).await.all().unwrap();
}
