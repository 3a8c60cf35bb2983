//! Settings by their Java and librdkafka names, as far as they can be judged without real Kafka.

mod dialects;
mod effects;
mod files;
mod manual;
mod mistakes;
#[cfg(feature = "tls")]
mod security;

use gracchus::{Error, ErrorKind, Settings};

/// Settings that gave no warning.
#[track_caller]
fn clean(text: &str) -> Settings {
    let settings = Settings::from_properties(text).unwrap();
    assert!(settings.warnings().is_empty(), "{:?}", settings.warnings());
    settings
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
