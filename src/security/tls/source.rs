//! Where certificates and keys come from, and what was there when they were read.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Error, Result};

/// A system's whole bundle of roots is about 200 KiB.
const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, PartialEq)]
pub(super) enum Source {
    File(PathBuf),
    Memory(Arc<[u8]>),
}

/// What a source held at one moment.
#[derive(Clone, PartialEq)]
pub(super) struct Contents {
    /// What it is for, as errors say it.
    role: &'static str,
    source: Source,
    /// A directory has several.
    pub files: Vec<Vec<u8>>,
    /// Where to read it again, whatever becomes of the working directory. A pipe has no such path,
    /// as it gives its bytes only once.
    lasting_path: Option<PathBuf>,
}

impl Source {
    pub(super) fn read(&self, role: &'static str) -> Result<Contents> {
        let empty = Contents { role, source: self.clone(), files: Vec::new(), lasting_path: None };
        match self {
            Self::Memory(bytes) => Ok(Contents { files: vec![bytes.to_vec()], ..empty }),
            Self::File(path) => {
                let lasts = |path: &PathBuf| path.is_file() || path.is_dir();
                let lasting_path = std::path::absolute(path).ok().filter(lasts);
                Contents { lasting_path, ..empty }.read_from(path)
            }
        }
    }
}

impl Contents {
    pub(super) fn read_again(&self) -> Result<Self> {
        self.lasting_path.as_ref().map_or_else(|| Ok(self.clone()), |path| self.read_from(path))
    }

    fn read_from(&self, path: &Path) -> Result<Self> {
        let files = read_all(path).map_err(|cause| {
            self.fault(format_args!("cannot be read: {cause}")).with_source(cause)
        })?;
        Ok(Self {
            files,
            source: self.source.clone(),
            lasting_path: self.lasting_path.clone(),
            ..*self
        })
    }

    pub(super) fn can_change(&self) -> bool {
        self.lasting_path.is_some()
    }

    pub(super) fn with_role(&self, role: &'static str) -> Self {
        Self { role, ..self.clone() }
    }

    pub(super) fn fault(&self, reason: impl fmt::Display) -> Error {
        Error::config(format!("{self} {reason}"))
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.role, self.source)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // A key that was given where its path belongs.
            Self::File(path) if looks_like_pem(path) => f.write_str("(PEM text given as a path)"),
            Self::File(path) => write!(f, "\"{}\"", path.display()),
            Self::Memory(_) => f.write_str("(given as text)"),
        }
    }
}

fn looks_like_pem(path: &Path) -> bool {
    path.to_string_lossy().contains("-----") || path.as_os_str().len() > 1024
}

/// A file, or all the files of a directory.
fn read_all(path: &Path) -> io::Result<Vec<Vec<u8>>> {
    let mut paths = vec![path.to_owned()];
    if path.is_dir() {
        paths = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
        paths.retain(|path| path.is_file());
        paths.sort();
    }
    let mut room = MAX_BYTES;
    let read = |path| {
        let mut bytes = Vec::new();
        File::open(path)?.take(room + 1).read_to_end(&mut bytes)?;
        room = (room.checked_sub(bytes.len() as u64))
            .ok_or_else(|| io::Error::other(format!("it is over {} MiB", MAX_BYTES >> 20)))?;
        Ok(bytes)
    };
    paths.into_iter().map(read).collect()
}
