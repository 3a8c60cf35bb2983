//! The examples as programs to run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use crate::programs::in_repository;

pub async fn built_example(name: &'static str) -> PathBuf {
    static BUILT: Mutex<BTreeMap<&str, PathBuf>> = Mutex::new(BTreeMap::new());
    let build_once = move || {
        let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
        built.entry(name).or_insert_with(|| build(name)).clone()
    };
    tokio::task::spawn_blocking(build_once).await.unwrap()
}

/// `cargo test --test real_kafka` builds no examples, and would leave a stale one in place. The flags
/// are those of `tests/run`, under which there is nothing left to build.
fn build(name: &str) -> PathBuf {
    let output = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--workspace", "--features", "serde,json,rustls-023,ssl,curl"])
        .args(["--example", name, "--message-format=json-render-diagnostics"])
        .current_dir(in_repository(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let example = messages.map(Result::unwrap).find(|built| built["target"]["name"] == name);
    example.unwrap()["executable"].as_str().unwrap().into()
}
