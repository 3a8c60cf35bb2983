//! `--schema-registry`

use gracchus_mock::{Record, RegistryOutage, SchemaRegistry};
use serde_json::{Value, json};
use test_support::programs::from_tests_run;
use tokio::runtime::Runtime;

use crate::embedded::{Broker, GROUP, TOPIC};
use crate::kafka;
use crate::process::{Ended, Running, eventually, gracchus};
use crate::terminal::{Screen, on_terminal};

const ORDER: &str = r#"{"type": "record", "name": "Order", "fields": [
    {"name": "total", "type": {"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 2}},
    {"name": "placed", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    {"name": "raw", "type": ["null", "bytes"], "default": null},
    {"name": "payer", "type": ["string", "long"]}]}"#;
const PRINTED: &str = r#"{"total":"1234567890123456789.50","placed":"2024-05-01T12:00:00Z","raw":"/wA=","payer":{"long":7}}"#;
const PROTO: &str =
    "syntax = 'proto3'; package shop; message A { int32 a = 1; } message B { string b = 1; }";

struct Setup {
    broker: Broker,
    registry: SchemaRegistry,
    flag: String,
    _runtime: Runtime,
}

impl Setup {
    /// Schema 1 is an `int`, and schema 2 a `long`.
    fn new() -> Self {
        let runtime = Runtime::new().unwrap();
        let registry = runtime.block_on(SchemaRegistry::start()).unwrap();
        registry.register("numbers", "AVRO", r#""int""#);
        registry.register("orders-key", "AVRO", r#""long""#);
        let flag = format!("--schema-registry {}", registry.url());
        Self { broker: Broker::start(1), registry, flag, _runtime: runtime }
    }

    fn produce(&self, flags: &str, input: &str) -> Ended {
        Running::with_input(
            self.broker.gracchus(&format!("produce {TOPIC} {} {flags}", self.flag)),
            input,
        )
        .wait()
    }

    fn read(&self, flags: &str) -> Ended {
        self.broker.read(&format!("{} --until end {flags}", self.flag))
    }

    /// Each is a schema's id and a body.
    fn append(&self, values: &[(u8, &[u8])]) {
        let framed =
            values.iter().map(|(id, body)| Record::new([&[0, 0, 0, 0, *id], *body].concat()));
        self.broker.append(TOPIC, 0, framed);
    }
}

#[test]
fn values_of_every_format_make_the_round_trip() {
    let setup = Setup::new();
    let pretty =
        r#"{"total": 1234567890123456789.5, "payer": 7, "placed": 1714564800000, "raw": "/wA="}"#;
    setup.registry.register("orders-value", "AVRO", ORDER);
    setup.produce("", &format!("\u{feff}{pretty}\r\n\r\n null \n{PRINTED}")).quietly();
    setup.registry.register("orders-value", "PROTOBUF", PROTO);
    setup.produce("", r#"{"a": 1}"#).quietly();
    setup.produce("--message shop.B", r#"{"b": "é"}"#).quietly();
    setup.registry.register("orders-value", "JSON", r#"{"required": ["z"]}"#);
    setup.produce("", r#"{"z": 1.10, "a": []}"#).quietly();
    assert_eq!(
        setup.read("").quietly(),
        [PRINTED, "null", PRINTED, r#"{"a":1}"#, r#"{"b":"é"}"#, r#"{"z":1.10,"a":[]}"#]
    );
    assert_eq!(setup.broker.read("--until end -f %S\\n").quietly()[1], "-1");
    assert_eq!(setup.read("--count 1 -f %o=%s\\n").quietly(), [format!("0={PRINTED}")]);
}

#[test]
fn whole_records_are_copied_with_their_keys_and_without_a_stale_schema_header() {
    let setup = Setup::new();
    setup.registry.register("orders-value", "AVRO", r#""long""#);
    let in_header = Record::new(*b"\x0e")
        .key(*b"\0\0\0\0\x01\x02")
        .header("__value_schema_id", *b"\0\0\0\0\x01");
    setup.broker.append(TOPIC, 0, [in_header.header("trace", "a")]);
    let printed = setup.read("--json --registry-keys").quietly().remove(0);
    setup.produce("--json --registry-keys", &printed).quietly();
    setup.produce("--registry-keys -K =", "1=7").quietly();
    let copies = setup.read("--json --registry-keys --from 0:1").quietly();
    let parts = copies.iter().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let parts = Vec::from_iter(parts.map(|it| json!([it["key"], it["value"], it["headers"]])));
    assert_eq!(parts, [json!([1, 7, [["trace", "a"]]]), json!([1, 7, []])]);
    assert!(
        setup.read("--json --count 1").quietly()[0]
            .contains(r#""key":"\u0000\u0000\u0000\u0000\u0001\u0002","value":7"#)
    );
}

#[test]
fn a_line_that_does_not_fit_is_named_and_the_others_are_written() {
    let setup = Setup::new();
    setup.produce("", "1").assert_says(1, &[r#"subject "orders-value""#, "404"]);
    setup.registry.register("orders-value", "AVRO", ORDER);
    let input = format!("{{\n{}\n{PRINTED}", PRINTED.replace("payer", "pyaer"));
    let phrases = [
        "line 1: not JSON",
        r#"line 2: schema id 3: the schema has no field "pyaer""#,
        "1 acknowledged, 2 not",
    ];
    setup.produce("", &input).assert_says(1, &phrases);
    setup.produce("--message A", "").assert_says(1, &["is Avro, not Protobuf"]);
    setup.registry.set_outage(RegistryOutage::Status(503));
    setup
        .produce("--timeout 1s", PRINTED)
        .assert_says(1, &["gave up on the schema registry", "503"]);
}

#[test]
fn a_bad_record_ends_the_read_and_no_commit_or_checkpoint_passes_it() {
    let (setup, directory) = (Setup::new(), tempfile::tempdir().unwrap());
    setup.append(&[(1, b"\x02"), (1, b"\x80"), (1, b"\x04")]);
    let checkpoint = format!("--checkpoint {}/done", directory.path().display());
    for (flags, advice) in [
        (format!("--group {GROUP}"), "reset GROUP orders --to 0:2 --execute"),
        (checkpoint, "--from 0:2"),
    ] {
        for printed in [&["1"][..], &[]] {
            let ended = setup.read(&flags);
            ended.assert_says(1, &["orders-0 at offset 1", "schema id 1", advice]);
            assert_eq!(ended.stdout, printed);
        }
    }
    assert_eq!(setup.broker.commits(), [Some(1)]);
    assert_eq!(setup.read("--from 0:2").quietly(), ["2"]);
    let reset = setup.broker.gracchus(&format!("reset {GROUP} {TOPIC} --to 0:2 --execute"));
    Running::start(reset).wait().assert_says(0, &[]);
    assert_eq!(setup.read(&format!("--group {GROUP}")).quietly(), ["2"]);
}

#[test]
fn an_outage_is_waited_out_or_ends_the_read_before_its_record() {
    let setup = Setup::new();
    setup.append(&[(1, b"\x02"), (2, b"\x04")]);
    setup.registry.set_outage(RegistryOutage::HangUp);
    let ended = setup.read(&format!("--group {GROUP} --timeout 1s"));
    ended.assert_says(1, &["gave up on the schema registry after 1s"]);
    assert!(ended.stdout.is_empty() && setup.broker.commits()[0].unwrap_or(0) == 0);

    let asked = setup.registry.requests().len();
    let running = setup.broker.consume(&format!("{} --until end --idle-timeout 100ms", setup.flag));
    eventually("retries", || (setup.registry.requests().len() > asked + 1).then_some(()));
    setup.registry.set_outage(None);
    let ended = running.wait();
    ended.assert_says(0, &["an outage has begun"]);
    assert_eq!(
        (ended.stdout, setup.broker.commits()),
        (vec!["1".into(), "2".into()], vec![Some(2)])
    );
}

#[test]
fn a_share_member_rejects_a_bad_record_only_if_it_is_told_to() {
    let setup = Setup::new();
    setup.append(&[(1, b"\x02"), (1, b""), (1, b""), (2, b"\x04")]);
    let read = |flags| setup.broker.consume(&format!("{} --share {flags}", setup.flag)).wait();
    setup.registry.set_outage(RegistryOutage::HangUp);
    for _ in 0..5 {
        read("--from earliest --timeout 200ms").assert_says(1, &["gave up on the schema registry"]);
    }
    setup.registry.set_outage(None);
    let stopped = read("--from earliest");
    stopped.assert_says(1, &["at offset 1", "--reject-unreadable"]);
    assert_eq!(stopped.stdout, ["1"]);
    let went_on = read("--reject-unreadable --count 1");
    went_on.assert_says(0, &["at offset 1", "at offset 2", "rejected it"]);
    assert_eq!(went_on.stdout, ["2"]);
}

#[test]
fn the_login_comes_from_the_settings_and_is_never_shown() {
    let setup = Setup::new();
    setup.append(&[(1, b"\x02")]);
    setup.registry.require_header("Authorization", "Basic bWU6cHc=");
    assert_eq!(setup.read("-X basic.auth.user.info=me:pw").quietly(), ["1"]);
    let refused = setup.broker.read(&setup.flag.replace("//", "//me:hunter2@"));
    refused.assert_says(1, &["401", "check the credentials"]);
    assert!(!refused.stderr.contains("hunter2") && !refused.stderr.contains("To go on"));
    setup.broker.read("--schema-registry localhost:1").assert_says(2, &["http://"]);
}

#[test]
fn only_a_terminal_gets_the_hint_and_only_once() {
    let setup = Setup::new();
    setup.append(&[(1, b"\x02"), (1, b"\x02")]);
    assert_eq!(setup.broker.read("--until end").quietly().len(), 2);
    let (device, screen) = Screen::open();
    Running::start(on_terminal(setup.broker.reader("--until end"), &device)).wait().quietly();
    let count = |text| screen.rows().concat().matches(text).count();
    eventually("the lines and the hint", || {
        (count(r"\x01\x02") == 2 && count("--schema-registry") == 1).then_some(())
    });
}

#[test]
fn the_mock_can_have_a_registry() {
    let mut mock = Running::start(gracchus("", "mock --registry-port 0"));
    let line = mock.stdout.next().unwrap();
    let (address, url) = line.split_once('\t').unwrap();
    let ended =
        Running::start(gracchus(address, &format!("produce t --schema-registry {url}"))).wait();
    ended.assert_says(1, &[r#"there is no subject "t-value""#]);
}

#[test]
#[ignore = "needs Kafka and Apicurio: run tests/run"]
fn a_value_makes_the_round_trip_through_kafka_and_apicurio() {
    let (topic, url) = (kafka::topic(1), from_tests_run("GRACCHUS_APICURIO"));
    let (registry, schema) = (
        gracchus_schema_registry::Registry::new(&url).unwrap(),
        gracchus_schema_registry::Schema::avro(ORDER),
    );
    Runtime::new().unwrap().block_on(registry.register(format!("{topic}-value"), &schema)).unwrap();
    Running::with_input(
        kafka::command(&format!("produce {topic} --schema-registry {url}")),
        PRINTED,
    )
    .wait()
    .quietly();
    assert_eq!(
        kafka::run(&format!("consume {topic} --until end --schema-registry {url}")).quietly(),
        [PRINTED]
    );
}
