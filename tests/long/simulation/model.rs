//! What one consumer may do in one partition, by the rules that the manual states.
//!
//! It goes by offsets, so it follows a partition only until its log is rewritten. From then on the
//! ledger alone judges positions and commits.

use gracchus::{Record, TopicPartition};

use crate::world::SeededWorld;

#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub enum Place {
    #[default]
    Unassigned,
    /// At the group's offset, as of some time since it had this many commits.
    Committed {
        commits: usize,
    },
    Beginning,
    /// At the end, which is no earlier than this.
    End {
        from: i64,
    },
    At(i64),
}

impl Place {
    fn may_be_at(self, world: &SeededWorld, partition: &TopicPartition, offset: i64) -> bool {
        let history = &world.histories[partition];
        match self {
            Self::Unassigned => false,
            Self::Committed { commits } => {
                let all: Vec<_> = [0].into_iter().chain(world.commits(partition)).collect();
                all[commits..].iter().any(|commit| history.same_place(*commit, offset))
            }
            Self::Beginning => history.same_place(0, offset),
            Self::End { from } => (from..=world.end(partition)).contains(&offset),
            Self::At(at) => history.same_place(at, offset),
        }
    }
}

#[derive(Default)]
pub struct Model {
    pub place: Place,
    pub paused: bool,
    /// Whether a commit must cover the position. A start that was looked up needs a poll first.
    pub position_counts: bool,
    processed: Option<Place>,
    /// Each place that has become fit to commit, in that order.
    committable: Vec<Place>,
    /// How far into `committable` the group's commits have come, and how many were checked.
    reached: usize,
    commits_checked: usize,
}

impl Model {
    pub fn jump(&mut self, to: Place) {
        self.place = to;
        self.processed = None;
        self.mark_processed();
    }

    pub fn seek(&mut self, to: Place) {
        self.jump(to);
        self.position_counts = true;
    }

    pub fn unassign(&mut self) {
        self.jump(Place::Unassigned);
        (self.paused, self.position_counts) = (false, false);
    }

    pub fn note_poll(&mut self) {
        self.position_counts |= matches!(self.place, Place::At(_));
    }

    /// A seek to the beginning or the end is fit to commit before its offset is known.
    pub fn mark_processed(&mut self) {
        if let Place::At(_) | Place::Beginning | Place::End { .. } = self.place {
            self.processed = Some(self.place);
            self.committable.push(self.place);
        }
    }

    pub fn commit_chosen(&mut self, offset: i64) {
        self.committable.push(Place::At(offset));
        // Auto-commit may follow with what it would have committed anyway.
        self.committable.extend(self.processed);
    }

    pub fn give_back(&mut self, offset: i64) {
        self.place = Place::At(offset);
    }

    /// Skips to `next` in a damaged batch or at its end, with nothing unfinished before it.
    pub fn skip(&mut self, world: &SeededWorld, partition: &TopicPartition, next: i64) {
        if !world.is_rewritten(partition) {
            let history = &world.histories[partition];
            let batch = history.damaged_until(next).unwrap();
            let is_there = matches!(self.place, Place::At(at)
                if batch.contains(&at) || history.same_place(at, batch.start));
            assert!(is_there, "{partition} skipped {batch:?} from {:?}", self.place);
        }
        self.jump(Place::At(next));
    }

    /// The consumer says that it stands at `offset`.
    pub fn observe(&mut self, world: &SeededWorld, partition: &TopicPartition, offset: i64) {
        assert_ne!(self.place, Place::Unassigned, "{partition} is at {offset}");
        if world.is_rewritten(partition) {
            return self.place = Place::At(offset);
        }
        let went_back = matches!(self.place, Place::At(next) if offset < next);
        let plausible = !went_back && self.place.may_be_at(world, partition, offset);
        assert!(plausible, "{partition} is at {offset}, but should be at {:?}", self.place);
        match self.place {
            Place::At(_) => self.place = Place::At(offset),
            _ => self.jump(Place::At(offset)),
        }
    }

    pub fn receive(&mut self, world: &SeededWorld, record: Record<'_>) {
        assert!(!self.paused, "{record:?} is from a paused partition");
        let partition = record.topic_partition();
        self.observe(world, partition, record.offset());
        self.place = Place::At(record.offset() + 1);
        self.position_counts = true;
    }

    /// Every stored offset must have been fit to commit, and no earlier than the one before it.
    pub fn check_commits(&mut self, world: &SeededWorld, partition: &TopicPartition) {
        if world.is_rewritten(partition) {
            return;
        }
        let commits = world.commits(partition);
        for stored in &commits[self.commits_checked..] {
            let fit = &self.committable[self.reached..];
            let Some(ahead) =
                fit.iter().position(|place| place.may_be_at(world, partition, *stored))
            else {
                panic!("{partition}: {stored} was committed, but only {fit:?} could be");
            };
            self.reached += ahead;
        }
        self.commits_checked = commits.len();
    }
}
