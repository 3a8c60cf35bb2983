//! When credentials are fetched anew, and what a broker's refusal leads to.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use futures_util::future::join_all;
use gracchus::Sasl;
use gracchus::sasl::{Aws, AwsCredentials};

use super::*;
use crate::cloud::{Broker, assert_says};

const MINUTE: Duration = Duration::from_secs(60);

/// Gives the keys 1, 2, 3 and so on, each good for an hour.
fn counting() -> Aws {
    let calls = Arc::new(AtomicUsize::new(1));
    Aws::from_provider(move || {
        let key = AwsCredentials::new(calls.fetch_add(1, Relaxed).to_string(), SECRET);
        async { Ok::<_, String>(key.expires_at(SystemTime::now() + 60 * MINUTE)) }
    })
}

async fn key_id(broker: &Broker, sasl: &Sasl) -> String {
    scope(&broker.log_in(HOST, sasl).await.unwrap()).remove(0)
}

#[tokio::test(start_paused = true)]
async fn connections_share_credentials_until_well_before_their_end() {
    let (broker, sasl) = (Broker::default(), Sasl::aws_msk_iam(counting()));
    assert_eq!(join_all([(); 5].map(|()| key_id(&broker, &sasl))).await, ["1"; 5]);
    tokio::time::sleep(45 * MINUTE).await;
    assert_eq!(key_id(&broker, &sasl).await, "1");
    tokio::time::sleep(4 * MINUTE).await;
    assert_eq!(key_id(&broker, &sasl).await, "2");
}

#[tokio::test]
async fn a_refusal_is_final_only_for_new_credentials() {
    for form in [Sasl::aws_msk_iam, Sasl::aws_msk_oauth_bearer] {
        let (broker, sasl) = (Broker::default(), form(counting()));
        assert_eq!(key_id(&broker, &sasl).await, "1");
        broker.refuse_next("[1234]: Access denied");
        assert_eq!(key_id(&broker, &sasl).await, "2");
        (0..2).for_each(|_| broker.refuse_next("[1234]: Access denied"));
        let error = broker.log_in(HOST, &sasl).await.unwrap_err();
        assert!(!error.is_retriable());
        assert_says(error, &["Access denied", "from_provider", "kafka-cluster:Connect"]);
        assert_eq!(key_id(&broker, &sasl).await, "4");
    }
}

#[tokio::test]
async fn each_of_msks_refusals_gets_its_own_answer() {
    for (reason, tries, advice, is_retriable, next_key) in [
        ("Too many connects", 1, "", true, "1"),
        ("Session too short", 2, "about to expire", true, "3"),
        ("Signature expired: 1 is now earlier than 2", 1, "clock", false, "2"),
        ("Hostname verification failed", 1, "signed for eu-west-1", false, "2"),
    ] {
        let (broker, sasl) = (Broker::default(), Sasl::aws_msk_iam(counting()));
        (0..tries).for_each(|_| broker.refuse_next(reason));
        let error = broker.log_in(HOST, &sasl).await.unwrap_err();
        assert_eq!(error.is_retriable(), is_retriable, "{error}");
        assert_says(error, &[reason, advice]);
        assert_eq!(key_id(&broker, &sasl).await, next_key);
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_that_waits_for_its_cluster_waits_for_credentials_too() {
    let ready = tokio::time::Instant::now() + MINUTE / 2;
    let aws = Aws::from_provider(move || async move {
        let is_ready = tokio::time::Instant::now() >= ready;
        is_ready.then(|| AwsCredentials::new("A", SECRET)).ok_or("the agent is starting")
    });
    let builder = gracchus::Client::builder(format!("{HOST}:9098")).sasl(Sasl::aws_msk_iam(aws));
    Broker::default().admit(builder.wait_for_cluster(MINUTE)).await.unwrap();
}

#[tokio::test]
async fn what_code_gives_is_checked_and_never_shown() {
    let key = || AwsCredentials::new("A", SECRET).session_token(SECRET);
    let expired = key().expires_at(SystemTime::now() - MINUTE);
    for (aws, reason, is_retriable) in [
        (Aws::from_credentials(expired), "expired 60 s ago", false),
        (Aws::from_credentials(AwsCredentials::new("A", " ")), "empty", false),
        (Aws::from_credentials(key()).region("Ireland"), "Aws::region", false),
        (Aws::from_credentials(key()).role_external_id(SECRET), "need assume_role", false),
        (Aws::from_provider(async || Err("the vault is sealed")), "vault is sealed", true),
    ] {
        assert_says(format!("{aws:?}"), &["Aws"]);
        let error = Broker::default().log_in(HOST, &Sasl::aws_msk_iam(aws)).await.unwrap_err();
        assert_eq!(error.is_retriable(), is_retriable, "{error}");
        assert_says(error, &[reason]);
    }
}
