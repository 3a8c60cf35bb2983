//! The list of acknowledged offsets in a commit's metadata, which anyone in the group may have written.
#![no_main]

#[path = "../../src/consumer/core/progress/ack_list.rs"]
mod ack_list;

use ack_list::{Anchor, MAX_LEN, is_list, read, read_items, write};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((offset, text)) = input.split_first_chunk() else { return };
    let anchor = Anchor { offset: i64::from_le_bytes(*offset) & i64::MAX, topic_id: 7 };
    let text = String::from_utf8_lossy(text);
    assert!(read(&text, anchor).is_none() || is_list(&text));
    // The fuzzer cannot guess a checksum, so the items are also read without one.
    let Some(mut runs) = read_items(&text, anchor.offset) else { return };
    runs.retain(|run| !run.offsets.is_empty());
    let written = write(runs.clone(), anchor, MAX_LEN);
    assert!(written.len() <= MAX_LEN);
    assert!(runs.starts_with(&read(&written, anchor).unwrap_or_default()));
    assert_eq!(read(&write(runs.clone(), anchor, usize::MAX), anchor).unwrap_or_default(), runs);
});
