//! A group's member with auto-commit, which takes a while over each batch.

use std::time::Duration;

use fastrand::Rng;
use gracchus::assignor::{CooperativeSticky, Range};
use gracchus::{
    Batch, Client, Consumer, ConsumerBuilder, Event, GroupProtocol, Isolation, OffsetResetStrategy,
};
use tokio::time::{sleep, timeout};

use super::{Brief, SESSION_TIMEOUT, is_stopping};
use crate::history::{Fact, Group, Place, Topic, decode};

pub fn builder(client: &Client, group: Group) -> ConsumerBuilder {
    let builder = client
        .consumer()
        .group(group.name())
        .reset(OffsetResetStrategy::Earliest)
        .isolation(Isolation::ReadCommitted)
        .session_timeout(SESSION_TIMEOUT);
    let classic = builder.clone().heartbeat_interval(Duration::from_millis(500));
    match group {
        Group::Eager => classic.assignor(Range),
        Group::Cooperative => classic.assignor(CooperativeSticky),
        Group::Mirrors | Group::Sinkers | Group::Rdkafka => builder,
        Group::Kip848 | Group::Streams | Group::Handlers | Group::Copiers => {
            builder.group_protocol(GroupProtocol::Consumer)
        }
    }
}

pub fn subscribe(builder: ConsumerBuilder, rng: &mut Rng) -> Consumer {
    let builder = builder.auto_commit_interval(Duration::from_millis(250));
    // Some read from followers.
    let builder = builder.rack(rng.choice(["", "", "rack-1", "rack-2", "rack-3"]).unwrap());
    builder.subscribe([Topic::Plain.name(), Topic::Ledger.name()]).unwrap()
}

pub async fn run(brief: &Brief, client: &Client, group: Group) {
    let mut rng = brief.rng();
    let mut consumer = subscribe(builder(client, group), &mut rng);
    while !is_stopping() {
        if group != Group::Kip848 && rng.u16(..500) == 0 {
            consumer
                .enforce_rebalance("the campaign asks for it")
                .unwrap_or_else(|it| brief.note(&it));
        }
        // Many polls are cancelled.
        let Ok(event) = timeout(Duration::from_millis(rng.u64(..200)), consumer.poll()).await
        else {
            continue;
        };
        match event {
            Ok(Event::Records(batch)) => {
                brief.tell(polled(&batch));
                sleep(Duration::from_millis(rng.u64(..20))).await;
                brief.tell(Fact::Processed);
            }
            Ok(Event::Assigned(partitions)) => {
                brief.tell(Fact::Assigned(partitions.iter().map(Place::of).collect()));
            }
            Ok(Event::Reset(reset)) => brief.tell(Fact::Unexpected(reset.to_string())),
            Ok(event) => tracing::info!("{event:?}"),
            Err(error) => brief.note(&error),
        }
    }
    if let Err(error) = consumer.close().await {
        brief.note(&error);
    }
}

fn polled(batch: &Batch) -> Fact {
    let records = batch.iter().map(|record| Some((record.offset(), decode(record.value()?)?)));
    match records.collect() {
        Some(records) => Fact::Polled { place: Place::of(batch.topic_partition()), records },
        None => Fact::Unexpected(format!("{batch:?} holds a damaged value")),
    }
}
