//! SCRAM credentials and delegation tokens.

use std::time::Duration;

use bytes::Bytes;
use gracchus_mock::codes::*;
use kafka_protocol::messages::alter_user_scram_credentials_request::{
    ScramCredentialDeletion, ScramCredentialUpsertion,
};
use kafka_protocol::messages::create_delegation_token_request::CreatableRenewers;
use kafka_protocol::messages::describe_delegation_token_request::DescribeDelegationTokenOwner;
use kafka_protocol::messages::describe_user_scram_credentials_request::UserName;
use kafka_protocol::messages::*;
use kafka_protocol::protocol::Request;
use tokio::net::TcpStream;

use super::site::{Site, text};
use crate::support::{Peer, cluster};

const DAY: i64 = 24 * 60 * 60 * 1000;

as_in_kafka!(credentials_are_checked_and_stored, tokens_are_issued_renewed_and_expired);

/// Each change is a mechanism with its iterations, or with none to delete it.
pub fn alteration(user: &str, changes: &[(i8, Option<i32>)]) -> AlterUserScramCredentialsRequest {
    let mut request = AlterUserScramCredentialsRequest::default();
    for &(mechanism, iterations) in changes {
        let deletion = ScramCredentialDeletion::default().with_name(text(user));
        let upsertion = ScramCredentialUpsertion::default()
            .with_name(text(user))
            .with_mechanism(mechanism)
            .with_salt(vec![1; 16].into())
            .with_salted_password(vec![2; 32].into());
        match iterations {
            Some(iterations) => request.upsertions.push(upsertion.with_iterations(iterations)),
            None => request.deletions.push(deletion.with_mechanism(mechanism)),
        }
    }
    request
}

async fn credentials_are_checked_and_stored(site: &Site) {
    let user = &*site.name("user");
    let describe = async |times| {
        let users = Some(vec![UserName::default().with_name(text(user)); times]);
        let response =
            site.call(&DescribeUserScramCredentialsRequest::default().with_users(users)).await;
        let mut own = response.results.into_iter().filter(|it| &*it.user == user);
        own.next().map(|it| {
            let mut found =
                Vec::from_iter(it.credential_infos.iter().map(|it| (it.mechanism, it.iterations)));
            found.sort();
            (it.error_code, found)
        })
    };
    site.check("nobody", describe(1).await, Some((RESOURCE_NOT_FOUND, vec![])));
    for (user, changes, expected) in [
        ("", &[(1, Some(4096))][..], UNACCEPTABLE_CREDENTIAL),
        (user, &[(1, Some(4095))], UNACCEPTABLE_CREDENTIAL),
        (user, &[(1, Some(16385))], UNACCEPTABLE_CREDENTIAL),
        (user, &[(3, Some(4096))], UNSUPPORTED_SASL_MECHANISM),
        (user, &[(1, None)], RESOURCE_NOT_FOUND),
        (user, &[(1, Some(4096)), (2, Some(4096))], DUPLICATE_RESOURCE),
        (user, &[(1, Some(4096))], NONE),
        (user, &[(2, None)], RESOURCE_NOT_FOUND),
        (user, &[(1, None), (2, Some(4096))], DUPLICATE_RESOURCE),
        (user, &[(2, Some(16384))], NONE),
    ] {
        let results = site.call(&alteration(user, changes)).await.results;
        site.check(changes, Vec::from_iter(results.iter().map(|it| it.error_code)), vec![expected]);
    }
    let both = Some((NONE, vec![(1, 4096), (2, 16384)]));
    site.eventually(async || describe(1).await, both.clone()).await;
    site.check("all users", describe(0).await, both);
    site.check("twice", describe(2).await, Some((DUPLICATE_RESOURCE, vec![])));
    for mechanism in [1, 2] {
        site.call(&alteration(user, &[(mechanism, None)])).await;
    }
    site.eventually(async || describe(0).await, None).await;
}

async fn logged_in<R: Request>(site: &Site, address: Option<&str>, request: &R) -> R::Response {
    let Some(address) = address else { return site.call(request).await };
    // The node's sessions are short, so on a loaded machine one may end before it is used.
    for _ in 0..10 {
        let mut peer = Peer(TcpStream::connect(address).await.unwrap());
        peer.call(&SaslHandshakeRequest::default().with_mechanism(text("PLAIN")), 1).await;
        let login =
            SaslAuthenticateRequest::default().with_auth_bytes("\0alice\0alice-secret".into());
        assert_eq!(peer.call(&login, 2).await.error_code, NONE);
        if let Some(response) = peer.try_call(request, R::VERSIONS.max).await {
            return response;
        }
    }
    panic!("the node closes every connection");
}

