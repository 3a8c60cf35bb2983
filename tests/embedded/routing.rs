//! How many requests and connections a call about many things takes.

use std::collections::BTreeSet;

use gracchus::admin::{ConfigResource, NewTopic, OffsetSpec};
use test_support::embedded::*;

fn names() -> impl Iterator<Item = String> {
    (0..3_000).map(|number| format!("topic-{number}"))
}

#[test]
fn three_thousand_topics_take_a_few_requests() {
    simulate(async || {
        let world = World::new(3, 1, 0);
        let admin = world.client().connect().await.unwrap().admin();
        world.inject(Fault::on_any().delay(millis(50)));
        let assert_few = |what: &str, done: usize| {
            let requests = world.requests().into_iter();
            let handshake = [Api::ApiVersions, Api::DescribeCluster];
            let count = requests.filter(|request| !handshake.contains(&request.api())).count();
            assert!(done == 3_000 && count <= 6, "{what}: {done} topics in {count} requests");
            world.clear_requests();
        };
        world.clear_requests();

        let created = admin.create_topics(names().map(NewTopic::new)).await;
        assert_few("create", created.all().unwrap().len());
        assert_few("describe", admin.describe_topics(names()).await.all().unwrap().len());
        let configs = admin.describe_configs(names().map(ConfigResource::Topic)).await;
        assert_few("describe configs", configs.all().unwrap().len());
        let ends = admin.list_offsets(names().map(|name| ((name, 0), OffsetSpec::Latest))).await;
        assert_few("list offsets", ends.all().unwrap().len());
        assert_few("delete", admin.delete_topics(names()).await.all().unwrap().len());
    });
}

#[test]
fn a_coordinator_is_looked_up_once_for_all_roles_until_it_moves() {
    simulate(async || {
        let world = World::new(3, 1, 10);
        let client = world.client().connect().await.unwrap();
        let (admin, consumer) = (client.admin(), client.consumer().group(GROUP).build().unwrap());
        for _ in 0..10 {
            admin.group_offsets(GROUP).await.unwrap();
        }
        let connections = world.sent(Api::OffsetFetch).into_iter().map(|it| it.connection());
        assert_eq!(BTreeSet::from_iter(connections).len(), 1);
        consumer.committed([(TOPIC, 0)]).await.unwrap();
        assert_eq!(world.sent(Api::FindCoordinator).len(), 1);

        world.move_coordinator(GROUP, world.coordinator(GROUP) % 3 + 1);
        admin.group_offsets(GROUP).await.unwrap();
        assert_eq!(world.sent(Api::FindCoordinator).len(), 2);
    });
}

#[test]
fn the_coordinators_of_many_groups_are_found_together() {
    simulate(async || {
        let world = World::new(3, 1, 0);
        let groups = || (0..300).map(|number| format!("group-{number}"));
        groups().for_each(|group| world.set_committed(&group, TOPIC, 0, 0));
        let admin = world.client().connect().await.unwrap().admin();
        assert_eq!(admin.delete_groups(groups()).await.all().unwrap().len(), 300);
        let counts = [Api::FindCoordinator, Api::DeleteGroups].map(|api| world.sent(api).len());
        assert_eq!(counts, [1, 3]);
    });
}
