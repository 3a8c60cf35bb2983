//! A program's handle on one entry of a list.

use std::fmt;
use std::sync::OnceLock;

use super::Offset;
use super::entry::Slot;
use crate::error::{KafkaError, KafkaResult, RDKafkaErrorCode};

/// One element of a [`TopicPartitionList`](super::TopicPartitionList). What is set here is set in
/// the list, even if that was reached through a shared reference.
pub struct TopicPartitionListElem<'a> {
    slot: &'a Slot,
    lent: Lent,
}

impl<'a> TopicPartitionListElem<'a> {
    pub(super) fn new(slot: &'a Slot) -> Self {
        Self { slot, lent: Lent::default() }
    }

    /// The topic's name.
    pub fn topic(&self) -> &str {
        &self.slot.topic
    }

    /// Whether the call that filled in the list failed for this partition.
    pub fn error(&self) -> KafkaResult<()> {
        match self.slot.entry().error {
            None | Some(RDKafkaErrorCode::NoError) => Ok(()),
            Some(code) => Err(KafkaError::OffsetFetch(code)),
        }
    }

    /// The partition's number, or -1 if the element stands for the whole topic.
    pub fn partition(&self) -> i32 {
        self.slot.partition
    }

    /// The offset, which is [`Offset::Invalid`] until one is set.
    pub fn offset(&self) -> Offset {
        self.slot.entry().offset
    }

    /// Sets the offset, unless it is out of range.
    pub fn set_offset(&mut self, offset: Offset) -> KafkaResult<()> {
        self.slot.entry().offset = in_range(offset)?;
        Ok(())
    }

    /// The text that is committed along with the offset. It is empty if there is none.
    pub fn metadata(&self) -> &str {
        self.lent.copy_of(&self.slot.entry().metadata)
    }

    /// Sets the text that is committed along with the offset.
    pub fn set_metadata<M>(&mut self, metadata: M)
    where
        M: AsRef<str>,
    {
        let metadata = metadata.as_ref().to_owned();
        self.slot.entry().metadata = metadata;
        self.lent = Lent::default();
    }
}

pub(super) fn in_range(offset: Offset) -> KafkaResult<Offset> {
    match offset.to_raw() {
        Some(_) => Ok(offset),
        None => Err(KafkaError::SetPartitionOffset(RDKafkaErrorCode::InvalidArgument)),
    }
}

/// The error plays no part.
impl PartialEq for TopicPartitionListElem<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.topic(), self.partition(), self.offset(), self.metadata())
            == (other.topic(), other.partition(), other.offset(), other.metadata())
    }
}

impl fmt::Debug for TopicPartitionListElem<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("TopicPartitionListElem");
        fields.field("topic", &self.topic()).field("partition", &self.partition());
        fields.field("offset", &self.offset()).field("metadata", &self.metadata());
        fields.field("error", &self.error()).finish()
    }
}

/// Each text that a handle has lent out. Another handle may replace the list's text while one is
/// borrowed, so they are copies, in a chain that can grow behind a shared reference.
#[derive(Default)]
struct Lent(OnceLock<Box<(String, Lent)>>);

impl Lent {
    fn copy_of(&self, text: &str) -> &str {
        if text.is_empty() {
            return "";
        }
        let mut link = self;
        loop {
            let (copy, next) = &**link.0.get_or_init(|| Box::new((text.into(), Self::default())));
            if copy == text {
                return copy;
            }
            link = next;
        }
    }
}

/// A long chain would overflow the stack if each link dropped the next.
impl Drop for Lent {
    fn drop(&mut self) {
        let mut rest = self.0.take();
        while let Some(mut link) = rest {
            rest = link.1.0.take();
        }
    }
}