fn renewal(hmac: &Bytes, period: i64) -> RenewDelegationTokenRequest {
    RenewDelegationTokenRequest::default().with_hmac(hmac.clone()).with_renew_period_ms(period)
}

fn expiry(hmac: &Bytes, period: i64) -> ExpireDelegationTokenRequest {
    ExpireDelegationTokenRequest::default()
        .with_hmac(hmac.clone())
        .with_expiry_time_period_ms(period)
}

async fn tokens_are_issued_renewed_and_expired(site: &Site) {
    let address = site.login_address();
    let at = address.as_deref();
    let create = async |renewer_type, lifetime| {
        let renewer = CreatableRenewers::default().with_principal_type(text(renewer_type));
        let request = CreateDelegationTokenRequest::default()
            .with_owner_principal_type(Some(text("User")))
            .with_owner_principal_name(Some(site.name("owner")))
            .with_renewers(
                [site.name("renewer"), text("alice")]
                    .map(|it| renewer.clone().with_principal_name(it))
                    .into(),
            );
        logged_in(site, at, &request.with_max_lifetime_ms(lifetime)).await
    };
    let count = async |names: &[&str]| {
        let owner = DescribeDelegationTokenOwner::default().with_principal_type(text("User"));
        let owners = names.iter().map(|it| owner.clone().with_principal_name(site.name(it)));
        let request = DescribeDelegationTokenRequest::default().with_owners(Some(owners.collect()));
        logged_in(site, at, &request).await.tokens.len()
    };
    site.check("a group", create("Group", -1).await.error_code, INVALID_PRINCIPAL_TYPE);
    let (long, short) = (create("User", 30 * DAY).await, create("User", DAY / 2).await);
    for (token, expected) in [(&long, [DAY, 7 * DAY]), (&short, [DAY / 2; 2])] {
        let ends = [token.expiry_timestamp_ms, token.max_timestamp_ms];
        site.check("lifetimes", ends.map(|it| it - token.issue_timestamp_ms), expected);
    }
    site.eventually(async || count(&["owner"]).await, 2).await;
    for (names, expected) in [(&["renewer"][..], 2), (&["other"], 0), (&[], 0)] {
        site.check(names, count(names).await, expected);
    }

    let days = |end| (end - long.issue_timestamp_ms) / DAY;
    let renewed = logged_in(site, at, &renewal(&long.hmac, 3 * DAY)).await;
    site.check("a long renewal", days(renewed.expiry_timestamp_ms), 1);
    let postponed = logged_in(site, at, &expiry(&long.hmac, 3 * DAY)).await;
    site.check("a late expiry", days(postponed.expiry_timestamp_ms), 3);
    let renewed = logged_in(site, at, &renewal(&short.hmac, -1)).await;
    site.check("the latest expiry", renewed.expiry_timestamp_ms, short.max_timestamp_ms);
    for token in [&long, &short] {
        assert_eq!(logged_in(site, at, &expiry(&token.hmac, -1)).await.error_code, NONE);
    }
    site.eventually(async || count(&["owner"]).await, 0).await;
    let gone = logged_in(site, at, &renewal(&long.hmac, -1)).await;
    site.check("a token that is gone", gone.error_code, DELEGATION_TOKEN_NOT_FOUND);
}

#[tokio::test(start_paused = true)]
async fn tokens_expire_by_tokios_clock() {
    let cluster = cluster(1, 1);
    let mut peer = Peer::of(&cluster, 1).await;
    let token = peer.call(&CreateDelegationTokenRequest::default(), 3).await;
    assert_eq!(&*token.principal_name, "ANONYMOUS");
    tokio::time::sleep(Duration::from_millis(DAY as u64)).await;
    let renewed = peer.call(&renewal(&token.hmac, i64::MAX), 2).await;
    assert_eq!(renewed.expiry_timestamp_ms, token.issue_timestamp_ms + 2 * DAY);
    tokio::time::sleep(Duration::from_millis(DAY as u64 + 1)).await;
    assert_eq!(peer.call(&renewal(&token.hmac, -1), 2).await.error_code, DELEGATION_TOKEN_EXPIRED);
}
