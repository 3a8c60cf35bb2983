use crate::Tally;

/// More than a batch holds, so that no codec finds a whole record twice.
const DISTINCT_VALUES: usize = 4096;

/// What every producer writes: seeded JSON objects of one size, used in turn.
pub struct Values(Vec<Vec<u8>>);

impl Values {
    pub fn new(value_bytes: usize) -> Self {
        let mut state = 1u64;
        let mut random = move || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            state >> 40
        };
        let value = |_| {
            let mut text = String::from("{");
            while text.len() < value_bytes {
                let status = ["created", "paid", "shipped", "returned"][random() as usize % 4];
                let (field, id) = (random() % 32, random());
                text += &format!(r#""item_{field}":{{"id":{id},"status":"{status}"}},"#);
            }
            text.truncate(value_bytes);
            text.into_bytes()
        };
        Self((0..DISTINCT_VALUES).map(value).collect())
    }

    pub fn take(&self, records: u64) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(Vec::as_slice).cycle().take(records as usize)
    }

    pub fn tally(&self, records: u64) -> Tally {
        let mut tally = Tally::default();
        self.take(records).for_each(|value| tally.add(None, Some(value)));
        tally
    }
}
