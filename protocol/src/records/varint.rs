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

#[inline(always)]
fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline(always)]
pub fn len(value: i64) -> usize {
    (zigzag(value) | 1).ilog2() as usize / 7 + 1
}

#[inline(always)]
pub fn write(out: &mut Vec<u8>, value: i64) {
    let mut rest = zigzag(value);
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

#[inline(always)]
pub fn field_len(field: Option<&[u8]>) -> usize {
    field.map_or(1, |bytes| len(bytes.len() as i64) + bytes.len())
}

#[inline(always)]
pub fn write_field(out: &mut Vec<u8>, field: Option<&[u8]>) {
    write(out, field.map_or(-1, |bytes| bytes.len() as i64));
    out.extend_from_slice(field.unwrap_or_default());
}
