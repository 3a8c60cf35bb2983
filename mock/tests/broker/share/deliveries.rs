//! What is acquired, and what acknowledgements do to it.

use gracchus_mock::codes::*;
use kafka_protocol::messages::create_topics_request::{CreatableTopic, CreatableTopicConfig};
use kafka_protocol::messages::delete_records_request::{
    DeleteRecordsPartition, DeleteRecordsTopic,
};
use kafka_protocol::messages::*;
use kafka_protocol::records::RecordBatchDecoder;

use super::member::*;
use super::queue::Queue;
use crate::admin::site::{Site, text};
use crate::support::{FETCH_BY_NAME, fetch_of, partitions};

as_in_kafka!(
    whole_batches_are_acquired_unless_the_limit_is_strict,
    deliveries_shrink_and_end_at_their_limit,
    the_oldest_unfinished_record_bounds_what_is_acquired,
    acknowledgements_are_all_applied_or_none,
    locks_are_renewed_only_when_that_is_asked_and_allowed,
    the_start_is_found_at_the_first_fetch_and_follows_the_log,
    dead_letters_say_where_they_come_from,
);

async fn whole_batches_are_acquired_unless_the_limit_is_strict(site: &Site) {
    let queue = Queue::new(site, &[]).await;
    queue.write(&[4, 4, 4, 4, 4, 4, 4]).await;
    let (mut a, mut b) = (queue.member("a").await, queue.member("b").await);
    site.check("rounded up", &*a.fetch(5).await, "0-7#1");
    b.is_strict = true;
    b.send(b.fetch_of(5, &[])).await;
    let response = b.receive().await;
    site.check("strict", &*summary(&response), "8-12#1");
    let mut bytes = response.responses[0].partitions[0].records.clone().unwrap();
    let batches = RecordBatchDecoder::decode_all(&mut bytes).unwrap();
    site.check("bytes", Vec::from_iter(batches.iter().map(|it| it.records[0].offset)), vec![8, 12]);
    site.check("lock", response.acquisition_lock_timeout_ms, 30_000);
    site.check("one batch", &*a.call(a.fetch_of(9, &[]).with_max_bytes(1)).await, "13-15#1");
    let in_ranges = a.fetch_of(50, &[]).with_batch_size(5);
    site.check("batch size", &*a.call(in_ranges).await, "16-23#1 24-27#1");

    site.check("release", a.acknowledge(&[(0, 7, &[RELEASE])]).await, NONE);
    site.check("strict again", &*b.fetch(2).await, "0-1#2");
    site.check("the rest of the range", &*a.fetch(1).await, "2-7#2");
    queue.write(&[2]).await;
    site.check("each", a.acknowledge(&[(3, 5, &[RELEASE, ACCEPT, RELEASE])]).await, NONE);
    site.check("old and new", &*a.fetch(50).await, "3-3#3 5-5#3 28-29#1");
}

async fn deliveries_shrink_and_end_at_their_limit(site: &Site) {
    let queue = Queue::new(site, &[]).await;
    queue.write(&[8]).await;
    let mut a = queue.member("a").await;
    let deliveries = [
        (0, 7, 1),
        (0, 7, 2),
        (0, 7, 3),
        (0, 3, 4),
        (0, 0, 5),
        (1, 1, 5),
        (2, 2, 5),
        (3, 3, 5),
        (4, 7, 4),
        (4, 4, 5),
    ];
    for (first, last, count) in deliveries {
        site.check("delivery", a.fetch(500).await, format!("{first}-{last}#{count}"));
        site.check("release", a.acknowledge(&[(first, last, &[RELEASE])]).await, NONE);
    }
}

