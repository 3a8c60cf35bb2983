//! Kerberos, against MIT's KDC and Kafka.

mod real;
mod settings;

use gracchus::Error;

#[track_caller]
fn assert_says(error: &Error, phrases: &[&str]) {
    phrases.iter().for_each(|phrase| test_support::kafka::assert_mentions(error, phrase));
}
