//! The bounds on what records and schemas can ask for. The manual states them.

/// A schema with all that it refers to. Confluent Cloud takes 1 MB for one.
pub const SCHEMA_BYTES: usize = 8 << 20;
/// JSON's escapes make a schema longer in the registry's answer.
pub const ANSWER_BYTES: usize = 2 * SCHEMA_BYTES;
pub const REFERENCES: usize = 500;
pub const REFERENCE_DEPTH: usize = 32;
/// What parsing one schema may take, by an estimate that is made beforehand.
pub const PARSED_SCHEMA_BYTES: usize = 256 << 20;
/// The texts of the schemas in one cache.
pub const CACHE_BYTES: usize = 32 << 20;
/// Of values within values. It is prost's limit too.
pub const DEPTH: usize = 100;

/// How many Avro values so many bytes may hold. A null or an empty record takes no bytes at all.
pub fn values(bytes: usize) -> usize {
    bytes.saturating_mul(16).saturating_add(10_000)
}

/// How large so many bytes may become, once names and defaults have been added.
pub fn grown_bytes(bytes: usize) -> usize {
    bytes.saturating_mul(1024).saturating_add(1 << 20).min(256 << 20)
}
