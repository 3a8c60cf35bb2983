//! Administration that needs a dead node, or that changes the whole cluster.

use gracchus::admin::ReplicationFactorChange::Allow;
use gracchus::admin::{ElectionOutcome, ElectionType, FeatureUpdate};
use serde_json::{Value, json};
use test_support::kafka::*;

on_own_cluster!(a_dead_broker_is_worked_around_and_unregistered, a_feature_goes_down_and_up);

const ELIGIBLE_LEADERS_NOT_AVAILABLE: i16 = 83;
const PREFERRED_LEADER_NOT_AVAILABLE: i16 = 80;
const BROKER_ID_NOT_REGISTERED: i16 = 102;

async fn a_dead_broker_is_worked_around_and_unregistered(cluster: OwnCluster) {
    let configs = json!({"min.insync.replicas": 1});
    let topic = cluster.placed_topic(&[&[3], &[1], &[1]], configs).await;
    let [stranded, healthy, stuck] = [0, 1, 2].map(|index| topic.partition(index));
    let admin = cluster.client().await.admin();
    let java = async |operation| {
        let fields = json!({"topic": topic.name, "fenced": true});
        // A client that is given the dead node may wait for it.
        let running = format!("127.0.0.1:{}", cluster.port_of(1));
        oracle::ask(&running, operation, fields).await
    };
    let leader_becomes = async |index: usize, leader: Value| {
        eventually("the leader", async || java("describe_topic").await[index]["leader"] == leader)
            .await;
    };
    admin.reassign_partitions([(&healthy, [2, 1])], Allow).await.all().unwrap();
    eventually("the copy", async || admin.list_reassignments().await.unwrap().is_empty()).await;
    cluster.kill(3).await;
    leader_becomes(0, Value::Null).await;
    eventually("broker 3 to be fenced", async || {
        let described = admin.describe_cluster_with_fenced_brokers().await.unwrap();
        described.brokers().iter().map(|broker| broker.is_fenced()).eq([false, false, true])
    })
    .await;
    eventually("Java to agree", async || java("describe_brokers").await[2]["fenced"] == true).await;

    // A move to a dead broker stays under way.
    let fields = json!({"topic": topic.name, "partition": 2, "replicas": [3, 2]});
    cluster.ask_java("start_reassignment", fields).await;
    let moving = admin.list_reassignments().await.unwrap().remove(&stuck).unwrap();
    assert_eq!((moving.target_replicas(), moving.original_replicas()), (vec![3, 2], vec![1]));
    // Repeating it, as after a lost answer, changes nothing.
    admin.reassign_partitions([(&stuck, [3, 2])], Allow).await.all().unwrap();
    let described = admin.describe_reassignments([&stuck, &healthy]).await.all().unwrap();
    assert_eq!(Vec::from_iter(described.into_values()), [None, Some(moving.clone())]);
    let listed = &java("list_reassignments").await[0];
    assert_eq!(
        json!([moving.replicas(), moving.adding_replicas(), moving.removing_replicas()]),
        json!([listed["replicas"], listed["adding"], listed["removing"]])
    );
    admin.cancel_reassignments([&stuck]).await.all().unwrap();
    assert_eq!(java("list_reassignments").await, json!([]));

    let refused = admin.elect_leaders(ElectionType::Unclean, [&stranded]).await.all();
    assert_eq!(refused.unwrap_err().code(), Some(ELIGIBLE_LEADERS_NOT_AVAILABLE));
    admin.reassign_partitions([(&stranded, [3, 1])], Allow).await.all().unwrap();
    let all = admin.elect_all_leaders(ElectionType::Preferred).await.unwrap();
    assert_eq!(all[&stranded].as_ref().unwrap_err().code(), Some(PREFERRED_LEADER_NOT_AVAILABLE));
    assert!(!all.contains_key(&stuck));
    leader_becomes(1, json!(2)).await;
    let unclean = admin.elect_leaders(ElectionType::Unclean, [&stranded, &healthy]).await.all();
    let outcomes = Vec::from_iter(unclean.unwrap().into_values());
    assert_eq!(outcomes, [ElectionOutcome::Elected, ElectionOutcome::NotNeeded]);
    leader_becomes(0, json!(1)).await;
    admin.delete_topics([&topic.name]).await.all().unwrap();

    // The node registers again when it is restarted for the next test.
    let unregistered = admin.unregister_brokers([3, 9]).await;
    assert!(unregistered[&3].is_ok());
    assert_eq!(unregistered[&9].as_ref().unwrap_err().code(), Some(BROKER_ID_NOT_REGISTERED));
    eventually("broker 3 to be gone", async || java("describe_brokers").await[2].is_null()).await;
}

async fn a_feature_goes_down_and_up(cluster: OwnCluster) {
    // No other test uses it.
    const FEATURE: &str = "streams.version";
    let admin = cluster.client().await.admin();
    let becomes = async |level: Option<i16>| {
        eventually("the level", async || {
            let theirs = cluster.ask_java("describe_features", json!({})).await;
            let ours = admin.describe_features().await.unwrap();
            theirs["finalized"][FEATURE] == json!(level)
                && ours.finalized().get(FEATURE) == level.as_ref()
        })
        .await;
    };
    admin.update_features([FeatureUpdate::safe_downgrade(FEATURE, 0)]).await.all().unwrap();
    becomes(None).await;
    cluster.ask_java("upgrade_feature", json!({"feature": FEATURE, "level": 1})).await;
    becomes(Some(1)).await;
    admin.update_features([FeatureUpdate::unsafe_downgrade(FEATURE, 0)]).await.all().unwrap();
    becomes(None).await;
    admin.update_features([FeatureUpdate::upgrade(FEATURE, 1)]).await.all().unwrap();
    becomes(Some(1)).await;
}
