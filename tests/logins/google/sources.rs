//! Which credentials a login takes, and whose they are.

use std::time::Duration;

use gracchus::Sasl;
use gracchus::sasl::Google;

use super::*;
use crate::cloud::{Broker, assert_says};

#[test]
fn each_source_comes_before_the_next() {
    let (machine, server) = (Machine::new(), google());
    let machine = machine.with_metadata_server(&server);
    assert_eq!(identity(machine.google()), ["vm@shop.iam.gserviceaccount.com", SECRET]);

    machine.write(".config/gcloud/application_default_credentials.json", user(&server));
    assert_eq!(identity(machine.google()), ["user@example.com", SECRET]);

    let file = format!("\u{feff}{:#}\n", impersonation(&server, user(&server)));
    let machine = machine.with_file(file.replace('\n', "\r\n"));
    assert_eq!(identity(machine.google()), [TARGET, "hunter2-target"]);

    assert_eq!(identity(machine.with(PRINCIPAL, "named").google()), ["named", "hunter2-target"]);
}

#[test]
fn an_external_account_without_a_service_account_needs_a_principal() {
    let (machine, server) = (Machine::new(), google());
    let machine = machine.with_file(external_account(&machine, &server));
    machine.google().assert_refused(&[FILE, PRINCIPAL]);
    assert_eq!(identity(machine.with(PRINCIPAL, "pool-member").google()), ["pool-member", SECRET]);
}

#[test]
fn an_external_account_runs_a_program_only_where_that_is_allowed() {
    let (machine, server) = (Machine::new().with(PRINCIPAL, "p"), google());
    let answer = json!({"version": 1, "success": true, "id_token": "hunter2-printed",
                        "token_type": "urn:ietf:params:oauth:token-type:jwt"});
    let source =
        json!({"executable": {"command": format!("cat '{}'", machine.write("a", answer))}});
    let machine =
        machine.with_file(with(external_account(&machine, &server), "credential_source", source));
    machine.google().assert_refused(&["GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES"]);

    identity(machine.with("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES", 1).google());
    assert_eq!(server.take_requests()[0].parameters["subject_token"], "hunter2-printed");
}

#[tokio::test]
async fn a_token_is_shared_until_it_is_old_or_refused_and_then_the_file_is_read_again() {
    let (machine, server, broker) = (Machine::new(), google(), Broker::default());
    let write = |token: &str| machine.write("file", with(user(&server), "refresh_token", token));
    let sasl = Sasl::google(Google::from_file(write("first")).principal("named"));
    let log_in = async || broker.log_in("broker.test", &sasl).await;
    let asked = || {
        Vec::from_iter(
            server.take_requests().iter().map(|it| it.parameters["refresh_token"].clone()),
        )
    };
    log_in().await.unwrap();
    write("second");
    log_in().await.unwrap();
    assert_eq!(asked(), ["first"]);

    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(3600)).await;
    tokio::time::resume();
    log_in().await.unwrap();
    assert_eq!(asked(), ["second"]);

    write("third");
    // The token that was kept is refused, and then a new one.
    (0..2).for_each(|_| broker.refuse_next("Authentication failed"));
    let error = log_in().await.unwrap_err();
    assert!(!error.is_retriable());
    assert_says(error, &["Google::from_file", "belong to named", "managedkafka.client"]);
    assert_eq!(asked(), ["third"]);
}

#[tokio::test]
async fn credentials_in_code_are_used_and_never_shown() {
    let server = google();
    let google = Google::from_json(user(&server).to_string());
    assert_says(format!("{google:?}"), &["Google"]);
    let message = Broker::default().log_in("broker.test", &Sasl::google(google)).await.unwrap();
    assert_eq!(parts(bearer_token(&message)).2, SECRET);
}
