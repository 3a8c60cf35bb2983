//! Message formats 0 and 1. No broker writes them any more, but all serve old segments as they are.

use super::Fault;
use super::block::{Slot, Span};
use super::entry::Entry;

const MALFORMED: Fault = Fault::Malformed("a message in it is malformed");

/// Appends a slot for an uncompressed message, which is a part of `data`.
pub fn index_message(message: Entry<'_>, data: &[u8], slots: &mut Vec<Slot>) -> Result<(), Fault> {
    let (key, value) = key_and_value(message).ok_or(MALFORMED)?;
    slots.push(Slot {
        offset: message.offset(),
        timestamp: message.base_timestamp(),
        key: Span::within(data, key),
        value: Span::within(data, value),
        headers: Span::within(data, Some(&message.bytes[message.bytes.len()..])),
    });
    Ok(())
}

/// The compressed messages inside a wrapper.
pub fn wrapped(wrapper: Entry<'_>) -> Result<&[u8], Fault> {
    key_and_value(wrapper).and_then(|(_, value)| value).ok_or(MALFORMED)
}

/// Appends a slot for each of a wrapper's decompressed `messages`, which are a part of `data`.
/// Their own checksums add nothing to the wrapper's.
pub fn index_wrapped(
    wrapper: Entry<'_>,
    data: &[u8],
    mut messages: &[u8],
    slots: &mut Vec<Slot>,
) -> Result<(), Fault> {
    let first = slots.len();
    while !messages.is_empty() {
        let message = Entry::first(messages)
            .filter(|message| !message.is_batch() && !message.is_compressed())
            .ok_or(MALFORMED)?;
        index_message(message, data, slots)?;
        messages = &messages[message.bytes.len()..];
    }

    let inner = &mut slots[first..];
    let last_offset = inner.last().map_or(0, |slot| slot.offset);
    // Format 1 numbers its inner messages from the wrapper's first.
    let shift = match (wrapper.magic(), wrapper.offset()) {
        (0, _) | (_, 0) => 0,
        (_, offset) => offset.saturating_sub(last_offset),
    };
    let mut previous = -1;
    for slot in inner {
        slot.offset = slot.offset.saturating_add(shift);
        slot.timestamp = wrapper.log_append_time().unwrap_or(slot.timestamp);
        if slot.offset <= previous || slot.offset == i64::MAX {
            return Err(Fault::Malformed("the offsets of its messages are out of order"));
        }
        previous = slot.offset;
    }
    Ok(())
}

type Field<'a> = Option<&'a [u8]>;

fn key_and_value(message: Entry<'_>) -> Option<(Field<'_>, Field<'_>)> {
    let mut rest = message.bytes.get(if message.magic() == 0 { 18 } else { 26 }..)?;
    let fields = (nullable_bytes(&mut rest)?, nullable_bytes(&mut rest)?);
    rest.is_empty().then_some(fields)
}

fn nullable_bytes<'a>(input: &mut &'a [u8]) -> Option<Field<'a>> {
    let (len, rest) = input.split_first_chunk()?;
    *input = rest;
    match usize::try_from(i32::from_be_bytes(*len)) {
        Ok(len) => input.split_off(..len).map(Some),
        Err(_) => Some(None),
    }
}
