//! The manual's table agrees with the loader.

use gracchus::Settings;

const MANUAL: &str = include_str!("../../../docs/settings.md");
const KEYS: &str = include_str!("../../../src/settings/keys.rs");

fn keys_between(text: &str, quote: char) -> impl Iterator<Item = &str> {
    let is_key =
        |word: &&str| word.chars().all(|c| c.is_ascii_lowercase() || matches!(c, '.' | '-'));
    text.split(quote).skip(1).step_by(2).filter(is_key)
}

#[test]
fn every_key_is_in_the_table_and_the_table_has_no_other() {
    let table = MANUAL.split("\n## ").find(|it| it.starts_with("All settings")).unwrap();
    let rows = table.lines().filter(|line| line.starts_with('|'));
    let columns = rows.filter_map(|row| row.split('|').nth(2));
    let mut listed = Vec::from_iter(columns.flat_map(|keys| keys_between(keys, '`')));
    let (honoured, _) = KEYS.split_once("// The manual lists these with their logins.").unwrap();
    let rows = honoured.split_once("table! {").unwrap().1.split(';');
    let names = rows.filter_map(|row| row.split("=>").next());
    let mut known = Vec::from_iter(names.flat_map(|names| keys_between(names, '"')));
    listed.sort_unstable();
    known.sort_unstable();
    assert_eq!(listed, known);
    for key in listed {
        let said = Settings::new().set(key, "1").map(|settings| settings.warnings().concat());
        let said = said.unwrap_or_else(|error| error.to_string());
        assert!(!said.contains("unknown") && !said.contains("no effect here"), "{said}");
    }
}
