//! Share sessions and their connections.

use gracchus_mock::codes::*;
use kafka_protocol::messages::share_fetch_request::ForgottenTopic;
use uuid::Uuid;

use super::member::*;
use super::queue::Queue;
use crate::admin::site::Site;

as_in_kafka!(
    requests_share_the_epochs_of_a_session,
    a_session_releases_its_records_when_it_ends,
    a_response_names_only_the_partitions_with_news,
);

async fn requests_share_the_epochs_of_a_session(site: &Site) {
    let queue = Queue::new(site, &[]).await;
    queue.write(&[2]).await;
    let mut a = queue.member("a").await;
    site.check("acknowledge at 0", a.acknowledge(&[]).await, INVALID_SHARE_SESSION_EPOCH);
    site.check("open and acknowledge", &*a.glance(&[(0, 0, &[ACCEPT])]).await, "request:42");
    for a_epoch in [1, CLOSE] {
        a.epoch = a_epoch;
        site.check(a_epoch, &*a.glance(&[]).await, "request:122");
        site.check(a_epoch, a.acknowledge(&[]).await, SHARE_SESSION_NOT_FOUND);
    }
    a.epoch = 0;
    site.check("open", &*a.fetch(9).await, "0-1#1");
    site.check("at 1", a.acknowledge(&[(0, 0, &[ACCEPT])]).await, NONE);
    for wrong in [1, 3] {
        a.epoch = wrong;
        site.check(wrong, &*a.glance(&[]).await, "request:123");
        site.check(wrong, a.acknowledge(&[]).await, INVALID_SHARE_SESSION_EPOCH);
    }
    a.epoch = 2;
    site.check("at 2", &*a.glance(&[(1, 1, &[ACCEPT])]).await, "");
    for id in ["", &"x".repeat(37)] {
        site.check(id, &*queue.member(id).await.glance(&[]).await, "request:42");
    }
}

async fn a_session_releases_its_records_when_it_ends(site: &Site) {
    let queue = Queue::new(site, &[("share.delivery.count.limit", "10")]).await;
    // Kafka unloads a partition with its last session, and may load it again before a count is stored.
    let mut bystander = queue.member("bystander").await;
    site.check("bystander", &*bystander.glance(&[]).await, "");
    queue.write(&[3]).await;
    let (mut a, mut b) = (queue.member("a").await, queue.member("b").await);
    site.check("a", &*a.fetch(9).await, "0-2#1");
    a.epoch = CLOSE;
    site.check("close", a.acknowledge(&[(0, 0, &[ACCEPT])]).await, NONE);
    site.check("after closing", &*b.poll().await, "1-2#2");
    drop(b);
    a.epoch = 0;
    site.check("after hanging up", &*a.poll().await, "1-2#3");

    let mut successor = queue.member("a").await;
    site.check("replaced", &*successor.glance(&[]).await, "");
    drop(a);
    site.check("still held", &*successor.glance(&[(1, 1, &[ACCEPT])]).await, "");
    let forgotten =
        ForgottenTopic::default().with_topic_id(queue.topic_id).with_partitions(vec![0]);
    let forget = successor.template.clone().with_forgotten_topics_data(vec![forgotten]);
    site.check("forget", &*successor.call(forget).await, "");
    successor.epoch = CLOSE;
    site.check("close by a fetch", &*successor.call(successor.template.clone()).await, "");
    site.check("not released", &*queue.member("c").await.glance(&[]).await, "");
}

async fn a_response_names_only_the_partitions_with_news(site: &Site) {
    let queue = Queue::new(site, &[]).await;
    queue.write(&[1]).await;
    let mut a = queue.member("a").await;
    site.check("open", &*a.fetch(9).await, "0-0#1");
    for (ranges, named) in [(&[][..], 0), (&[(0, 0, &[ACCEPT][..])], 1)] {
        a.send(a.fetch_of(9, ranges).with_max_wait_ms(50)).await;
        site.check(ranges, a.receive().await.responses.len(), named);
    }

    let mut b = queue.member("b").await;
    let mut request = b.fetch_of(9, &[]);
    request.topics[0].partitions[0].partition_index = 7;
    site.check("no partition", &*b.call(request.clone()).await, "fetch:3");
    request.topics[0].topic_id = Uuid::from_u128(u128::MAX);
    b.epoch = 0;
    // The real broker has an authorizer, which throws on a topic without a name.
    let refusal = if site.is_real { "request:-1" } else { "fetch:100" };
    site.check("no topic", &*b.call(request).await, refusal);
}
