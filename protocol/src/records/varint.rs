//! Zigzag varints, and the nullable byte fields that they measure.

/// Lengths and deltas nearly always fit in two bytes, so those stay out of the loop.
#[inline(always)]
pub fn read(input: &mut &[u8]) -> Option<i64> {
    let (zigzag, rest) = match **input {
        [low, ref rest @ ..] if low < 0x80 => (u64::from(low), rest),
        [low, high, ref rest @ ..] if high < 0x80 => {
            (u64::from(low & 0x7f) | u64::from(high) << 7, rest)
        }
        _ => read_long(input)?,
    };
    *input = rest;
    Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
}

#[inline]
fn read_long(input: &[u8]) -> Option<(u64, &[u8])> {
    let mut value = 0;
    for (index, byte) in input.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * index);
        if *byte < 0x80 {
            return Some((value, &input[index + 1..]));
        }
    }
    None
}

/// The outer `None` is a malformed field, the inner one a null.
#[inline(always)]
pub fn nullable_bytes<'a>(input: &mut &'a [u8]) -> Option<Option<&'a [u8]>> {
    match usize::try_from(read(input)?) {
        Ok(len) => input.split_off(..len).map(Some),
        Err(_) => Some(None),
    }
}
