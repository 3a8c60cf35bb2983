//! The manual's table agrees with the loader.

use gracchus::Settings;

const MANUAL: &str = include_str!("../../../docs/settings.md");
const KEYS: &str = include_str!("../../../src/settings/keys.rs");

fn keys_between(text: &str, quote: char) -> impl Iterator<Item = &str> {
    let is_key = |word: &&str| word.chars().all(|c| c.is_ascii_lowercase() || c == '.');
    text.split(quote).skip(1).step_by(2).filter(is_key)
}

#[test]
fn every_key_is_in_the_table_and_the_table_has_no_other() {
    let rows = MANUAL.lines().filter(|line| line.starts_with('|'));
    let columns = rows.filter_map(|row| row.split('|').nth(2));
    let mut listed = Vec::from_iter(columns.flat_map(|keys| keys_between(keys, '`')));
    let mut known = Vec::from_iter(keys_between(KEYS, '"'));
    listed.sort_unstable();
    known.sort_unstable();
    assert_eq!(listed, known);
    for key in listed {
        let warnings = Settings::new().set(key, "1").map(|settings| settings.warnings().len());
        assert_eq!(warnings.unwrap_or(0), 0, "{key}");
    }
}
