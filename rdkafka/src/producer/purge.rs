//! What a purge gives up.

/// Which messages [`purge`](super::Producer::purge) gives up. The default is none.
///
/// ```
/// # use gracchus_rdkafka as rdkafka;
/// let everything = rdkafka::producer::PurgeConfig::default().queue().inflight();
/// ```
#[derive(Debug, Default, Clone, Copy)]
pub struct PurgeConfig {
    pub(super) queue: bool,
    pub(super) inflight: bool,
    // A purge has nothing to wait for, so only `Debug` reads this.
    #[allow(dead_code)]
    non_blocking: bool,
}

impl PurgeConfig {
    /// Includes the messages that wait to be sent, or sent again. They fail with `PurgeQueue`.
    pub fn queue(self) -> Self {
        Self { queue: true, ..self }
    }

    /// Undoes [`queue`](Self::queue).
    pub fn no_queue(self) -> Self {
        Self { queue: false, ..self }
    }

    /// Includes the messages that a broker has yet to answer for. They fail with `PurgeInflight`, and
    /// may be written all the same.
    pub fn inflight(self) -> Self {
        Self { inflight: true, ..self }
    }

    /// Undoes [`inflight`](Self::inflight).
    pub fn no_inflight(self) -> Self {
        Self { inflight: false, ..self }
    }

    /// Lets the purge return before it has taken effect. Here it takes effect at once in any case.
    pub fn non_blocking(self) -> Self {
        Self { non_blocking: true, ..self }
    }

    /// Undoes [`non_blocking`](Self::non_blocking).
    pub fn blocking(self) -> Self {
        Self { non_blocking: false, ..self }
    }
}
