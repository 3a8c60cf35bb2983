//! A checkpoint is one string to serde, so that its version and checksum hold in any format.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Checkpoint;

/// Writes the text of [`Checkpoint::to_bytes`] as a string. Needs the `serde` feature.
impl Serialize for Checkpoint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_text())
    }
}

/// Checks a string as [`Checkpoint::from_bytes`] does. Needs the `serde` feature.
impl<'de> Deserialize<'de> for Checkpoint {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_bytes(String::deserialize(deserializer)?.as_bytes()).map_err(de::Error::custom)
    }
}
