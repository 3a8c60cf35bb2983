//! Session timeouts under KIP-848 that leave no room for a heartbeat.

use gracchus::{Consumer, GroupProtocol};
use test_support::embedded::*;

async fn join(world: &World, session_millis: u64) -> gracchus::Result<Consumer> {
    let member = world.client().connect().await.unwrap().consumer().group(GROUP);
    let member =
        member.group_protocol(GroupProtocol::Consumer).reset(OffsetResetStrategy::Earliest);
    member.session_timeout(millis(session_millis)).subscribe([TOPIC])
}

#[test]
fn the_builder_refuses_one_that_is_too_short() {
    simulate_each([0, 1, 39].into_iter(), async |session_millis| {
        let error = join(&World::new(1, 1, 10), session_millis).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(error.to_string().contains("session_timeout"), "{error}");
    });
}

#[test]
fn the_shortest_that_is_allowed_works() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        Reader::new(join(&world, 40).await.unwrap()).take(10).await;
    });
}