async fn the_oldest_unfinished_record_bounds_what_is_acquired(site: &Site) {
    let queue = Queue::new(site, &[("share.partition.max.record.locks", "100")]).await;
    queue.write(&[60, 60, 60]).await;
    let mut a = queue.member("a").await;
    site.check("rounded up", &*a.fetch(500).await, "0-119#1");
    site.check("stalled", &*a.glance(&[(1, 119, &[ACCEPT])]).await, "");
    site.check("release", a.acknowledge(&[(0, 0, &[RELEASE])]).await, NONE);
    site.check("only again", &*a.fetch(500).await, "0-0#2");
    site.check("accept", a.acknowledge(&[(0, 0, &[ACCEPT])]).await, NONE);
    site.check("on", &*a.fetch(500).await, "120-179#1");
}

async fn acknowledgements_are_all_applied_or_none(site: &Site) {
    let queue = Queue::new(site, &[]).await;
    queue.write(&[4, 4]).await;
    let (mut a, mut b) = (queue.member("a").await, queue.member("b").await);
    site.check("a", &*a.fetch(1).await, "0-3#1");
    site.check("b", &*b.fetch(1).await, "4-7#1");
    let cases: [(Ranges<'_>, i16); 14] = [
        (&[(0, 4, &[ACCEPT])], INVALID_RECORD_STATE),
        (&[(0, 0, &[ACCEPT]), (5, 5, &[ACCEPT])], INVALID_RECORD_STATE),
        (&[(0, 0, &[ACCEPT]), (8, 8, &[ACCEPT])], INVALID_REQUEST),
        (&[(1, 0, &[ACCEPT])], INVALID_REQUEST),
        (&[(2, 3, &[ACCEPT]), (0, 1, &[ACCEPT])], INVALID_REQUEST),
        (&[(0, 2, &[ACCEPT]), (1, 3, &[ACCEPT])], INVALID_REQUEST),
        (&[(0, 2, &[ACCEPT, ACCEPT])], INVALID_REQUEST),
        (&[(0, 0, &[])], INVALID_REQUEST),
        (&[(0, 0, &[5])], INVALID_REQUEST),
        (&[(1, 2, &[REJECT, GAP])], NONE),
        (&[(0, 1, &[ACCEPT])], INVALID_RECORD_STATE),
        (&[(0, 0, &[ACCEPT])], NONE),
        (&[(0, 2, &[RELEASE])], NONE),
        (&[(0, 3, &[RELEASE])], NONE),
    ];
    for (ranges, code) in cases {
        site.check(ranges, a.acknowledge(ranges).await, code);
    }
    site.check("in a fetch", &*b.glance(&[(3, 4, &[ACCEPT])]).await, "acknowledge:121 3-3#2");
    site.check("all", b.acknowledge(&[(3, 7, &[ACCEPT])]).await, NONE);
    site.check("none in flight", b.acknowledge(&[(8, 8, &[ACCEPT])]).await, INVALID_RECORD_STATE);
}

async fn locks_are_renewed_only_when_that_is_asked_and_allowed(site: &Site) {
    let queue = Queue::new(site, &[("share.record.lock.duration.ms", "50000")]).await;
    queue.write(&[2, 2]).await;
    let mut a = queue.member("a").await;
    let renewal: Ranges<'_> = &[(0, 1, &[RENEW])];
    site.check("fetch", &*a.fetch(1).await, "0-1#1");
    site.check("without the flag", a.acknowledge(renewal).await, INVALID_REQUEST);
    a.renews = true;
    site.check("with it", (a.acknowledge(renewal).await, a.lock_timeout_ms), (NONE, 50_000));
    let idle = a.fetch_of(0, renewal).with_max_wait_ms(0).with_min_bytes(0).with_max_bytes(0);
    site.check("in a fetch", &*a.call(idle.clone()).await, "");
    queue.configure("share.renew.acknowledge.enable", "false").await;
    site.eventually(
        async || {
            let mut b = queue.member("a").await;
            b.call(b.fetch_of(0, &[]).with_max_wait_ms(0)).await;
            b.renews = true;
            b.acknowledge(renewal).await
        },
        INVALID_RECORD_STATE,
    )
    .await;
    site.check("with a limit", &*a.call(idle.with_max_records(1)).await, "request:42");
}

async fn the_start_is_found_at_the_first_fetch_and_follows_the_log(site: &Site) {
    let queue = Queue::new(site, &[("share.auto.offset.reset", "latest")]).await;
    queue.write(&[2]).await;
    let mut a = queue.member("a").await;
    site.check("after joining", &*a.glance(&[]).await, "");
    // Kafka finds the start in the background, and then lets an offset below it pass.
    let below_start = async || {
        let mut b = queue.member("b").await;
        b.glance(&[]).await;
        b.acknowledge(&[(1, 1, &[ACCEPT])]).await
    };
    site.eventually(below_start, NONE).await;
    site.check("not yet stored", super::groups::offsets(&queue).await, vec![(-1, -1)]);
    queue.write(&[4, 2, 2]).await;
    site.check("after fetching", &*a.fetch(1).await, "2-5#1");

    let partition = DeleteRecordsPartition::default().with_offset(8);
    let topic = DeleteRecordsTopic::default().with_name(queue.topic.clone());
    let topics = vec![topic.with_partitions(vec![partition])];
    site.call(&DeleteRecordsRequest::default().with_timeout_ms(30_000).with_topics(topics)).await;
    // Kafka gives no records to the fetch that notices.
    let noticing = a.glance(&[]).await;
    let next = if noticing.is_empty() { a.fetch(1).await } else { noticing };
    site.check("after deleting", &*next, "8-9#1");
    site.check("deleted", a.acknowledge(&[(2, 5, &[RELEASE])]).await, NONE);
    site.check("nothing left", &*a.glance(&[]).await, "");
}

async fn dead_letters_say_where_they_come_from(site: &Site) {
    let name = TopicName(format!("dlq.{}", site.name("letters")).into());
    let switch =
        CreatableTopicConfig::default().with_name(text("errors.deadletterqueue.group.enable"));
    let topic = CreatableTopic::default().with_name(name.clone()).with_num_partitions(1);
    let topic =
        topic.with_replication_factor(1).with_configs(vec![switch.with_value(Some(text("true")))]);
    site.call(&CreateTopicsRequest::default().with_topics(vec![topic])).await;
    let configs =
        [("errors.deadletterqueue.topic.name", name.as_str()), ("share.delivery.count.limit", "2")];
    let queue = Queue::new(site, &configs).await;
    queue.write(&[2]).await;
    let mut request = fetch_of(&[(0, 0)]);
    request.topics[0].topic = name.clone();
    let letters = async || {
        let mut bytes =
            partitions(site.call_in(FETCH_BY_NAME, &request).await).remove(0).records.unwrap();
        let batches = RecordBatchDecoder::decode_all(&mut bytes).unwrap().into_iter();
        Vec::from_iter(
            batches.flat_map(|it| it.records).map(|it| format!("{:?} {:?}", it.value, it.headers)),
        )
    };
    let letter = |value, offset, count, message| {
        let headers = [
            ("topic", &**queue.topic),
            ("partition", "0"),
            ("offset", offset),
            ("group", &queue.group),
            ("delivery.count", count),
            ("message", message),
        ];
        let headers =
            headers.map(|(key, value)| format!("\"__dlq.errors.{key}\": Some(b\"{value}\")"));
        format!("{value} {{{}}}", headers.join(", "))
    };

    let mut a = queue.member("a").await;
    site.check("first", &*a.fetch(9).await, "0-1#1");
    site.check("reject", a.acknowledge(&[(0, 1, &[REJECT, RELEASE])]).await, NONE);
    let rejected = letter("None", "0", "1", "Offset rejected by client.");
    site.eventually(async || letters().await.len(), 1).await;
    queue.configure("errors.deadletterqueue.copy.record.enable", "true").await;
    site.check("second", &*a.fetch(9).await, "1-1#2");
    site.check("release", a.acknowledge(&[(1, 1, &[RELEASE])]).await, NONE);
    let exhausted =
        letter("Some(b\"v\")", "1", "2", "Offset delivery count exceeded the threshold.");
    site.eventually(async || letters().await.len(), 2).await;
    site.check("letters", letters().await, vec![rejected, exhausted]);
}
