//! Settings by their Java and librdkafka names, as far as they can be judged without real Kafka.

mod dialects;
mod effects;
mod files;
mod flink;
#[cfg(all(
    feature = "tls",
    not(any(feature = "__http", feature = "kerberos", feature = "key-stores", feature = "proxy"))
))]
mod left_out;
mod manual;
mod mistakes;
mod providers;
mod rules;
#[cfg(feature = "tls")]
mod security;
mod store;
mod tuning;

use gracchus::{Client, Error, ErrorKind, Settings};
use gracchus_mock::Cluster;

/// Settings that gave no warning, apart from the one that any key of librdkafka's brings.
#[track_caller]
fn clean(text: &str) -> Settings {
    let settings = Settings::from_properties(text).unwrap();
    let is_about_defaults = |warning: &String| warning.contains("the defaults are Java's");
    assert!(settings.warnings().iter().all(is_about_defaults), "{:?}", settings.warnings());
    settings
}

/// A cluster whose topic `orders` has three records, and a client of it.
async fn connect(text: &str) -> (Cluster, Client) {
    let cluster = Cluster::in_memory(1);
    cluster.create_topic("orders", 1);
    cluster.append("orders", 0, ["a", "b", "c"]);
    let settings = clean(text).set("bootstrap.servers", cluster.bootstrap()).unwrap();
    let client = settings.client().connector(cluster.connector()).connect().await.unwrap();
    (cluster, client)
}

/// The error from loading `text` or from connecting with it. No connection may be tried.
async fn refusal(text: &str) -> Error {
    let connecting = async {
        let settings = Settings::from_properties(text)?.set("bootstrap.servers", "broker:1")?;
        let never =
            |_, _| async { panic!("a connection was tried") as std::io::Result<tokio::io::Empty> };
        settings.client().connector(never).connect().await
    };
    let error = connecting.await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config, "{error}");
    error
}

#[track_caller]
fn assert_mentions(text: impl ToString, phrases: &[&str]) {
    let text = text.to_string();
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no {phrase:?} in: {text}"));
}
