//! Checkpoints, discovery, bounded reads and offset loaders when things go wrong.

mod bounded;
mod checkpoints;
mod discovery;
mod loader;

use gracchus::{Checkpoint, ConsumerBuilder};
use test_support::embedded::*;

async fn consumer(world: &World) -> ConsumerBuilder {
    world.client().metadata_max_age(seconds(1)).connect().await.unwrap().consumer()
}

fn whole_topic(builder: ConsumerBuilder) -> Reader {
    Reader::new(builder.assign_topics([TOPIC]).unwrap())
}

/// By way of its stored form, which must lose nothing.
fn stored_checkpoint(reader: &Reader) -> Checkpoint {
    Checkpoint::from_bytes(&reader.checkpoint().to_bytes()).unwrap()
}

async fn read_to_end(reader: &mut Reader) {
    while !matches!(reader.events.pop(), Some(Event::End)) {
        reader.step().await.unwrap();
    }
}
