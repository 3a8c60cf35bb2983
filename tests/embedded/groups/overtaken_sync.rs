//! A cooperative member whose sync is overtaken by the next rebalance.

use test_support::embedded::*;
use test_support::team::on_world::*;

/// Its join has put it in a new generation, so the group refuses what it sends under the old one.
#[test]
fn a_member_whose_sync_is_overtaken_can_still_release_and_commit() {
    simulate(async || {
        let team = Team::new(Protocol::Cooperative);
        team.create_topic("other", 1);
        let mut first = team.reading_member("a").await;
        let generation = first.group_member().unwrap().generation();

        let held = Fault::on(Api::SyncGroup).when(from("a")).times(1).delay(seconds(5));
        let held = team.inject(held);
        let _second = team.join("b").await;
        while held.hits() == 0 {
            first.run_for(millis(100)).await;
        }
        let _third = team.join("c").await;
        // The member must now give its partitions up before it can join again.
        first.subscribe(["other"]).unwrap();
        assert_ne!(team.committed_offsets(), team.progress());

        first.work_until(|member| member.owned.is_empty()).await;
        assert_eq!(team.sent(Api::SyncGroup).iter().filter(|r| from("a")(r)).count(), 2);
        assert_eq!(first.group_member().map(|it| it.generation()), Some(generation + 1));
        // Heartbeats go on while the application finishes.
        sleep(3 * HEARTBEAT).await;
        first.commit().await.unwrap();

        assert_eq!(team.committed_offsets(), team.progress());
        first.run_for(seconds(10)).await;
        assert_eq!((numbers(&first.revoked), numbers(&first.lost)), (vec![0, 1], vec![]));
        assert!(first.errors.is_empty(), "{:?}", first.errors);
    });
}
