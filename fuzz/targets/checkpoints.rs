//! Stored checkpoints and prepared transactions. One that opens must be stored and opened again unchanged.
#![no_main]

use gracchus::Checkpoint;
use gracchus::sink::Prepared;

/// The input with a right checksum, which chance would never give it.
fn signed(text: &str) -> String {
    let lines = text.split(['\n', '\r']).map(|line| Vec::from_iter(line.split_ascii_whitespace()));
    let lines = lines.filter(|words| words.first().is_some_and(|first| *first != "crc32c"));
    let body: String = lines.map(|words| words.join(" ") + "\n").collect();
    format!("{body}crc32c {:08x}\n", crc32c::crc32c(body.as_bytes()))
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = (Checkpoint::from_bytes(input), Prepared::from_bytes(input));
    let signed = signed(&String::from_utf8_lossy(input));
    if let Ok(prepared) = Prepared::from_bytes(signed.as_bytes()) {
        assert_eq!(Prepared::from_bytes(&prepared.to_bytes()).unwrap(), prepared);
    }
    let Ok(checkpoint) = Checkpoint::from_bytes(signed.as_bytes()) else { return };
    assert_eq!(Checkpoint::from_bytes(&checkpoint.to_bytes()).unwrap(), checkpoint);
    let _ = Checkpoint::merge([checkpoint.clone(), checkpoint]);
});
