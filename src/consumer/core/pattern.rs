//! Choosing topics by a regular expression.

use std::sync::Arc;

use regex_lite::Regex;

use crate::cluster::{Metadata, Topics};
use crate::{Error, Result};

/// Matches whole names, as Java does.
#[derive(Debug, Clone)]
pub struct Pattern(Arc<Regex>);

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let invalid = |cause| Error::usage(format!("{pattern:?} is not a valid pattern: {cause}"));
        // Checked alone first, since the brackets around it could mend "a)(b".
        Regex::new(pattern).map_err(invalid)?;
        Ok(Self(Arc::new(Regex::new(&format!("^(?:{pattern})$")).map_err(invalid)?)))
    }

    pub fn matches(&self, topic: &str) -> bool {
        self.0.is_match(topic)
    }

    /// Kafka's internal topics are left out.
    pub fn topics(&self, metadata: &Metadata) -> Topics {
        let matching =
            metadata.existing_topics().filter(|(name, t)| !t.internal && self.matches(name));
        matching.map(|(name, _)| name.clone()).collect()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}
