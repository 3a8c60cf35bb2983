//! Members whose group has been deleted, or is not of their protocol.

use test_support::embedded::*;

async fn member(world: &World, seed: u64, protocol: Protocol) -> Reader {
    let client = world.client().replayable(seed).connect().await.unwrap();
    let member =
        protocol.quick(client.consumer()).group(GROUP).reset(OffsetResetStrategy::Earliest);
    Reader::new(member.auto_commit(false).subscribe([TOPIC]).unwrap())
}

#[test]
fn a_member_whose_group_was_deleted_loses_its_partitions_and_joins_afresh() {
    simulate_each(Protocol::ALL.into_iter(), async |protocol| {
        let world = World::new(1, 1, 100);
        let mut member = member(&world, 1, protocol).await;
        member.read_to(0, 100).await;
        member.commit().await.unwrap();
        let admin = world.client().connect().await.unwrap().admin();
        let cut_off = [Api::Heartbeat, Api::ConsumerGroupHeartbeat];
        cut_off.into_iter().for_each(|api| drop(world.inject(Fault::on(api).disconnect())));
        sleep(seconds(1)).await;
        world.expel_member(GROUP, world.members(GROUP)[0].id());
        admin.delete_groups([GROUP]).await.all().unwrap();
        world.clear_faults();

        member.expect(0, 0);
        let errors = member.errors_during(seconds(10)).await;
        assert_eq!(member.next(0), 100, "{errors:?}");
        assert!(member.events.iter().any(|event| matches!(event, Event::Lost(_))));
        member.commit().await.unwrap();
        assert_eq!(world.committed(GROUP, TOPIC, 0), Some(100));
    });
}

/// The broker gives the same code here, and joining afresh does not help.
#[test]
fn a_member_that_a_classic_group_refuses_says_so_and_does_not_spin() {
    simulate(async || {
        let world = World::new(1, 1, 100);
        let mut classic = member(&world, 1, Protocol::Eager).await;
        classic.read_to(0, 100).await;
        let mut newcomer = member(&world, 2, Protocol::Kip848).await;
        let errors = newcomer.errors_during(seconds(10)).await;
        assert_eq!(errors.last().and_then(|error| error.code()), Some(codes::GROUP_ID_NOT_FOUND));
        let heartbeats = world.sent(Api::ConsumerGroupHeartbeat).len();
        assert!(heartbeats < 100, "{heartbeats} heartbeats");

        classic.close().await.unwrap();
        newcomer.errors_during(seconds(10)).await;
        assert_eq!(newcomer.next(0), 100);
    });
}
