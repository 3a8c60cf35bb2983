//! `acls`, `quotas`, `users` and `tokens`.

use std::path::PathBuf;

use serde_json::{Value, json};
use test_support::kafka::oracle::ask_blocking;
use test_support::programs::ask_secure_cluster;

use crate::embedded::Broker;
use crate::kafka::unique_name;
use crate::process::{Ended, Running, eventually, gracchus};

const PASSWORD: &str = "correct hörse";

fn run(broker: &Broker, args: &str) -> Ended {
    Running::start(broker.gracchus(args)).wait()
}

/// Spaces take the place of tabs.
#[track_caller]
fn rows(broker: &Broker, args: &str) -> Vec<String> {
    run(broker, args).quietly().iter().map(|row| row.replace('\t', " ")).collect()
}

#[test]
fn the_shorthands_add_the_acls_of_kafkas_tool_and_take_away_no_others() {
    let broker = Broker::start(1);
    let producer = "--principal User:a --producer --idempotent --topic t --transactional-id x";
    let of_producer = [
        "topic t literal User:a allow write *",
        "topic t literal User:a allow create *",
        "topic t literal User:a allow describe *",
        "cluster kafka-cluster literal User:a allow idempotent-write *",
        "transactional-id x literal User:a allow write *",
        "transactional-id x literal User:a allow describe *",
    ];
    assert_eq!(rows(&broker, &format!("acls add {producer}")), of_producer);
    let consumer = "acls add --principal User:b --consumer --topic t --group g --pattern PREFIXED";
    let of_consumer = [
        "topic t prefixed User:b allow read *",
        "topic t prefixed User:b allow describe *",
        "group g prefixed User:b allow read *",
    ];
    assert_eq!(rows(&broker, consumer), of_consumer);
    let ban = "--principal User:a --permission Deny --operation WRITE --topic t --host ::1";
    let banned = ["topic t literal User:a deny write 0:0:0:0:0:0:0:1"];
    assert_eq!(rows(&broker, &format!("acls add {ban}")), banned);
    assert_eq!(rows(&broker, &format!("acls list {ban}")), banned);
    assert_eq!(rows(&broker, "acls list --topic t2 --pattern match"), of_consumer[..2]);
    assert_eq!(rows(&broker, "acls list --resource-type group"), of_consumer[2..]);

    let plan = run(&broker, &format!("acls delete {producer}"));
    plan.assert_says(0, &["add --execute"]);
    assert_eq!((plan.stdout.len(), rows(&broker, "acls").len()), (6, 10));
    assert_eq!(rows(&broker, &format!("acls delete {producer} --execute")), of_producer);
    assert_eq!(rows(&broker, "acls list --principal User:a"), banned);
    run(&broker, &format!("acls delete {producer} --execute")).assert_says(0, &["no ACL matches"]);
}

#[test]
fn what_kafka_would_store_and_never_match_is_refused() {
    let broker = Broker::start(1);
    for (args, cause) in [
        ("acls add --principal a --operation read --topic t", "\"User:a\""),
        ("acls add --principal user:a --operation read --topic t", "only as User"),
        ("acls add --principal User:a --operation read --topic t*", "--pattern prefixed"),
        ("acls add --principal User:a --operation read --topic t --host localhost", "IP address"),
        ("acls add --principal User:a --operation write --group g", "no operation write"),
        ("acls add --principal User:a --operation raed --topic t", "READ"),
        ("acls add --principal User:a --producer --topic t --group g", "no operation for a group"),
        ("acls add --principal User:a --topic t", "--operation"),
        ("acls add --principal User:a --operation read", "name a resource"),
        ("acls add --operation read --topic t", "--principal"),
        ("acls delete --execute", "say which"),
        ("acls delete --pattern match --execute", "takes a name"),
        ("quotas set --user a producer_byte_rate=NaN", "a number above zero"),
        ("quotas set --user User:a producer_byte_rate=1", "without User:"),
        ("quotas set producer_byte_rate=1", "--user"),
        ("quotas delete --execute", "--user"),
        ("users set a", "standard input is empty"),
    ] {
        run(&broker, args).assert_says(2, &[cause]);
    }
    assert_eq!(broker.requests().len(), 0);
}

#[test]
fn names_in_acls_stay_text_and_one_bad_name_leaves_the_others() {
    let broker = Broker::start(1);
    let mut add = broker.gracchus("acls add --principal User:a --operation read");
    add.args(["--group", "a\tb\n\x1b[2J", "--group", ""]);
    let added = Running::start(add).wait();
    added.assert_says(2, &["cannot add", "cannot be empty"]);
    assert_eq!(added.stdout.len(), 1);
    assert_eq!(rows(&broker, "acls"), [r"group a\tb\n\x1b[2J literal User:a allow read *"]);
}

