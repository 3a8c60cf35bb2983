//! Lost answers, old brokers, bad input and long lists, on the embedded broker.

use std::time::Duration;

use gracchus::Error;
use gracchus::admin::AclOperation::{CreateTokens, Read};
use gracchus::admin::ScramMechanism::{Sha256, Sha512};
use gracchus::admin::{
    Acl, AclFilter, AclResource, AclResourceType, Admin, NewDelegationToken, QuotaChanges,
    QuotaEntity, QuotaFilter, ScramChange,
};
use test_support::embedded::*;

async fn admin(world: &World) -> Admin {
    world.client().connect().await.unwrap().admin()
}

fn reader(of: &str) -> Acl {
    Acl::allow("User:alice", Read, AclResource::topic(of))
}

fn limit(user: &str) -> (QuotaEntity, QuotaChanges) {
    (QuotaEntity::user(user), QuotaChanges::new().set("producer_byte_rate", 1000))
}

fn lose_next_reply(world: &World, api: Api) {
    world.clear_requests();
    world.inject(Fault::on(api).times(1).lose_reply());
}

#[track_caller]
fn assert_says(error: Error, kind: ErrorKind, cause: &str) {
    assert!(error.kind() == kind && error.to_string().contains(cause), "{error:?}");
    assert!(!error.may_be_written(), "{error}");
}

#[test]
fn a_lost_creation_of_acls_is_repeated_and_a_lost_deletion_is_left_in_doubt() {
    simulate(async || {
        let world = World::new(3, 1, 0);
        let admin = admin(&world).await;
        lose_next_reply(&world, Api::CreateAcls);
        admin.create_acls([reader("a")]).await.all().unwrap();
        assert_eq!(world.sent(Api::CreateAcls).len(), 2);
        assert_eq!(admin.describe_acls(AclFilter::any()).await.unwrap(), [reader("a")]);

        lose_next_reply(&world, Api::DeleteAcls);
        let error = admin.delete_acls([reader("a")]).await.all().unwrap_err();
        assert!(error.may_be_written() && !error.is_retriable(), "{error}");
        assert_eq!(world.sent(Api::DeleteAcls).len(), 1);
        assert_eq!(admin.describe_acls(AclFilter::any()).await.unwrap(), []);
    });
}

#[test]
fn lost_changes_of_quotas_and_passwords_succeed() {
    simulate(async || {
        let world = World::new(3, 1, 0);
        let admin = admin(&world).await;
        lose_next_reply(&world, Api::AlterClientQuotas);
        admin.alter_client_quotas([limit("alice")]).await.all().unwrap();
        assert_eq!(world.sent(Api::AlterClientQuotas).len(), 2);

        let delete = ScramChange::delete("alice", Sha256);
        for (change, users) in
            [(ScramChange::set("alice", Sha256, "pencil"), 1), (delete.clone(), 0)]
        {
            lose_next_reply(&world, Api::AlterUserScramCredentials);
            admin.alter_scram_users([change]).await.all().unwrap();
            assert_eq!(world.sent(Api::AlterUserScramCredentials).len(), 2);
            assert_eq!(admin.list_scram_users().await.unwrap().len(), users);
        }
        assert!(!admin.alter_scram_users([delete]).await.all().unwrap_err().may_be_written());
    });
}

#[test]
fn a_lost_token_is_not_created_twice_and_its_lost_renewal_and_end_succeed() {
    simulate(async || {
        let world = World::new(3, 1, 0);
        let admin = admin(&world).await;
        lose_next_reply(&world, Api::CreateDelegationToken);
        let error = admin.create_delegation_token(NewDelegationToken::new()).await.unwrap_err();
        assert!(error.may_be_written() && !error.is_retriable(), "{error}");
        let [token] = &admin.list_delegation_tokens().await.unwrap()[..] else { panic!("not one") };

        lose_next_reply(&world, Api::RenewDelegationToken);
        admin.renew_delegation_token(token.hmac(), None).await.unwrap();
        assert_eq!(world.sent(Api::RenewDelegationToken).len(), 2);
        lose_next_reply(&world, Api::ExpireDelegationToken);
        admin.expire_delegation_token(token.hmac(), Duration::ZERO).await.unwrap();
        assert_eq!(world.sent(Api::ExpireDelegationToken).len(), 2);
        let error = admin.expire_delegation_token(token.hmac(), Duration::ZERO).await.unwrap_err();
        assert_says(error, ErrorKind::Broker, "NotFound");
    });
}

#[test]
fn an_old_broker_is_told_from_the_release_that_is_needed() {
    simulate(async || {
        let world = World::speaking(Versions::Kafka21, 1, 1, 0);
        let admin = admin(&world).await;
        let owner = AclResource::new(AclResourceType::User, "User:bob");
        let recent = Acl::allow("User:alice", CreateTokens, owner);
        let created = admin.create_acls([reader("a"), recent.clone()]).await;
        let deleted = admin.delete_acls([reader("a"), recent.clone()]).await;
        assert_eq!(deleted[&reader("a").into()].as_ref().unwrap(), &[reader("a")]);
        let for_bob = NewDelegationToken::new().owner("User:bob");
        let operations = async |of| admin.authorized_operations([of]).await.all().unwrap_err();
        for (error, release) in [
            (created.all().unwrap_err(), "3.3"),
            (deleted.all().unwrap_err(), "3.3"),
            (admin.describe_acls(recent.into()).await.unwrap_err(), "3.3"),
            (admin.create_delegation_token(for_bob).await.unwrap_err(), "3.3"),
            (admin.describe_client_quotas(QuotaFilter::any()).await.unwrap_err(), "2.6"),
            (admin.alter_client_quotas([limit("a")]).await.all().unwrap_err(), "2.6"),
            (admin.list_scram_users().await.unwrap_err(), "2.7"),
            (
                admin
                    .alter_scram_users([ScramChange::delete("a", Sha256)])
                    .await
                    .all()
                    .unwrap_err(),
                "2.7",
            ),
            (operations(AclResource::cluster()).await, "2.3"),
            (operations(AclResource::group(GROUP)).await, "2.3"),
        ] {
            assert_says(error, ErrorKind::Unsupported, &format!("Kafka {release}"));
        }
    });
}

