//! Reading records by polling. Each call says that the records before it are finished.

use std::future::poll_fn;

use super::consumer::Consumer;
use crate::consumer::core::{Event, Step};
use crate::consumer::tasks::work_ahead;
use crate::{Batch, Error, OwnedRecord, Result};

impl Consumer {
    /// Waits for records or another [`Event`]. Calling it marks all records handed out before as
    /// processed.
    ///
    /// An error about one partition leaves the others going, and comes again about once a second
    /// until a seek or the cluster mends it. After one that [is fatal](Error::is_fatal), stop polling.
    ///
    /// It is safe to cancel, as in `select!`: no record is lost. A poll that is cancelled while it
    /// waits has still marked the earlier records as processed.
    pub async fn poll(&mut self) -> Result<Event> {
        let event = self.next_event(self.shared.config.max_poll_records).await?;
        if let Event::CommitFailed(error) = &event {
            self.shared.lock().note_commit_failure_seen(error);
        }
        Ok(event)
    }

    /// Like [`poll`](Self::poll), but passes over events other than records. It gives `None` only
    /// at the end of a bounded read. It is safe to cancel.
    pub async fn next_batch(&mut self) -> Result<Option<Batch>> {
        self.next_batch_up_to(usize::MAX).await
    }

    /// Like [`next_batch`](Self::next_batch), with at most `limit` records. The position moves
    /// over those alone. It is safe to cancel.
    pub async fn next_batch_up_to(&mut self, limit: usize) -> Result<Option<Batch>> {
        if limit == 0 {
            return Err(Error::usage("a batch cannot be limited to 0 records"));
        }
        let limit = limit.min(self.shared.config.max_poll_records);
        loop {
            match self.next_event(limit).await? {
                Event::Records(batch) => return Ok(Some(batch)),
                Event::End => return Ok(None),
                other => self.shared.lock().pass_over(&other),
            }
        }
    }

    /// Like [`next_batch`](Self::next_batch), for one record. It is safe to cancel.
    #[inline]
    pub async fn recv(&mut self) -> Result<Option<OwnedRecord>> {
        if let Some(loan) = &mut self.loan
            && self.reader.may_go_on(&self.shared)
            && let Some(record) = loan.take(self.shared.cursor())
        {
            return Ok(Some(record));
        }
        Ok(self.next_batch_up_to(1).await?.map(Batch::into_first))
    }

    async fn next_event(&mut self, limit: usize) -> Result<Event> {
        let Self { shared, reader, loan, .. } = self;
        *loan = None;
        let next = poll_fn(|cx| {
            let mut job_ahead = None;
            let next = reader.poll_next(shared, cx, |state, waker| {
                let step = state.poll(limit, waker)?;
                if let Step::Ready(Event::Records(_)) = step {
                    job_ahead = state.begin_working_ahead();
                    *loan = (limit == 1).then(|| state.lend()).flatten();
                }
                Ok(step)
            });
            job_ahead.into_iter().for_each(|job| work_ahead(shared, job));
            next
        });
        Ok(next.await?.unwrap_or(Event::End))
    }
}
