//! Checkpoints in files.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use super::Checkpoint;
use super::envelope::MAX_BYTES;
use super::format::{decode, refusal};
use crate::{Error, ErrorKind, Result};

impl Checkpoint {
    /// Reads a file that [`save`](Self::save) wrote, or gives `None` if there is no such file. It
    /// blocks.
    ///
    /// A file that cannot be read is an error of kind [`Io`](ErrorKind::Io), and one that
    /// [`from_bytes`](Self::from_bytes) would refuse of kind
    /// [`BadCheckpoint`](ErrorKind::BadCheckpoint). It is left as it is.
    pub fn load(path: impl AsRef<Path>) -> Result<Option<Self>> {
        let path = path.as_ref();
        let refuse = |cause| refusal(format!("the checkpoint {} {cause}", path.display()));
        match read_bounded(path) {
            Ok(bytes) => decode(&bytes).map(Some).map_err(refuse),
            // A dangling link, as to a volume that is not mounted, must not mean a fresh start.
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Ok(None),
            Err(error) => Err(io_failure(path, "read", error)),
        }
    }

    /// Replaces the file atomically: after a crash it holds the old checkpoint or this one. It
    /// blocks until the disk has confirmed the write, so a busy runtime wants `spawn_blocking`.
    ///
    /// The directory must exist and be writable. A failure to write is an error of kind
    /// [`Io`](ErrorKind::Io).
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, bytes) = (path.as_ref(), self.to_bytes());
        let refuse =
            |cause| refusal(format!("the checkpoint {} cannot be saved: {cause}", path.display()));
        // A good file must never give way to one that does not load.
        decode(&bytes).map_err(|cause| refuse(format!("it {cause}")))?;
        replace(path, &bytes).map_err(|error| io_failure(path, "saved", error))
    }
}

fn io_failure(path: &Path, done: &str, cause: io::Error) -> Error {
    Error::new(
        ErrorKind::Io,
        format!("the checkpoint {} cannot be {done}: {cause}", path.display()),
    )
    .with_source(cause)
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // A rename would replace a link itself.
    let path = if path.is_symlink() { path.canonicalize() } else { std::path::absolute(path) }?;
    let old = fs::metadata(&path).ok();
    let directory = path.parent().filter(|_| old.as_ref().is_none_or(|old| old.is_file()));
    let directory = directory.ok_or_else(|| io::Error::other("it is not a regular file"))?;

    let temporary = directory.join(format!(".checkpoint-{:016x}.tmp", fastrand::u64(..)));
    let mut file = File::create_new(&temporary)?;
    old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))
        .and_then(|()| file.write_all(bytes))
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::rename(&temporary, &path))
        .inspect_err(|_| drop(fs::remove_file(&temporary)))?;
    // Elsewhere a directory cannot be opened.
    if cfg!(unix) { File::open(directory)?.sync_all() } else { Ok(()) }
}
