//! Zigzag varints, which are Avro's numbers and the framing's message indexes.

use crate::{Error, Result};

#[inline(always)]
pub fn read(bytes: &mut &[u8]) -> Result<i64> {
    match bytes {
        [byte @ ..0x80, rest @ ..] => {
            let bits = u64::from(*byte);
            *bytes = rest;
            Ok(unzigzag(bits))
        }
        _ => read_several(bytes),
    }
}

#[inline(always)]
fn unzigzag(bits: u64) -> i64 {
    (bits >> 1) as i64 ^ -((bits & 1) as i64)
}

fn read_several(bytes: &mut &[u8]) -> Result<i64> {
    let mut bits = 0_u64;
    for (index, byte) in bytes.iter().enumerate().take(10) {
        bits |= u64::from(byte & 0x7f) << (7 * index);
        if *byte < 0x80 && (index < 9 || *byte < 2) {
            *bytes = &bytes[index + 1..];
            return Ok(unzigzag(bits));
        }
    }
    Err(Error::malformed("a number is cut off, or has over 64 bits"))
}

#[inline]
pub fn write(output: &mut Vec<u8>, number: i64) {
    let mut bits = ((number << 1) ^ (number >> 63)) as u64;
    while bits >= 0x80 {
        output.push(bits as u8 | 0x80);
        bits >>= 7;
    }
    output.push(bits as u8);
}
