//! The JSON in which kafka-reassign-partitions takes a plan.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use gracchus::TopicPartition;
use serde_json::{Value, json};

use super::plan::Destination;
use crate::failure::Failure;

/// Room for half a million partitions.
const MAX_BYTES: usize = 64 << 20;
/// Leaves the choice of a log directory to the broker.
const ANY_DIR: &str = "any";

type Destinations = BTreeMap<TopicPartition, Destination>;

/// Each partition has a line, so that the plan is easy to edit.
pub fn text<'a>(plan: impl Iterator<Item = (&'a TopicPartition, &'a Destination)>) -> String {
    let lines = Vec::from_iter(plan.map(|(at, Destination { replicas, dirs })| {
        let (topic, partition) = (json!(at.topic()), at.partition());
        let place =
            format!(r#""topic":{topic},"partition":{partition},"replicas":{}"#, json!(replicas));
        if dirs.is_empty() {
            return format!("{{{place}}}");
        }
        let dirs = replicas.iter().map(|id| dirs.get(id).map_or(ANY_DIR, String::as_str));
        format!(r#"{{{place},"log_dirs":{}}}"#, Value::from_iter(dirs))
    }));
    format!("{{\"version\":1,\"partitions\":[\n{}\n]}}\n", lines.join(",\n"))
}

/// `-` is standard input.
pub async fn read(path: &Path) -> Result<Destinations, Failure> {
    let (is_stdin, file) = (path == Path::new("-"), path.to_owned());
    // Off the runtime's thread, which must stay free to notice a signal.
    let bytes = tokio::task::spawn_blocking(move || {
        let source: Box<dyn Read> =
            if is_stdin { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
        let mut bytes = Vec::new();
        source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    let bytes = bytes.await.unwrap_or_else(|panic| Err(io::Error::other(panic)));
    let name = if is_stdin { "standard input".to_owned() } else { format!("{path:?}") };
    (bytes.map_err(|error| error.to_string()).and_then(|bytes| parse(&bytes)))
        .map_err(|reason| Failure::usage(format!("cannot read a plan from {name}: {reason}")))
}

fn parse(bytes: &[u8]) -> Result<Destinations, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("it is larger than {} MiB", MAX_BYTES >> 20));
    }
    let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("it is not UTF-8 text")?.trim_start_matches('\u{feff}');
    let plan: Value = serde_json::from_str(text)
        .map_err(|error| format!("it must be one JSON object and nothing else: {error}"))?;
    if plan.get("version").is_some_and(|version| version != 1) {
        return Err(format!("its \"version\" is {}, and only 1 is known", plan["version"]));
    }
    let entries = plan["partitions"].as_array().ok_or(match plan.get("topics") {
        Some(_) => "it lists topics and no \"partitions\"; give those to `reassign move`",
        None => "it lists no \"partitions\"",
    })?;
    let mut destinations = Destinations::new();
    for (number, entry) in (1..).zip(entries) {
        let (at, destination) =
            parse_entry(entry).map_err(|why| format!("entry {number} {why}"))?;
        if destinations.insert(at.clone(), destination).is_some() {
            return Err(format!("entry {number} names {at} a second time"));
        }
    }
    Ok(destinations)
}

fn parse_entry(entry: &Value) -> Result<(TopicPartition, Destination), String> {
    // A misspelt "log_dirs" would otherwise be dropped in silence.
    let is_known = |key: &str| ["topic", "partition", "replicas", "log_dirs"].contains(&key);
    let mut keys = entry.as_object().ok_or("is not an object")?.keys();
    if let Some(key) = keys.find(|key| !is_known(key)) {
        return Err(format!("has the unknown field {key:?}"));
    }
    let number = |value: &Value| i32::try_from(value.as_u64()?).ok();
    let topic = entry["topic"].as_str().ok_or("needs a \"topic\", as a string")?;
    let partition =
        number(&entry["partition"]).ok_or("needs a \"partition\", as a number from 0")?;
    let replicas = entry["replicas"].as_array().filter(|ids| !ids.is_empty());
    let replicas: Vec<i32> = (replicas.and_then(|ids| ids.iter().map(number).collect()))
        .ok_or("needs \"replicas\", as a list of brokers' ids such as [1,2,3]")?;
    if BTreeSet::from_iter(&replicas).len() < replicas.len() {
        return Err("names a broker twice among its \"replicas\"".into());
    }
    let paths: Vec<&str> = match &entry["log_dirs"] {
        Value::Null => Vec::new(),
        paths => (paths.as_array().filter(|paths| paths.len() == replicas.len()))
            .and_then(|paths| paths.iter().map(Value::as_str).collect())
            .ok_or("needs a path or \"any\" for each replica in its \"log_dirs\"")?,
    };
    let named = replicas.iter().zip(paths).filter(|(_, path)| !path.eq_ignore_ascii_case(ANY_DIR));
    let dirs = named.map(|(id, path)| (*id, path.to_owned())).collect();
    Ok((TopicPartition::new(topic, partition), Destination { replicas, dirs }))
}

#[cfg(test)]
mod tests {
    use super::*;

    const KAFKAS: &str = r#"{"version":1,"partitions":[
        {"topic":"b","partition":7,"replicas":[3,1],"log_dirs":["any","/disk 2"]},
        {"topic":"a","partition":0,"replicas":[2],"log_dirs":["any"]}]}"#;

    #[test]
    fn a_plan_reads_the_same_however_it_was_saved() {
        let plan = parse(KAFKAS.as_bytes()).unwrap();
        let dirs = BTreeMap::from([(1, "/disk 2".to_owned())]);
        assert_eq!(plan[&("b", 7).into()], Destination { replicas: vec![3, 1], dirs });
        assert_eq!(plan[&("a", 0).into()], Destination::on(vec![2]));
        let from_windows = format!("\u{feff} {}\r\n", KAFKAS.replace('\n', "\r\n"));
        for saved in [text(plan.iter()), from_windows] {
            assert_eq!(parse(saved.as_bytes()).unwrap(), plan);
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (old, new, cause) in [
            (":1,", ":2,", "only 1"),
            ("\"partitions\"", "\"topics\"", "reassign move"),
            ("[3,1]", "[3,3]", "entry 1 names a broker twice"),
            ("[2]", "[]", "entry 2 needs \"replicas\""),
            (":7", ":\"7\"", "entry 1 needs a \"partition\""),
            (":7", ":4294967296", "entry 1 needs a \"partition\""),
            ("\"any\",", "", "for each replica"),
            ("log_dirs", "log-dirs", "unknown field \"log-dirs\""),
            ("\"a\",\"partition\":0", "\"b\",\"partition\":7", "a second time"),
            ("{\"version", "Proposed\n{\"version", "line 1"),
        ] {
            let error = parse(KAFKAS.replace(old, new).as_bytes()).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn whatever_is_read_from_a_damaged_plan_survives_being_written() {
        let mut accepted = 0;
        for at in 0..KAFKAS.len() {
            for byte in *b" 019-.e\"\\,:[]{}\0\xff" {
                let mut damaged = KAFKAS.as_bytes().to_vec();
                damaged[at] = byte;
                let Ok(plan) = parse(&damaged) else { continue };
                assert_eq!(parse(text(plan.iter()).as_bytes()).unwrap(), plan);
                accepted += 1;
            }
        }
        assert!(accepted > 100);
    }
}
