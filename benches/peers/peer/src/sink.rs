use crate::{Job, Mode, Tally, nanoseconds_since_epoch, report};

/// Where a consumer's records go.
pub struct Sink {
    wanted: u64,
    tally: Tally,
    /// In nanoseconds, when listening.
    delays: Option<Vec<u64>>,
}

impl Sink {
    pub fn new(job: &Job) -> Self {
        let delays = (job.mode == Mode::Listen).then(|| Vec::with_capacity(job.records as usize));
        Self { wanted: job.records, tally: Tally::default(), delays }
    }

    #[inline]
    pub fn wants_more(&self) -> bool {
        self.tally.records() < self.wanted
    }

    #[inline]
    pub fn add(&mut self, key: Option<&[u8]>, value: Option<&[u8]>) {
        if self.delays.is_none() {
            self.tally.add(key, value);
        } else {
            self.time(value);
        }
    }

    #[cold]
    fn time(&mut self, value: Option<&[u8]>) {
        let sent = value.and_then(<[u8]>::first_chunk).map_or(0, |&at| u64::from_le_bytes(at));
        if sent != 0
            && let Some(delays) = &mut self.delays
        {
            delays.push(nanoseconds_since_epoch().saturating_sub(sent));
            self.tally.add(None, None);
        }
    }

    /// Prints the result and blocks this thread, with the consumer still open.
    pub fn finish(self) -> ! {
        let Some(mut delays) = self.delays else { report(self.tally) };
        delays.sort_unstable();
        let count = delays.len();
        let (p50, p99) = (delays[count * 50 / 100], delays[count * 99 / 100]);
        report(format_args!("records={count} p50={p50} p99={p99}"))
    }
}
