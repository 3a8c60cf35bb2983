//! Text that is given outright, or in a file that is read anew each time.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::security::Secret;
use crate::{Error, Result};

/// A token, a certificate or a template is a few KiB.
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub(super) enum Input {
    File(PathBuf),
    Text(Secret),
}

impl Input {
    /// The token or the assertion that it holds. It blocks.
    pub(super) fn token(&self, setting: &str) -> Result<Secret> {
        let text = match self {
            Self::File(path) => read(path, setting)?,
            Self::Text(text) => text.expose().trim().to_owned(),
        };
        match is_token(&text) {
            true => Ok(text.into()),
            false => Err(Error::config(format!("{setting} holds something other than one token"))
                .with_advice("give the token alone, on one line and without the word Bearer")),
        }
    }
}

pub(super) fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// It blocks. Errors leave the path out, since a slip can put a token in its place.
pub(super) fn read(path: &Path, setting: &str) -> Result<String> {
    let fault = |reason: &str| Error::config(format!("the file of {setting} {reason}"));
    let text = read_bounded(path)
        .map_err(|cause| fault(&format!("cannot be read: {cause}")).with_source(cause))?;
    match text.trim() {
        "" => Err(fault("is empty")),
        text => Ok(text.to_owned()),
    }
}

fn read_bounded(path: &Path) -> io::Result<String> {
    // Opening a pipe could block for ever.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is over 1 MiB"));
    }
    Ok(crate::text::decode(&bytes).into_owned())
}
