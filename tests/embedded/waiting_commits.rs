//! A commit that waits for a lookup, and what the application does meanwhile.

use gracchus::{Consumer, Stop};
use test_support::embedded::*;

const END: i64 = 100;

/// Its partition is known from the start, or is found only when the metadata has come.
async fn consumer(world: &World, is_known: bool) -> Consumer {
    let builder = world.client().connect().await.unwrap().consumer();
    let builder = builder.group(GROUP).auto_commit(false);
    if is_known { builder.assign(world.partitions()) } else { builder.assign_topics([TOPIC]) }
        .unwrap()
}

#[test]
fn it_fails_rather_than_store_a_later_seek_or_nothing() {
    let changes: [fn(&Consumer); 4] = [
        |consumer| consumer.seek_all_to_end().unwrap(),
        |consumer| consumer.seek((TOPIC, 0), 50).unwrap(),
        |consumer| consumer.assign([("other", 0)]).unwrap(),
        Consumer::unsubscribe,
    ];
    let cases = [true, false].into_iter().flat_map(move |is_known| changes.map(|c| (is_known, c)));
    simulate_each(cases, async |(is_known, change)| {
        let world = World::new(1, 1, END);
        let consumer = consumer(&world, is_known).await;
        consumer.seek_all_to_beginning().unwrap();
        let commit = consumer.commit();
        change(&consumer);
        assert_eq!(commit.await.unwrap_err().kind(), ErrorKind::Usage);
        assert_eq!(world.committed(GROUP, TOPIC, 0), None);
    });
}

#[test]
fn it_does_not_overwrite_a_later_commit() {
    simulate_each([true, false].into_iter(), async |is_known| {
        let world = World::new(1, 1, END);
        world.inject(Fault::on(Api::ListOffsets).delay(seconds(3)));
        let consumer = consumer(&world, is_known).await;
        consumer.seek_all_to_end().unwrap();
        let (waiting, later) = (consumer.commit(), consumer.commit_offsets([((TOPIC, 0), 5)]));
        waiting.await.unwrap();
        later.await.unwrap();
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(5));
    });
}

#[test]
fn an_earlier_checkpoint_does_not_undo_it() {
    simulate(async || {
        let world = World::new(1, 1, END);
        let consumer = consumer(&world, true).await;
        consumer.seek((TOPIC, 0), 7).unwrap();
        let checkpoint = consumer.checkpoint();
        consumer.seek_all_to_end().unwrap();
        consumer.commit().await.unwrap();
        consumer.commit_checkpoint(&checkpoint).await.unwrap();
        assert_eq!(world.commits(0), [END]);
    });
}

#[test]
fn it_does_not_wait_for_a_stop_that_cannot_be_found() {
    simulate_each([true, false].into_iter(), async |has_failed_already| {
        let world = World::new(1, 1, END);
        let mut reader = world.reader_with(|c| c.group(GROUP).stop(Stop::Committed)).await;
        reader.seek(0, 7);
        if has_failed_already {
            assert_eq!(reader.next_error().await.kind(), ErrorKind::NoOffset);
        }
        timeout(seconds(2), reader.commit()).await.unwrap().unwrap();
        timeout(seconds(2), reader.close()).await.unwrap().unwrap();
        assert_eq!(world.committed(GROUP, TOPIC, 0), None);
    });
}

#[test]
fn a_start_that_waits_for_a_failing_commit_is_an_outage() {
    simulate(async || {
        let world = World::new(1, 1, END);
        world.inject(Fault::on(Api::OffsetCommit).error(codes::COORDINATOR_LOAD_IN_PROGRESS));
        let mut consumer = consumer(&world, true).await;
        let _failing = consumer.commit_offsets([((TOPIC, 0), 5)]);
        let event = timeout(seconds(5), consumer.poll()).await.expect("it stalls in silence");
        assert!(matches!(event, Ok(Event::Outage(_))), "{event:?}");
    });
}

#[test]
fn commits_that_keep_coming_do_not_keep_a_partition_from_starting() {
    simulate(async || {
        let world = World::new(1, 1, END);
        world.inject(Fault::on(Api::OffsetCommit).delay(millis(100)));
        let consumer = consumer(&world, true).await;
        for _ in 0..100 {
            consumer.commit_offsets([((TOPIC, 0), 5)]);
            sleep(millis(30)).await;
        }
        assert_eq!(consumer.state().partition((TOPIC, 0)).unwrap().position(), Some(5));
    });
}
