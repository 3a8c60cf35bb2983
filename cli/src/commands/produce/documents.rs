//! Finds the records in JSON that does not have one on each line: arrays, and indented objects.
//!
//! It holds one record at a time, and leaves the checking of each to the JSON parser.

use std::mem;

use super::input::{Item, Place, UTF8_BOM, Unreadable};

#[derive(Debug, Default)]
pub struct Documents {
    limit: usize,
    lines_ended: u64,
    records: u64,
    is_in_array: bool,
    /// The braces that are open, so 0 between records.
    depth: u64,
    quoting: Quoting,
    first_line: u64,
    unfinished: Vec<u8>,
    /// A record whose last brace may be one too many. Sent without its other fields, it would
    /// delete its key, so it waits until what follows is seen to be sound.
    unconfirmed: Option<Item>,
    is_lost: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Quoting {
    #[default]
    Outside,
    Inside,
    AfterBackslash,
}

impl Documents {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Whether input that begins so is for this splitter. `None` asks for more of it.
    pub fn recognizes(head: &[u8]) -> Option<bool> {
        if UTF8_BOM.starts_with(head) {
            return None;
        }
        let head = head.strip_prefix(UTF8_BOM).unwrap_or(head);
        let (first, rest) = head.trim_ascii_start().split_first()?;
        if !b"[{".contains(first) {
            return Some(false);
        }
        let (gap, rest) = rest.split_at(rest.len() - rest.trim_ascii_start().len());
        Some(match (first, rest.first()?) {
            (b'[', b'{' | b']') => true,
            (b'{', b'"') => gap.contains(&b'\n'),
            _ => false,
        })
    }

    /// Whether the input has lost its shape, so that there is no telling where a record begins.
    pub fn is_lost(&self) -> bool {
        self.is_lost
    }

    pub fn split(&mut self, chunk: &[u8]) -> Vec<Item> {
        let mut items = Vec::new();
        for &byte in chunk {
            if self.is_lost {
                break;
            }
            // After a brace too many comes the next field, or the brace that was meant.
            if self.depth == 0 && !byte.is_ascii_whitespace() && !b",\"}".contains(&byte) {
                items.extend(self.unconfirmed.take());
            }
            items.extend(if self.depth == 0 { self.between(byte) } else { self.within(byte) });
            self.lines_ended += u64::from(byte == b'\n');
        }
        items
    }

    pub fn finish(&mut self) -> Vec<Item> {
        let mut items = Vec::from_iter(self.unconfirmed.take());
        if self.is_in_array || self.depth > 0 {
            items.push(self.lose("the input ends before a closing bracket, and may be cut off"));
        }
        items
    }

    fn between(&mut self, byte: u8) -> Option<Item> {
        match (byte, self.is_in_array) {
            (b'[', false) | (b']', true) => self.is_in_array = !self.is_in_array,
            (b'{', _) => {
                self.records += 1;
                self.first_line = self.lines_ended + 1;
                return self.within(byte);
            }
            (b',', true) => {}
            // Joined files have a mark at the start of each.
            _ if byte.is_ascii_whitespace() || UTF8_BOM.contains(&byte) => {}
            _ => return Some(self.lose("expected an object; the rest of the input was not read")),
        }
        None
    }

    fn within(&mut self, byte: u8) -> Option<Item> {
        if self.unfinished.len() <= self.limit {
            self.unfinished.push(byte);
        }
        match (self.quoting, byte) {
            (Quoting::Outside, b'{') => self.depth += 1,
            (Quoting::Outside, b'}') => self.depth -= 1,
            (Quoting::Outside, b'"') => self.quoting = Quoting::Inside,
            (Quoting::Outside, _) => {}
            (_, b'\n') => {
                return Some(
                    self.lose("a string is not closed; the rest of the input was not read"),
                );
            }
            (Quoting::Inside, b'"') => self.quoting = Quoting::Outside,
            (Quoting::Inside, b'\\') => self.quoting = Quoting::AfterBackslash,
            _ => self.quoting = Quoting::Inside,
        }
        if self.depth > 0 {
            return None;
        }
        // So ends each record that jq prints, and the next may be long in coming.
        let is_whole = !self.is_in_array && self.unfinished.ends_with(b"\n}");
        let place = Place::Record { number: self.records, line: self.first_line };
        let text = mem::take(&mut self.unfinished);
        self.unconfirmed = Some(Item::within_limit(place, text, self.limit));
        self.unconfirmed.take_if(|_| is_whole)
    }

    fn lose(&mut self, cause: &'static str) -> Item {
        (self.is_lost, self.unconfirmed) = (true, None);
        Item { place: Place::Line(self.lines_ended + 1), content: Err(Unreadable::Broken(cause)) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const AWKWARD: [char; 9] = ['{', '}', '[', ']', '"', '\\', ',', '\n', 'é'];

    fn split(input: &[u8], limit: usize, random: &mut fastrand::Rng) -> Vec<Item> {
        let (mut documents, mut items) = (Documents::new(limit), Vec::new());
        for chunk in input.chunks(random.usize(1..20)) {
            items.extend(documents.split(chunk));
            assert!(documents.unfinished.len() <= limit + 1);
        }
        if !documents.is_lost() {
            items.extend(documents.finish());
        }
        items
    }

    #[test]
    fn finds_the_records_of_any_array_and_notices_any_cut() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let count = random.usize(..5);
            let mut text = || String::from_iter((0..4).map(|_| random.choice(AWKWARD).unwrap()));
            let record = |_| json!({"key": text(), "headers": [[text(), {"base64": text()}]]});
            let array = Value::from_iter((0..count).map(record));
            let input = if random.bool() { format!("{array:#}") } else { array.to_string() };
            assert_eq!(Documents::recognizes(input.as_bytes()), Some(true));

            let items = split(input.as_bytes(), 1000, &mut random);
            let parse = |item: Item| serde_json::from_slice::<Value>(&item.content.unwrap());
            assert_eq!(Value::from_iter(items.into_iter().map(|it| parse(it).unwrap())), array);

            let cut = &input.as_bytes()[..random.usize(1..input.len())];
            let last = split(cut, 1000, &mut random).pop().unwrap();
            assert!(matches!(last.content, Err(Unreadable::Broken(_))), "{input}");
        }
    }

    #[test]
    fn a_brace_too_many_does_not_make_a_tombstone() {
        let input = br#"[{"value":"v"}, {"key":{"base64":"aw=="}},"value":"v"}]"#;
        let items = split(input, 1000, &mut fastrand::Rng::with_seed(3));
        assert_eq!(Vec::from_iter(items.iter().map(|item| item.content.is_ok())), [true, false]);
    }

    #[test]
    fn noise_gives_no_record_over_the_limit() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let noise = String::from_iter((0..40).map(|_| random.choice(AWKWARD).unwrap()));
            let items = split(format!("[{{{noise}").as_bytes(), 8, &mut random);
            assert!(!items.is_empty());
            assert!(items.into_iter().flat_map(|item| item.content).all(|text| text.len() <= 8));
        }
    }

    #[test]
    fn a_bad_first_line_is_not_taken_for_a_document() {
        for head in ["[INFO] started\n", "{\n{\"key\"", "{ \"key\"", "[1]", "?"] {
            assert_eq!(Documents::recognizes(head.as_bytes()), Some(false), "{head}");
        }
        for head in [&b"\xef\xbb"[..], b"\xef\xbb\xbf\r\n", b" [ ", b"{\r\n"] {
            assert_eq!(Documents::recognizes(head), None);
        }
    }
}
