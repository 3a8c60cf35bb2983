//! A proxy's URL on the first line, and then all that the proxy answers.
#![no_main]

use gracchus::Client;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut lines = input.splitn(2, |byte| *byte == b'\n');
    let url = String::from_utf8_lossy(lines.next().unwrap_or_default());
    let answer = lines.next().unwrap_or_default();
    gracchus_fuzz::connect_and_hear(Client::builder("broker.test").proxy(url), answer);
});
