//! Group members, whose partitions are committed as they are given up.

use super::*;

/// Each protocol, on a broker with and without topic ids in its commits.
fn each_way() -> impl Iterator<Item = (Connecting, Protocol)> {
    let clients: [Connecting; 2] = [by_id, by_name];
    clients.into_iter().flat_map(|client| Protocol::ALL.map(|protocol| (client, protocol)))
}

/// Runs a scenario with a paused member whose topic has just been replaced.
fn with_a_paused_member(scenario: impl AsyncFn(&World, Reader) + Send + 'static) {
    simulate_each(each_way(), async move |(client, protocol)| {
        let world = old_world();
        world.create_topic("refunds", 1);
        let member = protocol.quick(in_group(client(&world)).await).subscribe([TOPIC]).unwrap();
        let mut member = Reader::new(member);
        finish_and_pause(&world, &mut member).await;
        world.recreate(NEW);
        scenario(&world, member).await;
        assert_nothing_is_passed(&world);

        let heir = protocol.quick(in_group(client(&world).replayable(2)).await);
        Reader::new(heir.subscribe([TOPIC]).unwrap()).take(NEW as usize).await;
    });
}

#[test]
fn a_member_that_closes_leaves_the_new_topic_whole() {
    with_a_paused_member(async |_, member| {
        member.close().await.err().iter().for_each(assert_refused_as_outdated);
    });
}

#[test]
fn a_member_that_subscribes_to_another_topic_leaves_the_new_one_whole() {
    with_a_paused_member(async |_, mut member| {
        member.subscribe(["refunds"]).unwrap();
        member.run_for(seconds(30)).await;
        assert_eq!(member.assignment(), [("refunds", 0).into()]);
        member.close().await.err().iter().for_each(assert_refused_as_outdated);
    });
}

#[test]
fn a_member_that_stops_polling_leaves_the_new_topic_whole() {
    with_a_paused_member(async |world, _member| {
        sleep(seconds(6 * 60)).await;
        assert!(world.members(GROUP).is_empty());
    });
}

#[test]
fn a_member_that_joins_is_handed_its_partition_of_the_new_topic_whole() {
    simulate_each(each_way(), async |(client, protocol)| {
        let world = World::new(2, 2, OLD);
        let join = async |seed| {
            let member = protocol.quick(in_group(client(&world).replayable(seed)).await);
            Reader::new(member.subscribe([TOPIC]).unwrap())
        };
        let mut first = join(1).await;
        first.read_to(1, OLD).await;
        finish_and_pause(&world, &mut first).await;
        world.recreate(NEW);

        let mut second = join(2).await;
        tokio::select! {
            () = second.take(NEW as usize) => {}
            () = async { loop { first.consumer.poll().await.unwrap(); } } => {}
        }
        assert_eq!(second.assignment().len(), 1);
    });
}

/// To the coordinator the new topic's partition has no owner yet, and may go to another member.
#[test]
fn a_kip_848_member_reads_a_new_topic_only_once_it_has_been_assigned_that() {
    simulate(async || {
        let world = old_world();
        let consumer = in_group(world.client().metadata_max_age(millis(200))).await;
        let consumer = consumer.group_protocol(gracchus::GroupProtocol::Consumer);
        let mut reader = Reader::new(consumer.subscribe([TOPIC]).unwrap());
        reader.take(OLD as usize).await;
        let held = world.inject(Fault::on(Api::ConsumerGroupHeartbeat).delay(seconds(10)));
        world.recreate(NEW);

        reader.run_for(seconds(8)).await;
        assert_eq!((reader.next(0), reader.take_resets()), (OLD, vec![]));
        held.remove();
        reader.expect(0, 0);
        reader.take(NEW as usize).await;
    });
}
