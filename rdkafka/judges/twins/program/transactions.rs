//! What each level of isolation sees of transactions.

use rdkafka::Offset;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};

use super::cluster::{PATIENCE, all_of, committed, config, contents, name_of, new_topic, wait_for};

pub fn run() {
    let topic = new_topic(1);
    let start = || {
        let producer: BaseProducer = config(&[("transactional.id", &topic)]).create().unwrap();
        producer.init_transactions(PATIENCE).unwrap();
        producer
    };
    let write = |producer: &BaseProducer, value: &str| {
        producer.begin_transaction().unwrap();
        producer.send(BaseRecord::<(), _>::to(&topic).payload(value)).unwrap();
        producer.flush(PATIENCE).unwrap();
    };
    let reader: BaseConsumer = config(&[("group.id", &topic)]).create().unwrap();
    let add_offset = |producer: &BaseProducer, offset| {
        let offsets = all_of(&topic, 1, Offset::Offset(offset));
        let group = reader.group_metadata().unwrap();
        producer.send_offsets_to_transaction(&offsets, &group, PATIENCE).unwrap();
    };
    // The markers are written after the call has returned.
    let look = |moment: &str, stable_end: i64| {
        let end = || reader.fetch_watermarks(&topic, 0, PATIENCE).map(|(_, end)| end);
        wait_for("the markers", || end() == Ok(stable_end));
        let dirty = contents(&topic, 1, &[("isolation.level", "read_uncommitted")]);
        println!("{moment}: {:?}, or uncommitted {:?}", contents(&topic, 1, &[])[0], dirty[0]);
    };

    let first = start();
    let outside = first.send(BaseRecord::<(), _>::to(&topic).payload("outside"));
    println!("a send outside a transaction: {:?}", outside.map_err(|(error, _)| name_of(&error)));
    write(&first, "kept");
    add_offset(&first, 7);
    look("open", 0);
    first.commit_transaction(PATIENCE).unwrap();
    look("committed", 2);
    println!("the group's offset: {:?}", committed(&topic, &topic, 1));

    write(&first, "aborted");
    add_offset(&first, 8);
    first.abort_transaction(PATIENCE).unwrap();
    look("aborted", 4);
    println!("the group's offset: {:?}", committed(&topic, &topic, 1));

    write(&first, "fenced");
    let second = start();
    match first.commit_transaction(PATIENCE) {
        Err(KafkaError::Transaction(error)) => {
            println!("the fenced commit: {:?}, fatal: {}", error.code(), error.is_fatal());
        }
        other => println!("the fenced commit: {other:?}"),
    }
    println!("its client: {:?}", first.client().fatal_error().map(|(code, _)| code));
    write(&second, "successor");
    second.commit_transaction(PATIENCE).unwrap();
    look("succeeded", 8);
}
