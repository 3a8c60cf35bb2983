//! The compression levels that a producer was asked for, and what becomes of them.

use gracchus_protocol::{Compression as Codec, Compressor};

use crate::{Error, Result};

#[derive(Debug, Clone, Default)]
pub struct Levels {
    /// The builder's, for whichever codec is chosen.
    pub chosen: Option<i32>,
    /// Settings have a level for each codec, since the code may choose another codec than they do.
    pub by_codec: Vec<(Codec, i32)>,
}

impl Levels {
    /// Warns if the level is not the one that was asked for.
    pub fn compressor(&self, codec: Option<Codec>) -> Result<Option<Compressor>> {
        let Some((codec, range)) = codec.and_then(|codec| Some((codec, codec.kafka_levels()?)))
        else {
            if self.chosen.is_some() {
                tracing::warn!("compression_level has no effect: {NO_LEVELS}");
            }
            return Ok(codec.map(Compressor::from));
        };
        if let Some(level) =
            self.chosen.filter(|it| !range.contains(it) && !codec.means_default(*it))
        {
            let (least, most) = range.into_inner();
            return Err(Error::config(format!(
                "compression_level must be from {least} to {most} for {codec}, but is {level}"
            )));
        }
        let of_codec = self.by_codec.iter().find(|(it, _)| *it == codec).map(|(_, level)| *level);
        let level = self.chosen.or(of_codec).unwrap_or(codec.default_level());
        if let Some(shortfall) = shortfall(codec, level) {
            tracing::warn!("compression level {level} is not available: {shortfall}");
        }
        Ok(Some(codec.nearest(level)))
    }
}

pub const NO_LEVELS: &str = "only gzip, lz4 and zstd have levels";

/// What is done instead, if the codec lacks this level.
pub fn shortfall(codec: Codec, level: i32) -> Option<String> {
    let used = codec.nearest(level).level();
    (used != level && !codec.means_default(level)).then(|| match codec.own_levels().into_inner() {
        (least, most) if least == most => {
            format!(
                "{codec} has only its fast mode here, which is Java's level {used}, so that is used"
            )
        }
        (least, most) => format!("{codec} has levels {least} to {most} here, so {used} is used"),
    })
}
