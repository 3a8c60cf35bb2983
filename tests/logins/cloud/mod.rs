//! What the tests of AWS and Google share. None of them can reach a cloud or a metadata server.

mod broker;
mod machine;

pub use broker::{Broker, bearer_token, decoded};
pub use machine::{Machine, Outcome};
pub use test_support::http_server::{Request, Server};

/// Every secret of these tests holds this, so that it can be looked for in logs and errors.
pub const SECRET: &str = "hunter2";

#[track_caller]
pub fn assert_says(text: impl ToString, words: &[&str]) {
    let text = text.to_string();
    assert!(words.iter().all(|word| text.contains(word)), "{text:?} lacks one of {words:?}");
    assert!(!text.contains(SECRET), "{text}");
}
