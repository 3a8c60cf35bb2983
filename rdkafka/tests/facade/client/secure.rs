//! The node that `tests/cluster/kafka start --secure` gives.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use rdkafka::ClientConfig;

use super::listener::config;

/// A configuration for this listener. An `@` before a value stands for the node's certificates.
pub fn secure(listener: &str, pairs: &str) -> ClientConfig {
    let protocol = match listener {
        "sasl_plaintext" | "sasl_ssl" => listener,
        _ => "ssl",
    };
    let mut secure = ClientConfig::new();
    secure.set("bootstrap.servers", ask(&format!("address {listener}")));
    secure.set("security.protocol", protocol).set("ssl.ca.location", file("ca.pem"));
    let given = config(pairs);
    for key in given.config_map().into_keys() {
        let value = given.get(key).unwrap();
        secure.set(key, value.strip_prefix('@').map_or(value.to_owned(), file));
    }
    secure
}

pub fn file(name: &str) -> String {
    format!("{}/{name}", ask("certificates"))
}

pub fn ask(question: &str) -> String {
    static ANSWERS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let ask_script = || {
        let cluster = std::env::var("GRACCHUS_SECURE_CLUSTER").expect("tests/run starts the node");
        let roots = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
        let script = roots.map(|root| root.join("tests/cluster/kafka")).find(|it| it.exists());
        let mut command = Command::new(script.unwrap());
        let output = command.args(question.split(' ')).env("GRACCHUS_CLUSTER", cluster).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    ANSWERS.lock().unwrap().entry(question.to_owned()).or_insert_with(ask_script).clone()
}
