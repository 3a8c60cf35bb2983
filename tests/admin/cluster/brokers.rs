//! What we and Java read of brokers, features and the quorum.

use std::collections::BTreeMap;

use gracchus::admin::ReplicationFactorChange::Allow;
use gracchus::admin::{ElectionType, FeatureUpdate, QuorumListener};
use gracchus::{Client, ErrorKind, Sasl};
use serde_json::json;
use test_support::kafka::*;
use test_support::programs::ask_secure_cluster;

real_only!(
    brokers_have_the_racks_that_java_sees,
    the_quorum_is_the_one_that_java_sees,
    features_are_read_and_their_changes_checked,
    a_user_without_rights_may_not_manage_the_cluster,
);

const INVALID_UPDATE_VERSION: i16 = 95;

async fn brokers_have_the_racks_that_java_sees(kafka: RealKafka) {
    let cluster = kafka.client().await.admin().describe_cluster().await.unwrap();
    let ours = Vec::from_iter(cluster.brokers().iter().map(|it| {
        let address = format!("{}:{}", it.host(), it.port());
        json!({"id": it.id(), "address": address, "rack": it.rack(), "fenced": it.is_fenced()})
    }));
    assert_eq!(json!(ours), kafka.ask_java("describe_brokers", json!({})).await);
    assert_eq!(cluster.brokers()[0].rack(), Some("rack-1"));
}

async fn the_quorum_is_the_one_that_java_sees(kafka: RealKafka) {
    let admin = kafka.client().await.admin();
    let url = |at: &QuorumListener| format!("{}://{}:{}", at.name(), at.host(), at.port());
    // A loaded machine may hold an election between the two.
    eventually("the same quorum", async || {
        let theirs = kafka.ask_java("describe_quorum", json!({})).await;
        let ours = admin.describe_metadata_quorum().await.unwrap();
        let voters = Vec::from_iter(ours.voters().iter().map(|it| {
            json!({"id": it.id(), "listeners": Vec::from_iter(it.listeners().iter().map(url))})
        }));
        let leader = ours.voters().iter().find(|it| Some(it.id()) == ours.leader()).unwrap();
        assert!(leader.log_end_offset() >= Some(ours.high_watermark()));
        assert!(leader.last_fetch_timestamp() > Some(oracle::now_millis() - 3_600_000));
        json!([ours.leader(), ours.leader_epoch(), voters])
            == json!([theirs["leader"], theirs["epoch"], theirs["voters"]])
            && Some(ours.high_watermark()) >= theirs["high_watermark"].as_i64()
    })
    .await;
}

async fn features_are_read_and_their_changes_checked(kafka: RealKafka) {
    const FEATURE: &str = "transaction.version";
    let admin = kafka.client().await.admin();
    let features = admin.describe_features().await.unwrap();
    let level = features.finalized()[FEATURE];
    let check = async |update| admin.validate_only().update_features([update]).await.all();
    check(FeatureUpdate::safe_downgrade(FEATURE, level - 1)).await.unwrap();
    for refused in [FeatureUpdate::upgrade(FEATURE, level - 1), FeatureUpdate::upgrade("none", 1)] {
        assert_eq!(check(refused).await.unwrap_err().code(), Some(INVALID_UPDATE_VERSION));
    }

    let supported = features.supported().iter().map(|(name, it)| (name, [it.start(), it.end()]));
    assert_eq!(
        json!({"supported": BTreeMap::from_iter(supported), "finalized": features.finalized()}),
        kafka.ask_java("describe_features", json!({})).await
    );
    assert!(features.epoch() > Some(0));
}

async fn a_user_without_rights_may_not_manage_the_cluster(_: RealKafka) {
    let client = Client::builder(ask_secure_cluster("address sasl_plaintext"));
    let admin =
        client.sasl(Sasl::plain("nobody", "nobody-secret")).connect().await.unwrap().admin();
    let (at, update) = (("none", 0), FeatureUpdate::upgrade("none", 1));
    let refusals = [
        admin.elect_leaders(ElectionType::Preferred, [at]).await.all().unwrap_err(),
        admin.elect_all_leaders(ElectionType::Preferred).await.unwrap_err(),
        admin.reassign_partitions([(at, [1])], Allow).await.all().unwrap_err(),
        admin.list_reassignments().await.unwrap_err(),
        admin.describe_log_dirs([1]).await.all().unwrap_err(),
        admin.alter_replica_log_dirs([(("none", 0, 1), "/none")]).await.all().unwrap_err(),
        admin.update_features([update]).await.all().unwrap_err(),
        admin.describe_metadata_quorum().await.unwrap_err(),
        admin.unregister_brokers([9]).await.all().unwrap_err(),
    ];
    for error in refusals {
        assert_eq!(
            (error.kind(), error.may_be_written()),
            (ErrorKind::Authorization, false),
            "{error}"
        );
    }
}
