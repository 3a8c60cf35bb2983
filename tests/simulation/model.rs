//! What one consumer may do in one partition, by the rules that the manual states.

use gracchus::{Record, TopicPartition};

use crate::world::World;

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

#[derive(Default)]
pub struct Model {
    pub place: Place,
    pub paused: bool,
    processed: Option<i64>,
    /// Each offset that has become fit to commit, in that order.
    committable: Vec<i64>,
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

    pub fn mark_processed(&mut self) {
        if let Place::At(offset) = self.place {
            self.processed = Some(offset);
            self.committable.push(offset);
        }
    }

    pub fn commit_chosen(&mut self, offset: i64) {
        self.committable.push(offset);
        // Auto-commit may follow with what it would have committed anyway.
        self.committable.extend(self.processed);
    }

    pub fn give_back(&mut self, offset: i64) {
        self.place = Place::At(offset);
    }

    /// The consumer says that it stands at `offset`.
    pub fn observe(&mut self, world: &World, partition: &TopicPartition, offset: i64) {
        let history = &world.histories[partition];
        let plausible = match self.place {
            Place::Unassigned => false,
            Place::Committed { commits } => {
                let all: Vec<_> = [0].into_iter().chain(world.commits(partition)).collect();
                all[commits..].iter().any(|commit| history.same_place(*commit, offset))
            }
            Place::Beginning => history.same_place(0, offset),
            Place::End { from } => (from..=world.end(partition)).contains(&offset),
            Place::At(next) => offset >= next && history.same_place(next, offset),
        };
        assert!(plausible, "{partition} is at {offset}, but should be at {:?}", self.place);
        match self.place {
            Place::At(_) => self.place = Place::At(offset),
            _ => self.jump(Place::At(offset)),
        }
    }

    pub fn receive(&mut self, world: &World, record: Record<'_>) {
        assert!(!self.paused, "{record:?} is from a paused partition");
        let partition = record.topic_partition();
        self.observe(world, partition, record.offset());
        world.histories[partition].check(record);
        self.place = Place::At(record.offset() + 1);
    }

    /// Every stored offset must have been fit to commit, and no earlier than the one before it.
    pub fn check_commits(&mut self, world: &World, partition: &TopicPartition) {
        let (commits, history) = (world.commits(partition), &world.histories[partition]);
        for stored in &commits[self.commits_checked..] {
            let fit = &self.committable[self.reached..];
            let Some(ahead) = fit.iter().position(|offset| history.same_place(*offset, *stored))
            else {
                panic!("{partition}: {stored} was committed, but only {fit:?} could be");
            };
            self.reached += ahead;
        }
        self.commits_checked = commits.len();
    }
}
