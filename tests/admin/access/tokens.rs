use std::time::Duration;

use gracchus::ErrorKind;
use gracchus::admin::ScramMechanism::{Sha256, Sha512};
use gracchus::admin::{Admin, DelegationToken, NewDelegationToken};
use serde_json::{Value, json};
use test_support::kafka::oracle::{ask, now_millis, unique_name};
use test_support::kafka::*;

use super::{WITH_LOGIN, java_can_log_in, java_scram, log_in, superuser, unsigned};

const HOUR: Duration = Duration::from_secs(3600);
const HOUR_MS: i64 = 3_600_000;

real_only!(
    a_delegation_token_of_one_client_serves_the_other,
    a_delegation_token_is_managed_only_by_those_who_may,
);

fn in_java(token: &DelegationToken) -> Value {
    json!({
        "id": token.id(),
        "hmac": token.hmac(),
        "owner": token.owner(),
        "requester": token.requester(),
        "renewers": token.renewers(),
        "times": [token.issue_timestamp(), token.expiry_timestamp(), token.max_timestamp()],
    })
}

async fn await_expiries(admin: &Admin, expected: &[i64]) -> Vec<DelegationToken> {
    let mut tokens = Vec::new();
    eventually(&format!("tokens until {expected:?}"), async || {
        tokens = admin.list_delegation_tokens().await.unwrap();
        tokens.iter().map(DelegationToken::expiry_timestamp).eq(expected.iter().copied())
    })
    .await;
    tokens
}

async fn a_delegation_token_of_one_client_serves_the_other(_: RealKafka) {
    let name = unique_name("user");
    let (sasl, client) = unsigned(&name);
    let admin = log_in(sasl).await.unwrap();
    let java_sees = async |id: &str| {
        ask(&WITH_LOGIN, "describe_token", json!({"client": client, "token": id})).await
    };

    let new = NewDelegationToken::new().renewer("User:cron").max_lifetime(5 * HOUR);
    let token = admin.create_delegation_token(new).await.unwrap();
    assert_eq!(token.owner(), format!("User:{name}"));
    assert_eq!(token.max_timestamp() - token.issue_timestamp(), 5 * HOUR_MS);
    assert_eq!(await_expiries(&admin, &[token.expiry_timestamp()]).await[0], token);
    assert_eq!(java_sees(token.id()).await, in_java(&token));
    let login = java_scram(Sha512, token.id(), token.hmac(), "tokenauth=true");
    eventually("Java's login", async || java_can_log_in(login.clone()).await).await;

    let before = now_millis();
    let expiry = admin.renew_delegation_token(token.hmac(), Some(2 * HOUR)).await.unwrap();
    assert!((before..=now_millis()).contains(&(expiry - 2 * HOUR_MS)));
    await_expiries(&admin, &[expiry]).await;
    assert_eq!(java_sees(token.id()).await["times"][1], expiry);
    let expiry = admin.expire_delegation_token(token.hmac(), HOUR).await.unwrap();
    assert!((before..=now_millis()).contains(&(expiry - HOUR_MS)));
    admin.expire_delegation_token(token.hmac(), Duration::ZERO).await.unwrap();
    await_expiries(&admin, &[]).await;
    eventually("Java's refusal", async || !java_can_log_in(login.clone()).await).await;
    assert!(!format!("{token:?}").contains(token.hmac()));
    assert_eq!(logged_lines_with(token.hmac()), [""; 0]);

    let theirs =
        ask(&WITH_LOGIN, "create_token", json!({"client": client, "renewer": "cron"})).await;
    let token = await_expiries(&admin, &[theirs["times"][1].as_i64().unwrap()]).await.remove(0);
    assert_eq!(in_java(&token), theirs);
    for mechanism in [Sha256, Sha512] {
        eventually("our login", async || log_in(token.sasl(mechanism)).await.is_ok()).await;
    }
    admin.expire_delegation_token(token.hmac(), Duration::ZERO).await.unwrap();
}

async fn a_delegation_token_is_managed_only_by_those_who_may(_: RealKafka) {
    let name = unique_name("user");
    let (owner, alice) = (format!("User:{name}"), log_in(unsigned("alice").0).await.unwrap());
    let for_owner = NewDelegationToken::new().owner(&owner);
    let token = alice.create_delegation_token(for_owner.clone()).await.unwrap();
    assert_eq!((token.owner(), token.requester()), (owner.as_str(), "User:alice"));
    eventually("the token", async || {
        alice.describe_delegation_tokens([&owner]).await.unwrap() == [token.clone()]
    })
    .await;
    assert_eq!(alice.describe_delegation_tokens([""; 0]).await.unwrap(), []);

    let stranger = log_in(unsigned(&unique_name("user")).0).await.unwrap();
    assert_eq!(stranger.list_delegation_tokens().await.unwrap(), []);
    // The controller too learns of a token a moment after it has made it.
    let itself = log_in(unsigned(&name).0).await.unwrap();
    eventually("a renewal", async || {
        itself.renew_delegation_token(token.hmac(), None).await.is_ok()
    })
    .await;
    for (error, cause) in [
        (stranger.create_delegation_token(for_owner).await.unwrap_err(), "for that owner"),
        (stranger.renew_delegation_token(token.hmac(), None).await.unwrap_err(), "neither owns"),
        (superuser().await.list_delegation_tokens().await.unwrap_err(), "log in with SASL"),
    ] {
        assert_eq!(error.kind(), ErrorKind::Authorization, "{error}");
        assert_mentions(&error, cause);
    }
    itself.expire_delegation_token(token.hmac(), Duration::ZERO).await.unwrap();
}
