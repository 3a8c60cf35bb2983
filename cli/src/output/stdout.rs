//! Standard output without Rust's buffer, which would pass unwritten bytes off as written.

use std::fs::File;
use std::io;

pub use self::system::{
    has_room, is_appending, is_on_disk, may_block, open, wait_for_reader_to_leave, wait_for_room,
};

/// Makes what was written to a file survive a power cut.
pub fn sync() -> io::Result<()> {
    let file = open()?;
    if is_on_disk(&file)? { file.sync_data() } else { Ok(()) }
}

/// The file that standard output goes to, which the shell has opened only for writing.
pub fn open_for_reading() -> io::Result<File> {
    match cfg!(target_os = "linux") {
        true => File::open("/proc/self/fd/1"),
        false => Err(io::ErrorKind::Unsupported.into()),
    }
}

#[cfg(unix)]
mod system {
    use std::fs::File;
    use std::io::{self, IsTerminal};
    use std::os::fd::AsFd;
    use std::os::unix::fs::FileTypeExt;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    pub fn open() -> io::Result<File> {
        Ok(io::stdout().as_fd().try_clone_to_owned()?.into())
    }

    pub fn is_on_disk(file: &File) -> io::Result<bool> {
        Ok(file.metadata()?.is_file())
    }

    pub fn is_appending(file: &File) -> io::Result<bool> {
        Ok(rustix::fs::fcntl_getfl(file)?.contains(rustix::fs::OFlags::APPEND))
    }

    pub fn may_block(file: &File) -> io::Result<bool> {
        let kind = file.metadata()?.file_type();
        Ok(kind.is_fifo() || kind.is_socket() || file.is_terminal())
    }

    pub fn wait_for_room() {
        wait_for(PollFlags::OUT, None);
    }

    /// Whether a short write would go through at once. It fails if the reader has left.
    pub fn has_room() -> io::Result<bool> {
        let events = wait_for(PollFlags::OUT, Some(&Timespec::default()));
        match events.intersects(PollFlags::ERR | PollFlags::HUP) {
            true => Err(io::ErrorKind::BrokenPipe.into()),
            false => Ok(!events.is_empty()),
        }
    }

    /// Gives `false` if there is no telling.
    pub fn wait_for_reader_to_leave() -> bool {
        let metadata = open().and_then(|file| file.metadata());
        metadata.is_ok_and(|metadata| metadata.file_type().is_fifo())
            && wait_for(PollFlags::empty(), None).intersects(PollFlags::ERR | PollFlags::HUP)
    }

    /// Blocks until standard output has one of the events, or an error.
    fn wait_for(events: PollFlags, limit: Option<&Timespec>) -> PollFlags {
        let stdout = io::stdout();
        let mut watched = [PollFd::new(&stdout, events)];
        let _ = rustix::io::retry_on_intr(|| poll(&mut watched, limit));
        watched[0].revents()
    }
}

/// Windows cannot poll a pipe: a write blocks instead, and only a write finds the reader gone.
#[cfg(windows)]
mod system {
    use std::fs::File;
    use std::io;
    use std::os::windows::io::AsHandle;

    pub fn open() -> io::Result<File> {
        Ok(io::stdout().as_handle().try_clone_to_owned()?.into())
    }

    pub fn is_on_disk(file: &File) -> io::Result<bool> {
        Ok(winapi_util::file::typ(file)?.is_disk())
    }

    /// Its shells append by starting at the end.
    pub fn is_appending(_: &File) -> io::Result<bool> {
        Ok(false)
    }

    pub fn may_block(file: &File) -> io::Result<bool> {
        Ok(!is_on_disk(file)?)
    }

    pub fn wait_for_room() {}

    pub fn has_room() -> io::Result<bool> {
        Ok(true)
    }

    pub fn wait_for_reader_to_leave() -> bool {
        false
    }
}
