//! The syntax of `krb5.conf`: sections of `name = value`, groups in braces, and included files.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use crate::{Cause, Error, Result, files};

const MOST_FILES: usize = 256;
const MOST_VALUES: usize = 100_000;
/// For groups in groups, and for files that include files.
const DEEPEST: usize = 8;

/// Every value in the order of reading, with the names that lead to it.
#[derive(Debug, Default)]
pub(super) struct Profile {
    values: Vec<(Vec<Arc<str>>, String)>,
    file_count: usize,
}

pub(super) enum Include<'a> {
    File(&'a Path),
    Directory(&'a Path),
}

impl Profile {
    /// Where only one value is wanted, the first counts.
    pub fn values<'a>(&'a self, path: &[&str]) -> impl Iterator<Item = &'a str> {
        let is_wanted = move |names: &[Arc<str>]| {
            names.len() == path.len()
                && names.iter().zip(path).all(|(name, wanted)| name.eq_ignore_ascii_case(wanted))
        };
        self.values.iter().filter(move |(names, _)| is_wanted(names)).map(|(_, it)| it.as_str())
    }

    /// The words of all values, without any comment that follows them on their line.
    pub fn words<'a>(&'a self, path: &[&str]) -> impl Iterator<Item = &'a str> {
        self.values(path).flat_map(words)
    }

    pub fn load(&mut self, include: Include<'_>, depth: usize) -> Result<()> {
        let (Include::File(path) | Include::Directory(path)) = include;
        self.file_count += 1;
        let outcome = match include {
            _ if depth > DEEPEST || self.file_count > MOST_FILES => {
                Err(fault("is one include too many, as when a file includes itself"))
            }
            Include::File(_) => files::read(path, Cause::Config).and_then(|bytes| {
                let text = String::from_utf8_lossy(&bytes);
                self.parse(&text, |profile, include| profile.load(include, depth + 1))
            }),
            Include::Directory(_) => self.load_directory(path, depth),
        };
        outcome.map_err(|error| error.about(path.display()))
    }

    fn load_directory(&mut self, directory: &Path, depth: usize) -> Result<()> {
        let entries =
            fs::read_dir(directory).map_err(|error| fault(format!("cannot be read: {error}")))?;
        let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let mut names = Vec::from_iter(names.filter(|name| is_included(name)).take(MOST_FILES));
        names.sort();
        let mut paths = names.iter().map(|name| directory.join(name)).filter(|path| !path.is_dir());
        let outcome = paths.try_for_each(|path| self.load(Include::File(&path), depth));
        outcome.map_err(|error| error.about("has a fault:"))
    }

    pub fn parse(
        &mut self,
        text: &str,
        mut include: impl FnMut(&mut Self, Include<'_>) -> Result<()>,
    ) -> Result<()> {
        if text.contains('\0') {
            return Err(fault("is not text in UTF-8"));
        }
        let mut open = Vec::new();
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
        for (number, line) in lines.filter(|(_, it)| !it.is_empty() && !it.starts_with(['#', ';']))
        {
            let directive =
                line.split_once(char::is_whitespace).map(|(it, rest)| (it, rest.trim()));
            let outcome = match directive.filter(|(_, rest)| !rest.starts_with('=')) {
                Some(("include", path)) => include(self, Include::File(path.as_ref())),
                Some(("includedir", path)) => include(self, Include::Directory(path.as_ref())),
                Some(("module", _)) => Err(fault("a module cannot be loaded")),
                _ => self.parse_line(line, &mut open).map_err(fault),
            };
            outcome.map_err(|error| error.about(format_args!("has a fault in line {number}:")))?;
        }
        Ok(())
    }

    /// `open` is the section and the groups that the line is in.
    fn parse_line(&mut self, line: &str, open: &mut Vec<Arc<str>>) -> Result<(), &'static str> {
        if let Some(rest) = line.strip_prefix('[') {
            let (section, _) = rest.split_once(']').ok_or("the section's name lacks its ]")?;
            if open.len() > 1 {
                return Err("a group before it lacks its }");
            }
            *open = vec![section.trim().into()];
        } else if open.is_empty() {
            // MIT takes whatever precedes the first section as a comment.
        } else if line.starts_with('}') {
            let is_in_group = open.len() > 1;
            open.pop_if(|_| is_in_group).ok_or("the } closes no group")?;
        } else if line == "{" {
            // The line before it, `name =`, was taken for an empty value.
            let empty = self.values.pop_if(|(_, value)| value.is_empty());
            (*open, _) = empty.ok_or("the { follows no name")?;
        } else {
            let (name, value) = line.split_once('=').ok_or("it is not of the form name = value")?;
            if open.len() > DEEPEST || self.values.len() >= MOST_VALUES {
                return Err("there are too many groups or values");
            }
            let (name, value) = (name.trim().trim_end_matches('*').into(), value.trim());
            if words(value).eq(["{"]) {
                open.push(name);
            } else {
                self.values.push(([&open[..], &[name]].concat(), unquoted(value)));
            }
        }
        Ok(())
    }
}

pub(super) fn words(value: &str) -> impl Iterator<Item = &str> {
    let words = value.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    words.take_while(|word| !word.starts_with(['#', ';']))
}

fn unquoted(value: &str) -> String {
    match value.strip_prefix('"').and_then(|rest| rest.split('"').next()) {
        Some(inner) => inner.replace(r"\\", r"\"),
        None => value.to_owned(),
    }
}

/// MIT's rule, which leaves out what editors and package managers leave behind.
fn is_included(name: &str) -> bool {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    is_plain || (name.ends_with(".conf") && !name.starts_with('.'))
}

fn fault(message: impl Into<String>) -> Error {
    Error::new(Cause::Config, message)
}
