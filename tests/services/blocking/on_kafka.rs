use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use gracchus::admin::NewTopic;
use gracchus::blocking::Transactor;
use gracchus::process::{Failure, Retry};
use gracchus::{Event, Isolation};
use test_support::kafka::{Backend, Topic};

use super::*;

scenarios!(
    a_member_that_sleeps_for_longer_than_its_session_stays_in_the_group,
    a_plain_thread_can_enforce_a_rebalance,
    handlers_keep_each_keys_order_through_retries_and_dead_letters,
    only_committed_transactions_are_copied_and_each_once,
);

fn connect(kafka: &Backend) -> Client {
    Client::connect_with(kafka.client_builder()).unwrap()
}

fn values_of(client: &Client, topic: &Topic) -> Vec<String> {
    let whole = |it: ConsumerBuilder| {
        it.isolation(Isolation::ReadCommitted).stop(Stop::Latest).assign(topic.partitions())
    };
    let mut consumer = client.consumer(whole).unwrap();
    let values = consumer.iter().map(|record| record.unwrap().value().unwrap().to_vec());
    values.map(|value| String::from_utf8(value).unwrap()).collect()
}

async fn a_member_that_sleeps_for_longer_than_its_session_stays_in_the_group(kafka: Backend) {
    const SESSION: Duration = seconds(3);
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    kafka.produce_sequence(&topic, 0..2).await;
    let (client, name, member_of) = (connect(&kafka), topic.name.clone(), group.clone());
    on_a_plain_thread(move || {
        let join = |it| {
            let member = from_the_start(it).group(&member_of).max_poll_records(1);
            member.session_timeout(SESSION).heartbeat_interval(millis(100)).subscribe([name])
        };
        let mut consumer = client.consumer(join).unwrap();
        assert_eq!(next_offset(&mut consumer), 0);
        let member = consumer.group_member().unwrap();
        thread::sleep(SESSION + seconds(1));

        let described = client.block_on(client.admin().describe_groups([&member_of])).unwrap();
        assert_eq!(described.all().unwrap()[&member_of].members()[0].id(), member.id());
        let event = consumer.poll().unwrap();
        assert!(matches!(event, Event::Records(_)), "{event:?}");
        consumer.close().unwrap();
    });
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(2)]);
}

async fn a_plain_thread_can_enforce_a_rebalance(kafka: Backend) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    let client = connect(&kafka);
    on_a_plain_thread(move || {
        let join = |it| from_the_start(it).group(group).subscribe([topic.name]);
        let mut consumer = client.consumer(join).unwrap();
        while !matches!(consumer.poll().unwrap(), Event::Assigned(_)) {}
        for by_handle in [false, true] {
            let asked = match by_handle {
                false => consumer.enforce_rebalance("a test"),
                true => consumer.handle().enforce_rebalance("a test"),
            };
            asked.unwrap();
            assert!(matches!(consumer.poll().unwrap(), Event::Revoking(_)));
            assert!(matches!(consumer.poll().unwrap(), Event::Assigned(_)));
        }
        consumer.close().unwrap();
    });
}

async fn handlers_keep_each_keys_order_through_retries_and_dead_letters(kafka: Backend) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    let (client, dead) = (connect(&kafka), kafka.empty_topic(1).await);
    let (name, member_of) = (topic.name.clone(), group.clone());
    on_a_plain_thread(move || {
        let producer = client.producer(|it| it.build()).unwrap();
        for number in 0..200 {
            let (key, value) = ((number % 5).to_string(), number.to_string());
            producer.send(ProducerRecord::to(&name).key(&key).value(&value)).unwrap();
        }
        producer.flush().unwrap();

        let by_key = Arc::new(Mutex::new(BTreeMap::<_, Vec<_>>::new()));
        let handled = by_key.clone();
        let join = |it: ConsumerBuilder| it.group(member_of).stop(Stop::Latest).subscribe([name]);
        let processor = client.consumer(join).unwrap().process(move |record| {
            match (record.offset(), record.number()) {
                (50, _) => panic!("on purpose"),
                (offset, 1) if offset % 7 == 0 => return Err(Failure::from("try again")),
                (offset, _) => thread::sleep(millis(offset as u64 % 3)),
            }
            handled.lock().unwrap().entry(record.offset() % 5).or_default().push(record.offset());
            Ok(())
        });
        let retry = Retry::exponential(2).backoff(millis(1), millis(5));
        processor.retry(retry).dead_letters(producer, &dead.name).run().unwrap();

        let of_key = |key| Vec::from_iter((key..200).step_by(5).filter(|offset| *offset != 50));
        assert_eq!(
            *by_key.lock().unwrap(),
            BTreeMap::from_iter((0..5).map(|key| (key, of_key(key))))
        );
        assert_eq!(values_of(&client, &dead), ["50"]);
    });
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(200)]);
}

async fn only_committed_transactions_are_copied_and_each_once(kafka: Backend) {
    let (input, output) = (kafka.empty_topic(1).await, kafka.unique_topic(1));
    let (client, group) = (connect(&kafka), kafka.unique_group());
    on_a_plain_thread(move || {
        let admin = client.admin();
        let new_topic = NewTopic::new(&output.name).partitions(1).replication(1);
        client.block_on(admin.create_topics([new_topic])).unwrap().all().unwrap();
        let producer = client.transactional_producer(&group, |it| it).unwrap();
        for (value, is_kept) in [("a", true), ("b", false), ("c", true)] {
            producer.begin_transaction().unwrap();
            producer.send_and_wait(ProducerRecord::to(&input.name).value(value)).unwrap();
            if is_kept { producer.commit_transaction() } else { producer.abort_transaction() }
                .unwrap();
        }
        eventually("the markers are written", || values_of(&client, &input) == ["a", "c"]);

        let reader = |it: ConsumerBuilder| {
            let reader = it.group(&group).auto_commit(false).isolation(Isolation::ReadCommitted);
            reader.stop(Stop::Latest).assign(input.partitions())
        };
        let job = Transactor::new(client.consumer(reader).unwrap(), producer).unwrap();
        let (mut job, mut has_aborted) = (job.commit_interval(PATIENCE), false);
        while let Some(batch) = job.next_batch().unwrap() {
            for record in &batch {
                job.send(ProducerRecord::copy_of(record, &output.name)).unwrap();
            }
            if !std::mem::replace(&mut has_aborted, true) {
                job.abort().unwrap();
            }
        }
        job.close().unwrap();
        eventually("the copies show", || values_of(&client, &output) == ["a", "c"]);
        client.block_on(admin.delete_topics([&output.name])).unwrap().all().unwrap();
    });
}
