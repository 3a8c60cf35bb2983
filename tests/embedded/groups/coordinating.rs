//! A member that only coordinates.

use gracchus::Stop;
use test_support::embedded::*;
use test_support::team::on_world::*;

async fn next_event(member: &mut gracchus::Consumer) -> (&'static str, usize) {
    match member.poll().await.unwrap() {
        Event::Assigned(partitions) => ("assigned", partitions.len()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn it_reads_and_looks_up_nothing_and_commits_only_what_it_is_told_to() {
    simulate(async || {
        for protocol in Protocol::ALL {
            let team = Team::new(protocol);
            team.fill(0, 10);
            let mut member = team.join_with("a", |c| c.coordinate_only(true)).await;
            let handle = member.handle();
            settle([&mut member], [2]).await;
            member.run_for(seconds(20)).await;
            member.commit().await.unwrap();
            let reading = [Api::Fetch, Api::ListOffsets, Api::OffsetFetch, Api::OffsetCommit];
            assert!(team.requests().iter().all(|request| !reading.contains(&request.api())));
            assert_eq!(member.seek((TOPIC, 0), 1).unwrap_err().kind(), ErrorKind::Usage);
            assert_eq!(member.position((TOPIC, 0)).await.unwrap_err().kind(), ErrorKind::Usage);

            team.create_topic("other", 1);
            let both = [(TOPIC, 0), ("other", 0)];
            member.commit_offsets(both.map(|partition| (partition, 3)));
            let committed = handle.committed(both).await.unwrap();
            assert_eq!(Vec::from_iter(committed.values().map(|it| it.offset())), [3, 3]);
            assert_eq!(handle.group_member(), member.group_member());
            member.close().await.unwrap();
            assert_eq!(team.commits(0), [3]);
        }
    });
}

#[test]
fn it_hears_of_a_rebalance_that_gives_it_nothing() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let builder =
            world.client().connect().await.unwrap().consumer().group(GROUP).coordinate_only(true);
        let mut member = builder.clone().subscribe(["missing"]).unwrap();
        assert_eq!(next_event(&mut member).await, ("assigned", 0));
        assert_eq!(builder.clone().assign([(TOPIC, 0)]).unwrap_err().kind(), ErrorKind::Usage);
        assert_eq!(builder.stop(Stop::Latest).build().unwrap_err().kind(), ErrorKind::Config);
    });
}
