//! Listing groups on the embedded broker.

use gracchus::GroupProtocol;
use gracchus::admin::{Admin, GroupFilter, GroupType};
use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::{ApiKey, GroupId, ListGroupsResponse};
use test_support::embedded::go_between::{GoBetween, edit, relayed};
use test_support::embedded::*;
use test_support::kafka::assert_mentions;

use super::{admin_of, described, joined};

async fn listed(admin: &Admin, filter: GroupFilter) -> Vec<String> {
    let groups = admin.list_groups_matching(&filter).await.unwrap();
    let line = |id, kind, state: Option<&str>| format!("{id} {kind} {}", state.unwrap_or("?"));
    groups.iter().map(|it| line(it.id(), it.group_type(), it.state())).collect()
}

#[test]
fn groups_are_filtered_by_type_state_and_protocol_type() {
    simulate(async || {
        let world = World::new(3, 1, 0);
        let client = world.client().connect().await.unwrap();
        world.set_committed("idle", TOPIC, 0, 0);
        let _old = joined(client.consumer().group("old"), TOPIC).await;
        let new = client.consumer().group("new").group_protocol(GroupProtocol::Consumer);
        let _new = joined(new, TOPIC).await;
        let (admin, all) = (client.admin(), GroupFilter::all);
        let [idle, new, old] = ["idle classic Empty", "new consumer Stable", "old classic Stable"];
        assert_eq!(listed(&admin, GroupFilter::consumers()).await, [idle, new, old]);
        assert_eq!(listed(&admin, all().types([GroupType::Classic])).await, [idle, old]);
        assert_eq!(listed(&admin, all().states(["stable", "Dead"])).await, [new, old]);
        assert_eq!(listed(&admin, all().protocol_types([""])).await, [idle]);
        assert!(listed(&admin, all().types([])).await.is_empty());
        let both = all().states(["Stable"]).types(["CLASSIC".into()]);
        assert_eq!(listed(&admin, both).await, [old]);
    });
}

#[test]
fn an_old_broker_lists_groups_and_refuses_a_filter_of_states() {
    simulate(async || {
        let world = World::speaking(Versions::Kafka21, 3, 1, 0);
        world.set_committed("idle", TOPIC, 0, 0);
        let admin = admin_of(&world).await;
        assert_eq!(listed(&admin, GroupFilter::consumers()).await, ["idle classic ?"]);
        assert!(listed(&admin, GroupFilter::all().types([GroupType::Share])).await.is_empty());
        let refused = admin.list_groups_matching(&GroupFilter::all().states(["Empty"])).await;
        assert_eq!(refused.as_ref().unwrap_err().kind(), ErrorKind::Unsupported);
        assert_mentions(&refused.unwrap_err(), "Kafka 2.6");
    });
}

#[derive(Clone)]
struct WithOtherTypes;

impl GoBetween for WithOtherTypes {
    fn alter(&self, api_key: i16, version: i16, answer: &mut Vec<u8>) {
        let group = |id: &'static str, kind: &'static str, state: &'static str| {
            let group = ListedGroup::default().with_group_id(GroupId(id.into()));
            group.with_group_type(kind.into()).with_group_state(state.into())
        };
        if api_key == ApiKey::ListGroups as i16 {
            edit(answer, version, |answer: &mut ListGroupsResponse| {
                answer.groups = vec![group("a", "Streams", "NotReady"), group("b", "Novel", "Odd")];
            });
        }
    }
}

#[test]
fn a_type_that_we_do_not_know_is_kept_and_a_group_that_two_brokers_list_comes_once() {
    simulate(async || {
        let world = World::new(2, 1, 0);
        let admin = relayed(&world, WithOtherTypes).connect().await.unwrap().admin();
        assert_eq!(listed(&admin, GroupFilter::all()).await, ["a streams NotReady", "b novel Odd"]);
        assert_eq!(listed(&admin, GroupFilter::all().types(["novel".into()])).await.len(), 1);
        assert!(listed(&admin, GroupFilter::consumers()).await.is_empty());
    });
}

#[test]
fn the_coordinator_is_named_after_a_move_and_to_a_client_that_has_asked_nothing_yet() {
    simulate(async || {
        let world = World::new(3, 1, 0);
        world.set_committed(GROUP, TOPIC, 0, 0);
        let admin = world.client().connect_lazily().await.unwrap().admin();
        for broker in [2, 3] {
            world.move_coordinator(GROUP, broker);
            assert_eq!(described(&admin, GROUP).await.coordinator().unwrap().id(), broker);
        }
    });
}