#[test]
fn bad_input_and_changes_that_cannot_be_validated_are_not_sent() {
    simulate(async || {
        let world = World::new(1, 1, 0);
        let admin = admin(&world).await;
        world.clear_requests();
        let acl = async |acl| admin.create_acls([acl]).await.all().unwrap_err();
        let quota =
            async |of| admin.alter_client_quotas([(of, limit("").1)]).await.all().unwrap_err();
        let users = async |changes: &[ScramChange]| {
            admin.alter_scram_users(changes.to_vec()).await.all().unwrap_err()
        };
        let token = async |new| admin.create_delegation_token(new).await.unwrap_err();
        let (set, checker) = (ScramChange::set("alice", Sha256, "pencil"), admin.validate_only());
        let prefix = AclResource::topic("a").prefixed();
        for (error, cause) in [
            (acl(Acl::allow("alice", Read, AclResource::cluster())).await, "User:NAME"),
            (acl(reader("")).await, "cannot be empty"),
            (acl(reader("a").for_host("")).await, "host"),
            (
                acl(Acl::allow("User:a", Read, AclResource::new(AclResourceType::Cluster, "x")))
                    .await,
                "kafka-cluster",
            ),
            (admin.authorized_operations([prefix]).await.all().unwrap_err(), "a topic or a group"),
            (quota(QuotaEntity::user("")).await, "cannot be empty"),
            (quota(QuotaEntity::default_ip().and(QuotaEntity::user("a"))).await, "IP address"),
            (users(&[ScramChange::set("", Sha256, "pencil")]).await, "name is empty"),
            (users(&[ScramChange::set("alice", Sha256, "")]).await, "password is empty"),
            (users(&[set.clone().iterations(u32::MAX)]).await, "16384"),
            (users(&[set.clone(), ScramChange::delete("alice", Sha256)]).await, "two changes"),
            (token(NewDelegationToken::new().owner("User:")).await, "User:NAME"),
            (token(NewDelegationToken::new().max_lifetime(Duration::ZERO)).await, "millisecond"),
            (admin.renew_delegation_token("not base64", None).await.unwrap_err(), "base64"),
            (checker.create_acls([reader("a")]).await.all().unwrap_err(), "validated"),
            (checker.delete_acls([reader("a")]).await.all().unwrap_err(), "validated"),
            (checker.alter_scram_users([set]).await.all().unwrap_err(), "validated"),
            (checker.expire_delegation_token("AAAA", seconds(0)).await.unwrap_err(), "validated"),
        ] {
            assert_says(error, ErrorKind::Usage, cause);
        }
        assert_eq!(world.requests().len(), 0);
    });
}

#[test]
fn the_number_of_requests_does_not_follow_the_items() {
    simulate(async || {
        let world = World::new(3, 1, 0);
        let admin = admin(&world).await;
        let names = Vec::from_iter((0..300).map(|number| format!("name-{number}")));
        let acls = || names.iter().map(|name| reader(name));
        admin.create_acls(acls()).await.all().unwrap();
        admin.delete_acls(acls()).await.all().unwrap();
        admin.alter_client_quotas(names.iter().map(|name| limit(name))).await.all().unwrap();
        let deletions =
            names.iter().flat_map(|it| [Sha256, Sha512].map(|of| ScramChange::delete(it, of)));
        assert_eq!(admin.alter_scram_users(deletions).await.len(), 600);
        assert_eq!(admin.describe_scram_users(&names).await.len(), 300);
        let resources =
            names.iter().flat_map(|it| [AclResource::topic(it), AclResource::group(it)]);
        assert_eq!(admin.authorized_operations(resources).await.len(), 600);
        assert!(world.requests().len() < 40, "{}", world.requests().len());
    });
}

#[test]
fn a_password_is_hashed_off_the_runtimes_thread() {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_all().max_blocking_threads(1).build().unwrap();
    runtime.block_on(async {
        let world = World::new(1, 1, 0);
        let admin = admin(&world).await;
        let (release, released) = std::sync::mpsc::channel::<()>();
        tokio::task::spawn_blocking(move || released.recv());
        let change = ScramChange::set("alice", Sha512, "pencil");
        let mut call = tokio::spawn(async move { admin.alter_scram_users([change]).await.all() });
        // The only thread for blocking work is taken, so the call cannot end.
        assert!(timeout(millis(300), &mut call).await.is_err());
        assert_eq!(world.sent(Api::AlterUserScramCredentials).len(), 0);
        drop(release);
        call.await.unwrap().unwrap();
    });
}
