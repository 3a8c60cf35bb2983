//! The format of `~/.aws/config` and `~/.aws/credentials`.
//!
//! reqsign's reader overlooks keys in capitals and `[profile default]`, which AWS's tools accept.
//! That would end in a login as someone else.

use std::collections::BTreeMap;

/// The keys of each profile, in lower case, and their values.
pub(super) type Sections = BTreeMap<String, BTreeMap<String, String>>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// Its profiles start with `[profile NAME]`, and it has other sections too.
    Config,
    /// Its profiles start with `[NAME]`.
    Credentials,
}

/// Adds the file's profiles to `profiles`. An error is the number of the line at fault.
pub(super) fn parse(text: &str, kind: Kind, profiles: &mut Sections) -> Result<(), usize> {
    let mut profile = None;
    // A key without a value may have settings of its own, which are indented further.
    let mut parent_indent = None;
    for (whole, number) in text.lines().zip(1_usize..) {
        let (line, indent) = (whole.trim(), whole.len() - whole.trim_start().len());
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        if let Some(header) = line.strip_prefix('[') {
            let name = profile_name(header.split_once(']').ok_or(number)?.0, kind);
            profile = name.map(|name| profiles.entry(name.to_owned()).or_default());
            parent_indent = None;
        } else if parent_indent.is_none_or(|parent| indent <= parent) {
            let (key, value) = line.split_once(['=', ':']).ok_or(number)?;
            let (key, value) = (key.trim().to_ascii_lowercase(), without_comment(value));
            parent_indent = value.is_empty().then_some(indent);
            if let Some(profile) = profile.as_mut().filter(|_| !value.is_empty()) {
                profile.insert(key, value.to_owned());
            }
        }
    }
    Ok(())
}

fn profile_name(header: &str, kind: Kind) -> Option<&str> {
    let header = header.trim();
    match header.split_once(char::is_whitespace) {
        _ if kind == Kind::Credentials || header == "default" => Some(header),
        Some(("profile", name)) => Some(name.trim().trim_matches(['"', '\''])),
        _ => None,
    }
}

fn without_comment(value: &str) -> &str {
    let end = [" #", " ;", "\t#", "\t;"].iter().filter_map(|start| value.find(start)).min();
    value[..end.unwrap_or(value.len())].trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "[default]\nregion = eu-west-1\n[profile a b]\nrole_arn = arn:aws:x#y\n";

    fn parsed(text: &str) -> Result<Sections, usize> {
        let mut profiles = Sections::new();
        parse(text, Kind::Config, &mut profiles).map(|()| profiles)
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_typed() {
        let clean = parsed(CLEAN).unwrap();
        assert_eq!(clean["a b"]["role_arn"], "arn:aws:x#y");
        for text in [
            CLEAN.replace('\n', " \r\n\r\n"),
            CLEAN.replace('\n', " # note\n  ; note\n"),
            CLEAN.replace("region = ", "\tREGION:"),
            CLEAN.replace("[default]", "[ profile  default ]"),
            CLEAN.replace("a b]", "\"a b\"]"),
            format!("[default]\nregion = us-east-1\n{CLEAN}"),
            format!("{CLEAN}s3 =\n  role_arn = other\n[sso-session a b]\nrole_arn = other\n"),
        ] {
            assert_eq!(parsed(&text).as_ref(), Ok(&clean), "{text}");
        }
    }

    #[test]
    fn a_line_that_means_nothing_is_named() {
        assert_eq!(parsed("[default]\n\nregion eu-west-1"), Err(3));
        assert_eq!(parsed("[default\n"), Err(1));
    }

    #[test]
    fn a_damaged_file_gives_trimmed_values_or_one_of_its_lines() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let mut chars = Vec::from_iter(CLEAN.chars());
            for _ in 0..random.usize(1..6) {
                let sign = random.choice(Vec::from_iter("[]=:#; \t\r\n\"é\u{a0}\0".chars()));
                chars[random.usize(..CLEAN.len())] = sign.unwrap();
            }
            let text = String::from_iter(chars);
            match parsed(&text) {
                Ok(profiles) => {
                    let mut values = profiles.values().flat_map(BTreeMap::values);
                    assert!(values.all(|it| !it.is_empty() && it.trim() == it), "{text:?}");
                }
                Err(line) => assert!((1..=text.lines().count()).contains(&line)),
            }
        }
    }
}
