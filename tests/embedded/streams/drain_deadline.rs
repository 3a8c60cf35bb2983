//! Acknowledgements that come while a partition's final commit is on its way.

use super::*;

const STUCK: i64 = 6;

/// Leaves one of ten records in flight, and makes the answers to commits slow.
async fn hold_one(
    world: &World,
    stream: &mut (impl Stream<Item = Result<PendingRecord>> + Unpin),
) -> PendingRecord {
    let mut records = take(stream, 10).await;
    let stuck = records.remove(STUCK as usize);
    ack_all(records);
    world.inject(Fault::on(Api::OffsetCommit).delay_reply(seconds(5)));
    stuck
}

#[test]
fn an_acknowledgement_is_refused_once_close_has_decided_its_commit() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let mut consumer = assigned(&world, |c| c.drain_timeout(seconds(2))).await;
        let stuck = hold_one(&world, &mut consumer.stream().unwrap()).await;
        let closing = tokio::spawn(consumer.close());
        world.wait_for_commit(GROUP, TOPIC, 0, STUCK).await;

        assert!(!closing.is_finished());
        assert!(!stuck.ack(), "it was accepted, though no commit will cover it");
        closing.await.unwrap().unwrap();
        assert_eq!(world.commits(0), [STUCK]);
    });
}

#[test]
fn an_acknowledgement_is_refused_once_a_revocation_has_decided_its_commit() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let world = World::new(1, 1, 10);
        world.create_topic("refunds", 1);
        let member = protocol.quick(builder(&world, 1).await).drain_timeout(seconds(2));
        let mut member = member.subscribe([TOPIC]).unwrap();
        let mut stream = member.stream().unwrap();
        let stuck = hold_one(&world, &mut stream).await;
        member.subscribe(["refunds"]).unwrap();
        tokio::select! {
            item = stream.recv() => panic!("unexpected {item:?}"),
            () = world.wait_for_commit(GROUP, TOPIC, 0, STUCK) => {}
        }

        assert!(!stuck.ack(), "it was accepted, though no commit will cover it");
        timeout(seconds(20), stream.recv()).await.unwrap_err();
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(STUCK));
    });
}
