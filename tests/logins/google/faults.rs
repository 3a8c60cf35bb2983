//! Credentials that cannot work.

use gracchus::Sasl;
use gracchus::sasl::Google;

use super::*;
use crate::cloud::{Broker, assert_says};

#[test]
fn missing_credentials_name_the_ways_to_give_some() {
    let (machine, server) = (Machine::new(), google());
    let disabled = machine.with_metadata_server(&server).with("NO_GCE_CHECK", true);
    disabled.google().assert_refused(&["no Google credentials", FILE, "gcloud auth"]);
    assert!(server.take_requests().is_empty());

    let silent = machine.with_metadata_server(&Server::always(0, ""));
    silent.google().assert_outage(&["no Google credentials", "metadata server", FILE]);
}

#[test]
fn a_bad_file_says_why_and_does_not_give_way_to_the_metadata_server() {
    let (machine, server) = (Machine::new(), google());
    let machine = machine.with_metadata_server(&server);
    machine.with(FILE, user(&server)).google().assert_refused(&[FILE]);
    let external = || external_account(&machine, &server);
    let key = with(with(user(&server), "type", "service_account"), "client_email", "a@b");
    for (file, reason) in [
        (json!(SECRET), "not a JSON object"),
        (json!({"installed": {"client_secret": SECRET}}), "its type is none of"),
        (with(user(&server), "refresh_token", ""), "no refresh_token"),
        (with(key, "private_key", SECRET), "private_key is not an RSA key"),
        (impersonation(&server, json!(null)), "source_credentials"),
        (with(external(), "credential_source", json!({"file": "gone"})), "no such file"),
        (with(external(), "credential_source", SECRET), "credential_source"),
        (with(external(), "workforce_pool_user_project", "p"), "not supported"),
    ] {
        machine.with_file(file).google().assert_refused(&[FILE, reason]);
    }
    assert!(server.take_requests().is_empty());
}

#[test]
fn a_file_that_goes_missing_does_not_give_way_to_the_metadata_server() {
    let machine = Machine::new().with_metadata_server(&google());
    let name = ".config/gcloud/application_default_credentials.json";
    let path = machine.write(name, "");
    let server = Server::start(move |_| {
        std::fs::remove_file(&path).unwrap();
        (503, String::new())
    });
    machine.write(name, user(&server));
    machine.waiting().google().assert_refused(&["gcloud's", "no such file"]);
}

#[test]
fn a_refusal_gives_googles_reason_and_an_outage_is_retriable() {
    let machine = Machine::new().with(PRINCIPAL, "p");
    let expired = json!({"error": "invalid_grant", "error_description": "It has expired."});
    let denied = json!({"error": {"code": 403, "message": "Permission denied"}});
    let of_user = |server: Server| machine.with_file(user(&server)).google();
    let of_external =
        |server: Server| machine.with_file(external_account(&machine, &server)).google();

    of_user(Server::always(400, &expired)).assert_refused(&[FILE, "It has expired", "gcloud auth"]);
    of_external(Server::always(400, &expired))
        .assert_refused(&["It has expired", "credential_source"]);
    let file = impersonation(&Server::always(403, denied), user(&google()));
    machine.with_file(file).google().assert_refused(&["Permission denied", "TokenCreator"]);

    for log_in in [&of_user as &dyn Fn(Server) -> Outcome, &of_external] {
        log_in(Server::always(503, SECRET)).assert_outage(&[FILE, "503"]);
        log_in(Server::always(0, "")).assert_outage(&[FILE, "127.0.0.1"]);
        let endless = json!({"access_token": SECRET, "expires_in": u64::MAX});
        log_in(Server::always(200, endless)).assert_refused(&["expires_in"]);
    }
}

#[tokio::test]
async fn a_damaged_answer_gives_a_login_or_an_error_without_secrets() {
    let whole = json!({"access_token": SECRET, "expires_in": 3600, "id_token": id_token("a@b")});
    let random = std::sync::Mutex::new(fastrand::Rng::with_seed(1));
    let server = Server::start(move |_| {
        let (mut bytes, mut random) = (whole.to_string().into_bytes(), random.lock().unwrap());
        let at = random.usize(..bytes.len());
        bytes[at] = *random.choice(b"\"{}:,.-9e \\").unwrap();
        (200, String::from_utf8(bytes).unwrap())
    });
    let mut errors = 0;
    for _ in 0..200 {
        let sasl = Sasl::google(Google::from_json(user(&server).to_string()));
        if let Err(error) = Broker::default().log_in("broker.test", &sasl).await {
            assert_says(error, &["Google::from_json"]);
            errors += 1;
        }
    }
    assert!((1..200).contains(&errors));
}
