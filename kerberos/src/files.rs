//! Reading files, and the names that Kerberos gives them.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::{Cause, Error, Result};

/// A cache from Active Directory with a thousand tickets is still smaller.
const LARGEST_FILE: u64 = 16 << 20;

/// The message of its error goes on from the file's name.
pub(crate) fn read(path: &Path, cause: Cause) -> Result<Vec<u8>> {
    let read = || {
        // Opening a pipe could block for ever.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut bytes = Vec::new();
        if File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)? as u64 > LARGEST_FILE {
            return Err(io::Error::other("it is larger than 16 MiB"));
        }
        Ok(bytes)
    };
    read().map_err(|error| Error::new(cause, format!("cannot be read: {error}")))
}

/// Splits a name such as `FILE:/etc/krb5.keytab` into its type, in capitals, and the rest. A plain
/// path has the type `FILE`, and a single letter is a drive of Windows.
pub(crate) fn split_type(name: &Path) -> (String, PathBuf) {
    let is_type = |it: &str| it.len() > 1 && it.chars().all(|c| c.is_ascii_alphabetic());
    match name.to_str().and_then(|name| name.split_once(':')) {
        Some((kind, rest)) if is_type(kind) => (kind.to_ascii_uppercase(), rest.into()),
        _ => ("FILE".into(), name.into()),
    }
}

/// A file's name for messages. People paste a keytab or a cache in its place, often in base64.
pub fn shown_name(name: &Path) -> Cow<'_, str> {
    const LONGEST_SHOWN: usize = 255;
    /// How a keytab, one that starts with a hole, and a cache begin in base64, and a keytab in hex.
    const STARTS: [&str; 5] = ["BQIAA", "BQL//", "BQMAA", "BQQAD", "05020000"];
    let text = name.to_string_lossy();
    let may_be_secret = text.len() > LONGEST_SHOWN
        || text.trim().contains(char::is_control)
        || STARTS.iter().any(|start| text.contains(start));
    if may_be_secret {
        "<what looks like a file's contents, where a path belongs>".into()
    } else {
        text
    }
}
