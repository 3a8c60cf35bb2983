//! The native consumer that fetches.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error as _;
use std::sync::Arc;
use std::task::{Context, Poll};

use gracchus::{Batch, CommittedOffset, Error, ErrorKind, Event, TopicPartition};

use super::{fail, is_of_connection, poll_once};
use crate::config::RDKafkaLogLevel;
use crate::consumer::shared::Shared;
use crate::consumer::state::ReaderOrder;
use crate::error::RDKafkaErrorCode as Code;
use crate::topic_partition_list::Offset;

pub struct Reader {
    pub native: gracchus::Consumer,
    assigned: BTreeSet<TopicPartition>,
    /// The last error of no partition, which the native consumer repeats until it passes.
    reported: Option<Code>,
}

impl Reader {
    pub fn new(shared: &Arc<Shared>) -> gracchus::Result<Self> {
        let builder = shared.core.native.consumer().auto_commit(false).caught_up_events(true);
        let shared = shared.clone();
        let native = builder.offset_loader(move |new| find_starts(shared.clone(), new)).build()?;
        Ok(Self { native, assigned: BTreeSet::new(), reported: None })
    }

    pub fn obey(&mut self, shared: &Shared, orders: Vec<(TopicPartition, ReaderOrder)>) {
        if !orders.is_empty()
            && let Err(error) = self.carry_out(orders)
        {
            // Going on would deliver records from the wrong place.
            fail(shared, Code::of(&error), error.to_string());
        }
    }

    fn carry_out(&mut self, orders: Vec<(TopicPartition, ReaderOrder)>) -> gracchus::Result<()> {
        // A partition's start is looked up only when it is assigned, so for that it goes and returns.
        let (mut has_removed, mut has_added) = (false, false);
        for (partition, order) in &orders {
            if let ReaderOrder::Remove
            | ReaderOrder::Read {
                restart: Some((Offset::Stored | Offset::OffsetTail(_), _)),
                ..
            } = order
            {
                has_removed |= self.assigned.remove(partition);
            }
        }
        if has_removed {
            self.native.assign(&self.assigned)?;
        }
        let read = Vec::from_iter(orders.iter().filter_map(|(partition, order)| match order {
            ReaderOrder::Read { restart, is_paused } => Some((partition, restart, is_paused)),
            ReaderOrder::Remove => None,
        }));
        for (partition, ..) in &read {
            has_added |= self.assigned.insert((*partition).clone());
        }
        if has_added {
            self.native.assign(&self.assigned)?;
        }
        for (partition, restart, is_paused) in read {
            match restart {
                Some((Offset::Beginning, _)) => self.native.seek_to_beginning([partition])?,
                Some((Offset::End, _)) => self.native.seek_to_end([partition])?,
                Some((Offset::Offset(offset), epoch)) => {
                    let offset = CommittedOffset::new(*offset).with_leader_epoch(*epoch);
                    self.native.seek_with_epoch(partition, &offset)?;
                }
                _ => {}
            }
            match is_paused {
                true => self.native.pause([partition])?,
                false => self.native.resume([partition])?,
            }
        }
        Ok(())
    }

    /// Takes events until the queue is full, or the state has other work for the driver.
    pub fn poll(&mut self, shared: &Shared, cx: &mut Context<'_>) {
        if self.assigned.is_empty() || !shared.change(|state| state.wants_records()) {
            return;
        }
        while let Poll::Ready(event) = poll_once(&mut self.native, cx) {
            let may_go_on = match event {
                Ok(event) => self.pass_on(shared, event),
                Err(error) => {
                    self.handle(shared, &error);
                    false
                }
            };
            if !may_go_on {
                return cx.waker().wake_by_ref();
            }
        }
    }

    /// Tells whether the next event can be taken without a look at the state's orders.
    fn pass_on(&mut self, shared: &Shared, event: Event) -> bool {
        let bytes = if let Event::Records(batch) = &event { size_of(batch) } else { 0 };
        if let Event::Reset(reset) = &event {
            shared.core.log(RDKafkaLogLevel::Warning, "OFFSET", reset.to_string());
        }
        self.reported = None;
        shared.change(|state| {
            match event {
                Event::Records(batch) => state.receive_records(batch, bytes),
                Event::CaughtUp { partition, offset, .. } => state.receive_end(&partition, offset),
                Event::Reset(reset) => state.receive_reset(&reset),
                _ => {}
            }
            state.wants_records() && state.is_driver_parked()
        })
    }

    fn handle(&mut self, shared: &Shared, error: &Error) {
        if error.is_fatal() {
            return fail(shared, Code::of(error), error.to_string());
        }
        let loading = error.source().and_then(|cause| cause.downcast_ref::<Error>());
        let cause = loading.filter(|_| error.kind() == ErrorKind::Loader).unwrap_or(error);
        let code = match cause.kind() {
            _ if is_of_connection(cause) => return,
            // The lookup is tried again, and the client reports the broker that is missing.
            ErrorKind::Loader | ErrorKind::Timeout => return,
            ErrorKind::NoOffset | ErrorKind::OffsetOutOfRange | ErrorKind::TopicRecreated => {
                Code::AutoOffsetReset
            }
            ErrorKind::LogTruncated => Code::LogTruncation,
            ErrorKind::UnknownTopic => Code::UnknownTopicOrPartition,
            ErrorKind::UnknownPartition => Code::UnknownPartition,
            ErrorKind::CorruptBatch => Code::BadMessage,
            _ => Code::of(cause),
        };
        let reason = cause.to_string();
        match error.topic_partition() {
            Some(partition) => {
                shared.change(|state| state.receive_error(partition, code, reason));
            }
            None if self.reported.replace(code) != Some(code) => {
                shared.change(|state| state.report_error(code, reason));
            }
            None => {}
        }
    }
}

fn size_of(batch: &Batch) -> usize {
    let length = |bytes: Option<&[u8]>| bytes.map_or(0, <[u8]>::len);
    batch.iter().map(|record| length(record.key()) + length(record.value())).sum()
}

/// Committed offsets come from the member, which first waits for its commits under way.
async fn find_starts(
    shared: Arc<Shared>,
    partitions: Vec<TopicPartition>,
) -> gracchus::Result<BTreeMap<TopicPartition, CommittedOffset>> {
    let (mut tails, mut stored) = (BTreeMap::new(), Vec::new());
    shared.change(|state| {
        for partition in partitions {
            match state.start_of(&partition) {
                Offset::OffsetTail(count) => _ = tails.insert(partition, count),
                Offset::Stored => stored.push(partition),
                // A seek follows the assignment, and outdates whatever is found here.
                _ => {}
            }
        }
    });
    let mut starts = shared.member.committed(&stored).await?;
    shared.change(|state| stored.iter().for_each(|it| state.note_committed(it, starts.get(it))));
    for (partition, end) in shared.member.end_offsets(tails.keys()).await? {
        let start = (end - tails[&partition]).max(0);
        starts.insert(partition, start.into());
    }
    Ok(starts)
}
