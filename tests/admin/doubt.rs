//! What is said of a change whose outcome is unknown, and what is not sent again.

use gracchus::admin::{
    Acl, AclFilter, AclOperation, AclResource, AclResourceType, FeatureUpdate, NewTopic,
};
use test_support::embedded::*;
use test_support::kafka::assert_mentions;

#[test]
fn a_check_whose_answer_is_lost_leaves_no_doubt() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let admin = world.client().connect().await.unwrap().admin().validate_only();
        world.inject(Fault::on(Api::CreateTopics).times(1).lose_reply());
        let error = admin.create_topics([NewTopic::new(TOPIC)]).await.all().unwrap_err();
        assert_eq!((error.kind(), error.may_be_written()), (ErrorKind::TopicExists, false));
    });
}

#[test]
fn a_fence_that_has_begun_stays_in_doubt_whatever_follows() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let admin = world.client().connect().await.unwrap().admin();
        for code in [codes::CONCURRENT_TRANSACTIONS, codes::INVALID_REQUEST] {
            world.inject(Fault::on(Api::InitProducerId).times(1).error(code));
        }
        let error = admin.fence_producers(["billing"]).await.all().unwrap_err();
        assert_eq!((error.code(), error.may_be_written()), (Some(codes::INVALID_REQUEST), true));
    });
}

#[test]
fn a_deletion_of_acls_whose_answer_is_too_large_is_not_sent_again() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let admin = world.client().max_response_bytes(1 << 20).connect().await.unwrap().admin();
        let acl =
            |n| Acl::allow(format!("User:{n:0>2000}"), AclOperation::Read, AclResource::topic("t"));
        admin.create_acls((0..600).map(acl)).await.all().unwrap();
        let filters = [AclResourceType::Topic, AclResourceType::Group];
        let deleted = admin.delete_acls(filters.map(|it| AclFilter::any().resource_type(it))).await;
        assert!(deleted.all().unwrap_err().may_be_written());
        assert_eq!(world.sent(Api::DeleteAcls).len(), 1);
    });
}

#[test]
fn one_wrong_feature_stops_the_others() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let admin = world.client().connect().await.unwrap().admin();
        let updates = [("transaction.version", 2), ("group.version", 0)];
        let results =
            admin.update_features(updates.map(|(it, to)| FeatureUpdate::upgrade(it, to))).await;
        assert!(results.values().all(Result::is_err) && world.sent(Api::UpdateFeatures).is_empty());
    });
}

#[test]
fn an_operation_that_a_broker_does_not_know_is_not_sent() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        world.limit_versions(Api::ListTransactions, 0..=1);
        let admin = world.client().connect().await.unwrap().admin();
        let id = AclResource::new(AclResourceType::TransactionalId, "billing");
        let [new, old] = [AclOperation::TwoPhaseCommit, AclOperation::Write]
            .map(|operation| Acl::allow("User:a", operation, id.clone()));
        let results = admin.create_acls([new.clone(), old.clone()]).await;
        assert!(results[&old].is_ok());
        assert_mentions(results[&new].as_ref().unwrap_err(), "Kafka 4.1");
    });
}
