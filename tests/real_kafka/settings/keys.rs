//! Every key that the real clients list has a rule of its own.

use std::collections::BTreeSet;
use std::process::Command;

use gracchus::Settings;
use serde_json::json;
use test_support::kafka::RealKafka;
use test_support::programs::{from_tests_run, output_of};

real_only!(no_key_of_either_client_lacks_a_rule, only_librdkafkas_own_keys_suggest_its_defaults);

async fn javas(kafka: &RealKafka) -> BTreeSet<String> {
    let keys: BTreeSet<String> =
        serde_json::from_value(kafka.ask_java("config_keys", json!({})).await).unwrap();
    assert!(keys.len() > 120, "{keys:?}");
    keys
}

/// Those of the system's kcat and those of a current release.
fn librdkafkas() -> BTreeSet<String> {
    let current = std::fs::read_to_string(from_tests_run("GRACCHUS_LIBRDKAFKA_SETTINGS")).unwrap();
    let tables = [output_of(Command::new("kcat").args(["-X", "list"])), current];
    let keys_in = |table: &String| {
        let cells = table.lines().filter_map(|row| Some(row.split_once('|')?.0.trim()));
        let keys = cells.filter(|cell| cell.starts_with(|c: char| c.is_ascii_lowercase()));
        let keys = Vec::from_iter(keys.map(str::to_owned));
        assert!(keys.len() > 120, "{keys:?}");
        keys
    };
    tables.iter().flat_map(keys_in).collect()
}

/// All that is said of a key, with the first of some values that it takes.
fn said_of(key: &str) -> String {
    let values = ["1", "none", "earliest", "random", "read_committed", "classic", "range", "SSL"];
    let set = |value| Settings::from_pairs([(key, value)]);
    match values.into_iter().find_map(|value| set(value).ok()) {
        Some(settings) => settings.warnings().concat(),
        None => set(values[0]).unwrap_err().to_string(),
    }
}

async fn no_key_of_either_client_lacks_a_rule(kafka: RealKafka) {
    let keys = &javas(&kafka).await | &librdkafkas();
    let is_unknown = |key: &str| said_of(key).contains("unknown setting");

    let without_rule = Vec::from_iter(keys.iter().filter(|key| is_unknown(key)));
    assert!(without_rule.is_empty(), "{without_rule:?}");
    // A wildcard that covered the key would cover this invented one too.
    let hidden = Vec::from_iter(keys.iter().filter(|key| !is_unknown(&format!("{key}zzzz"))));
    assert!(hidden.is_empty(), "{hidden:?}");
}

async fn only_librdkafkas_own_keys_suggest_its_defaults(kafka: RealKafka) {
    let javas = javas(&kafka).await;
    let is_misjudged =
        |key: &&String| said_of(key).contains("defaults=librdkafka") == javas.contains(*key);

    let all = &javas | &librdkafkas();
    let misjudged = Vec::from_iter(all.iter().filter(is_misjudged));
    assert!(misjudged.is_empty(), "{misjudged:?}");
}
