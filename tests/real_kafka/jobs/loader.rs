//! Start offsets from the application's own store.

use std::convert::Infallible;

use gracchus::{GroupProtocol, Stop};
use test_support::kafka::*;

use super::{BACKLOG, read_to_end, short_backlog};

scenarios!(loaded_offsets_take_the_place_of_the_groups, a_kip_848_member_takes_loaded_offsets_too,);

async fn loaded_offsets_take_the_place_of_the_groups(kafka: Backend) {
    assert_loaded_offsets_win(kafka, &[None, Some(GroupProtocol::Classic)]).await;
}

async fn a_kip_848_member_takes_loaded_offsets_too(kafka: Backend) {
    assert_loaded_offsets_win(kafka, &[Some(GroupProtocol::Consumer)]).await;
}

/// Without a protocol, the consumer is assigned its partitions.
async fn assert_loaded_offsets_win(kafka: Backend, protocols: &[Option<GroupProtocol>]) {
    let (topic, client) = (short_backlog(&kafka, 2).await, kafka.client().await);
    let (stored, unstored) = (topic.partition(0), topic.partition(1));
    let expected = Delivered::of([(stored.clone(), 40..BACKLOG), (unstored.clone(), 0..BACKLOG)]);
    for &protocol in protocols {
        let group = || client.consumer().group(format!("{}-{protocol:?}", topic.name));
        let other = group().build().unwrap();
        other.commit_offsets([(&stored, 250), (&unstored, 250)]).await.unwrap();

        let offsets = [(stored.clone(), 40)];
        let builder = group()
            .stop(Stop::Latest)
            .offset_loader(move |_| std::future::ready(Ok::<_, Infallible>(offsets.clone())));
        let consumer = match protocol {
            Some(protocol) => builder.group_protocol(protocol).subscribe([&topic.name]),
            None => builder.assign_topics([&topic.name]),
        };
        assert_eq!(read_to_end(&mut consumer.unwrap()).await, expected, "{protocol:?}");
    }
}
