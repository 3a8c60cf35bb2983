//! Finding a KDC that serves, and the way from one realm to another.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use test_support::ports::closed_port;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::*;

/// A server that gives every request this answer, and counts its connections.
async fn impostor(answer: &'static [u8]) -> (Arc<AtomicU32>, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let count = Arc::new(AtomicU32::new(0));
    let both = (count.clone(), listener.local_addr().unwrap().to_string());
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            count.fetch_add(1, Ordering::Relaxed);
            let _ = stream.write_all(answer).await;
            let _ = stream.read_to_end(&mut Vec::new()).await;
        }
    });
    both
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn kdcs_that_are_down_silent_or_something_else_are_passed_over_once() {
    let (_held, closed) = closed_port();
    let (connections, silent) = impostor(b"").await;
    let (_, web_server) = impostor(b"HTTP/1.1 400 Bad Request\r\n\r\n").await;
    let (_, garbled) = impostor(b"\0\0\0\x02no").await;
    let config = config(&[&closed, &silent, &web_server, &garbled, &kdc()], "");
    assert_admitted(builder(Account::new("+requires_preauth").by_keytab().config_file(config)))
        .await;
    assert_eq!(connections.load(Ordering::Relaxed), 1);
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_realm_with_no_kdc_that_serves_is_an_outage_that_names_each() {
    let ((_held, closed), (_, silent)) = (closed_port(), impostor(b"").await);
    let login = Account::new("").by_keytab().config_file(config(&[&closed, &silent], ""));
    let error = builder(login).connect().await.unwrap_err();
    assert_eq!((error.kind(), error.is_retriable()), (ErrorKind::Unreachable, true), "{error}");
    let (refused, unanswered) =
        (format!("connect to {closed}"), format!("{silent} did not answer"));
    assert_says(&error, &["no KDC serves", &refused, &unanswered, "krb5.conf"]);
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_configuration_that_leads_to_no_kdc_is_named() {
    let account = Account::new("");
    for (config, phrase) in [
        (config(&[], "dns_lookup_kdc = true"), "not looked up in DNS"),
        (config(&["https://127.0.0.1/KdcProxy"], ""), "only host or host:port"),
        (config(&[], "default_realm KAFKA.TEST"), "line 3"),
        (format!("{}.missing", account.keytab), "no Kerberos configuration"),
    ] {
        let phrases = [&config, phrase, "Kerberos::config_file"];
        assert_refused(builder(account.by_keytab().config_file(&config)), &phrases).await;
    }
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_skewed_clock_is_named() {
    let config = config(&[&from_tests_run("GRACCHUS_SKEWED_KDC")], "");
    for flag in ["+requires_preauth", "-requires_preauth"] {
        let login = Account::new(flag).by_keytab().config_file(&config);
        assert_refused(builder(login), &["clock skew", "s behind the KDC"]).await;
    }
    let account = Account::new("");
    account.kinit("");
    assert_refused(builder(account.by_cache().config_file(&config)), &["clock skew"]).await;

    // Now the cache corrects the clock to the KDC's, and it is the broker that differs.
    output_of(account.kinit_command("").env("KRB5_CONFIG", &config));
    let phrases = ["the broker refused", "its clock"];
    assert_refused(builder(account.by_cache().config_file(&config)), &phrases).await;
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_client_of_another_realm_finds_its_way() {
    let mapped = "[domain_realm]\n127.0.0.1 = KAFKA.TEST";
    let with_path = format!("{mapped}\n[capaths]\nFAR.TEST = {{\nKAFKA.TEST = NEAR.TEST\n}}");
    for (realm, lines) in [
        ("NEAR.TEST", mapped),
        ("NEAR.TEST", "default_realm = KAFKA.TEST"),
        ("FAR.TEST", &with_path),
        // The KDC knows the path.
        ("FAR.TEST", mapped),
    ] {
        let account = Account::named("billing", realm, "+requires_preauth");
        assert_admitted(builder(account.by_keytab().config_file(config(&[&kdc()], lines)))).await;
        assert_eq!(account.tickets("TGS_REQ", "krbtgt/KAFKA.TEST@NEAR.TEST").len(), 1);
    }
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_referral_is_followed() {
    let account = Account::named("billing", "NEAR.TEST", "");
    let login = account.by_keytab().service_host("Broker.Kafka.Test.");
    assert_admitted(builder_with_tls(login.config_file(config(&[&kdc()], "")))).await;
    assert_eq!(account.logged(&[]), account.logged(&["ISSUE"]), "it guessed after a refusal");
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_service_that_is_unknown_or_out_of_reach_is_named() {
    let account = Account::new("");
    let phrases =
        ["does not know the service kafak/127.0.0.1@KAFKA.TEST", "Kerberos::service_name"];
    assert_refused(builder(account.by_keytab().service_name("kafak")), &phrases).await;

    let config = config(&[&kdc()], "[domain_realm]\n127.0.0.1 = FAR.TEST");
    let phrases = ["no trust with the realm FAR.TEST", "[domain_realm]"];
    assert_refused(builder(account.by_keytab().config_file(config)), &phrases).await;
}
