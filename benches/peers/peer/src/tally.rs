use std::fmt;

/// A count and a checksum of records. `java/Tally.java` computes the same.
///
/// The checksum is a sum, because clients interleave partitions differently.
#[derive(Default)]
pub struct Tally {
    records: u64,
    checksum: u64,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, key: Option<&[u8]>, value: Option<&[u8]>) {
        // Rotated, so that a key cannot pass for a value.
        let key_sum = key.map_or(0, sum).rotate_left(1);
        let record_sum = key_sum.wrapping_add(value.map_or(0, sum));
        self.checksum = self.checksum.wrapping_add(record_sum);
        self.records += 1;
    }

    #[inline]
    pub fn records(&self) -> u64 {
        self.records
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "records={} checksum={:016x}", self.records, self.checksum)
    }
}

/// Reads every byte. Starts from the length plus one to tell empty from null.
#[inline]
fn sum(bytes: &[u8]) -> u64 {
    let (words, tail) = bytes.as_chunks();
    let words = words.iter().map(|&word| u64::from_le_bytes(word));
    let tail = tail.iter().map(|&byte| u64::from(byte));
    words.chain(tail).fold(bytes.len() as u64 + 1, u64::wrapping_add)
}
