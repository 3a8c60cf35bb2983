//! The offset at which each leader epoch began: Kafka's leader epoch cache.

#[derive(Debug, Clone, Copy)]
struct Entry {
    epoch: i32,
    start: i64,
}

/// Both the epochs and their starts rise strictly.
#[derive(Debug, Default)]
pub(crate) struct Epochs(Vec<Entry>);

impl Epochs {
    /// Forgets the epochs that wrote nothing before `start`.
    pub fn begin(&mut self, epoch: i32, start: i64) {
        self.0.retain(|entry| entry.start < start);
        self.0.push(Entry { epoch, start });
    }

    pub fn delete_before(&mut self, start: i64) {
        let begun = self.0.partition_point(|entry| entry.start <= start);
        if begun > 0 {
            self.0.drain(..begun - 1);
            self.0[0].start = start;
        }
    }

    pub fn earliest(&self) -> Option<i32> {
        self.0.first().map(|entry| entry.epoch)
    }

    /// The newest known epoch up to `epoch`, and the offset at which the next one began.
    pub fn end_of(&self, epoch: i32, log_end: i64) -> Option<(i32, i64)> {
        if epoch < 0 {
            return None;
        }
        let (up_to, later) = self.0.split_at(self.0.partition_point(|entry| entry.epoch <= epoch));
        let found = up_to.last().map_or(epoch, |entry| entry.epoch);
        match later.first() {
            Some(next) => Some((found, next.start)),
            None => (found == epoch).then_some((epoch, log_end)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn epochs(entries: &[(i32, i64)]) -> Epochs {
        let mut epochs = Epochs::default();
        entries.iter().for_each(|&(epoch, start)| epochs.begin(epoch, start));
        epochs
    }

    #[test]
    fn an_epoch_ends_where_the_next_begins() {
        let epochs = epochs(&[(2, 10), (4, 20), (5, 30)]);
        let ends: Vec<_> = (-1..=6).map(|epoch| epochs.end_of(epoch, 35)).collect();
        let known = [(0, 10), (1, 10), (2, 20), (2, 20), (4, 30), (5, 35)].map(Some);
        assert_eq!(ends, [&[None], &known[..], &[None]].concat());
    }

    #[test]
    fn epochs_that_are_empty_or_cut_off_are_forgotten() {
        assert_eq!(epochs(&[(0, 0), (1, 5), (2, 5)]).end_of(1, 9), Some((0, 5)));
        assert_eq!(epochs(&[(0, 0), (1, 5), (2, 3)]).end_of(1, 9), Some((0, 3)));
    }

    #[test]
    fn a_deleted_epoch_ends_at_the_start_of_the_log() {
        let mut epochs = epochs(&[(0, 0), (1, 5), (2, 10)]);
        epochs.delete_before(7);
        assert_eq!(epochs.earliest(), Some(1));
        assert_eq!(epochs.end_of(0, 12), Some((0, 7)));
        assert_eq!(epochs.end_of(1, 12), Some((1, 10)));
    }
}
