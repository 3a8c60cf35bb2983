//! Taking DER apart and putting it together, one level at a time.

use pkcs8::der::{AnyRef, Decode, Encode, Reader, SliceReader, Tag, Tagged};

/// What is inside `encoded`, which must be one value with this tag and nothing more.
pub(super) fn inside(encoded: &[u8], tag: Tag) -> Option<&[u8]> {
    AnyRef::from_der(encoded).ok().filter(|value| value.tag() == tag).map(AnyRef::value)
}

/// The encoded values that are inside `encoded`.
pub(super) fn items(encoded: &[u8], tag: Tag) -> Option<Vec<&[u8]>> {
    let mut reader = SliceReader::new(inside(encoded, tag)?).ok()?;
    std::iter::from_fn(|| (!reader.is_finished()).then(|| reader.tlv_bytes().ok())).collect()
}

/// Encodes one value that has `parts` inside.
pub(super) fn wrap(tag: Tag, parts: &[&[u8]]) -> Option<Vec<u8>> {
    AnyRef::new(tag, &parts.concat()).ok()?.to_der().ok()
}