#[test]
fn quotas_are_set_listed_and_deleted() {
    let broker = Broker::start(1);
    rows(&broker, "quotas set --user a producer_byte_rate=1e6 request_percentage=2.5");
    rows(&broker, "quotas set --user a --default-client-id consumer_byte_rate=7");
    rows(&broker, "quotas set --ip 127.0.0.1 connection_creation_rate=9");
    run(&broker, "quotas set --user b producer_byte_rate=1 --validate-only")
        .assert_says(0, &["nothing was changed"]);
    run(&broker, "quotas set --user b rate=1").assert_says(1, &["quotas of user \"b\"", "rate"]);
    let all = [
        "a <default> null consumer_byte_rate 7",
        "a null null producer_byte_rate 1000000",
        "a null null request_percentage 2.5",
        "null null 127.0.0.1 connection_creation_rate 9",
    ];
    assert_eq!(rows(&broker, "quotas"), all);
    assert_eq!(rows(&broker, "quotas list --user a"), all[..3]);

    run(&broker, "quotas delete --user a").assert_says(0, &["add --execute"]);
    assert_eq!(rows(&broker, "quotas list --user a --strict"), all[1..3]);
    assert_eq!(rows(&broker, "quotas delete --user a --execute"), all[1..3]);
    rows(&broker, "quotas delete --ip 127.0.0.1 connection_creation_rate");
    assert_eq!(rows(&broker, "quotas"), all[..1]);
}

#[test]
fn users_are_set_listed_and_deleted_and_an_unknown_one_fails_alone() {
    let broker = Broker::start(1);
    let set = |args, input: &str| Running::with_input(broker.gracchus(args), input).wait();
    set("users set a", PASSWORD).quietly();
    set("users set b --mechanism SCRAM-sha-512 --iterations 5000", PASSWORD).quietly();
    let refused = set("users set c", &format!("{PASSWORD} \n"));
    refused.assert_says(2, &["ends with a space"]);
    assert!(!refused.stderr.contains(PASSWORD));
    let all = ["a SCRAM-SHA-256 4096", "a SCRAM-SHA-512 4096", "b SCRAM-SHA-512 5000"];
    assert_eq!(rows(&broker, "users"), all);

    let listed = run(&broker, "users list b c");
    listed.assert_says(1, &["no SCRAM user \"c\""]);
    assert_eq!(listed.stdout, ["b\tSCRAM-SHA-512\t5000"]);
    let deleted = run(&broker, "users delete b c");
    assert_eq!((deleted.code, &*deleted.stderr), (Some(1), "error: there is no SCRAM user \"c\""));
    rows(&broker, "users delete a --mechanism scram-sha-256");
    assert_eq!(rows(&broker, "users"), all[1..2]);
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn a_delegation_token_is_managed_by_a_user_whose_password_came_from_a_file() {
    let (open, address) =
        (ask_secure_cluster("bootstrap"), ask_secure_cluster("address sasl_plaintext"));
    let name = unique_name();
    let file = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(&name);
    std::fs::write(&file, format!("\u{feff}{PASSWORD}\r\n")).unwrap();
    let mut set = gracchus(&open, &format!("users set {name} --password-file"));
    set.arg(&file).env("GRACCHUS_LOG", "trace");
    let set = Running::start(set).wait();
    assert!(set.code == Some(0) && !set.stderr.contains(PASSWORD), "{set:?}");

    let module = "org.apache.kafka.common.security.scram.ScramLoginModule required";
    let login = |options: String| {
        json!({
            "security.protocol": "SASL_PLAINTEXT",
            "sasl.mechanism": "SCRAM-SHA-512",
            "sasl.jaas.config": format!("{module} {options};"),
        })
    };
    let client = login(format!("username=\"{name}\" password=\"{PASSWORD}\""));
    let tokens = |args: &str| {
        let mut command = gracchus(&address, &format!("tokens {args}"));
        for (key, value) in client.as_object().unwrap() {
            command.arg("-X").arg(format!("{key}={}", value.as_str().unwrap()));
        }
        Running::start(command).wait()
    };
    let object = |ended: Ended| serde_json::from_str::<Value>(&ended.quietly().concat()).unwrap();
    eventually("the user", || (tokens("").code == Some(0)).then_some(()));

    let created = object(tokens("create --renewer User:cron --max-lifetime 3h --json"));
    let (id, hmac) = (created["id"].as_str().unwrap(), created["hmac"].as_str().unwrap());
    let renewed = eventually("a renewal", || {
        Some(tokens(&format!("renew {id} --for 1h --json"))).filter(|it| it.code == Some(0))
    });
    let expires = object(renewed)["expires"].as_str().unwrap().to_owned();
    let row = format!("{id}\tUser:{name}\tUser:cron\t{expires}");
    eventually("the new expiry", || (tokens("").quietly() == [row.as_str()]).then_some(()));
    assert!(!tokens("--json").quietly().concat().contains(hmac));
    assert_eq!(object(tokens("list --show-hmac --json"))["hmac"], hmac);
    let in_java = ask_blocking(&address, "describe_token", json!({"client": client, "token": id}));
    assert_eq!(in_java["hmac"], hmac);

    let expired = tokens(&format!("expire {id} unknown {hmac}"));
    expired.assert_says(1, &["no token \"unknown\"", "not its HMAC"]);
    assert!(expired.stdout.len() == 1 && !expired.stderr.contains(hmac), "{expired:?}");
    eventually("the token's end", || tokens("").quietly().is_empty().then_some(()));
    Running::start(gracchus(&open, &format!("users delete {name}"))).wait().quietly();
}
