//! Keeps part of a record, at the end of a file, from being joined to the next run's first record.
//!
//! A write that fails takes its own fragment back. A kill leaves one that nobody can prove to be
//! ours, so the next run only ends its line.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::stdout;

/// Another process that appends to the same file is in mid-line for less time than this.
const OTHER_WRITER_PATIENCE: Duration = Duration::from_millis(100);

/// Removes the last `fragment` bytes if the file has the `length` that our own writes gave it.
/// With any other length, those bytes may be another writer's.
pub fn take_back(file: &mut File, length: u64, fragment: u64) -> io::Result<()> {
    if fragment > 0 && file.metadata()?.len() == length {
        file.set_len(length - fragment)?;
        // The shell may hand the same position to its next command.
        file.seek(SeekFrom::End(0))?;
    }
    Ok(())
}

/// An empty file beside the checkpoint, which tells the next run that this one did not end well.
/// It is only made where the output cannot be read back.
#[derive(Debug)]
pub struct Unfinished(PathBuf);

impl Unfinished {
    pub fn finish(self) {
        let _ = fs::remove_file(self.0);
    }
}

/// Ends the line that an earlier run left open in the file that standard output goes to. It blocks.
pub fn end_earlier(
    terminator: u8,
    checkpoint: Option<&Path>,
    is_resumed: bool,
) -> io::Result<Option<Unfinished>> {
    let mut file = stdout::open()?;
    if !stdout::is_on_disk(&file)? {
        return Ok(None);
    }
    let is_at_end = file.stream_position()? == file.metadata()?.len();
    // Without `>>`, what the file holds is the shell's own unless an earlier run is known of.
    let may_be_ours = stdout::is_appending(&file)? || (is_resumed && is_at_end);
    // A newline ends a heading, but a record that ends with another control character may hold one.
    let may_cut_at_newline = is_resumed && terminator.is_ascii_control();
    let is_cut = |last| last != terminator && (last != b'\n' || may_cut_at_newline);
    end_line(&mut file, stdout::open_for_reading(), terminator, checkpoint, |last| {
        may_be_ours && last.is_none_or(is_cut)
    })
}

/// `needs_end` is given the file's last byte, if that can be read.
fn end_line(
    file: &mut File,
    reader: io::Result<File>,
    terminator: u8,
    checkpoint: Option<&Path>,
    needs_end: impl Fn(Option<u8>) -> bool,
) -> io::Result<Option<Unfinished>> {
    let length = file.metadata()?.len();
    let marker = checkpoint.map(marker_of);
    let has_marker = marker.as_deref().is_some_and(Path::exists);
    let last = reader.and_then(|reader| last_byte(reader, length));
    let doubt = match last {
        Ok(last) => (last.is_some() && needs_end(last)).then_some("ends"),
        Err(_) => (has_marker && length > 0 && needs_end(None))
            .then_some("cannot be read back, and may end"),
    };
    if let Some(ends) = doubt {
        std::thread::sleep(OTHER_WRITER_PATIENCE);
        if file.metadata()?.len() == length {
            file.write_all(&[terminator])?;
            tracing::warn!(
                "the output file {ends} in mid-line at byte {length}, as after a kill; that \
                 line was ended and may hold part of a record, which is printed again in full"
            );
        }
    }
    let Some(marker) = marker.filter(|_| has_marker || last.is_err()) else { return Ok(None) };
    File::create(&marker)
        .map_err(|error| io::Error::other(format!("{}: {error}", marker.display())))?;
    Ok(Some(Unfinished(marker)))
}

fn marker_of(checkpoint: &Path) -> PathBuf {
    let mut name = checkpoint.as_os_str().to_owned();
    name.push(".unfinished");
    name.into()
}

fn last_byte(mut reader: File, length: u64) -> io::Result<Option<u8>> {
    let Some(last) = length.checked_sub(1) else { return Ok(None) };
    let mut byte = [0];
    reader.seek(SeekFrom::Start(last))?;
    reader.read_exact(&mut byte)?;
    Ok(Some(byte[0]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn appending_to(path: &Path, text: &str) -> File {
        fs::write(path, text).unwrap();
        File::options().append(true).open(path).unwrap()
    }

    #[test]
    fn nothing_is_taken_back_once_another_writer_has_added_to_the_file() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("out");
        for (text, left) in [("one\ntw", "one\n"), ("one\ntwother\n", "one\ntwother\n")] {
            take_back(&mut appending_to(&path, text), 6, 2).unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), left);
        }
    }

    #[test]
    fn a_file_that_cannot_be_read_gets_a_line_end_only_after_an_unfinished_run() {
        let directory = tempfile::tempdir().unwrap();
        let (path, checkpoint) = (directory.path().join("out"), directory.path().join("saved"));
        let run = |text| {
            let (mut file, reader) = (appending_to(&path, text), io::ErrorKind::PermissionDenied);
            let marker =
                end_line(&mut file, Err(reader.into()), b'\n', Some(&checkpoint), |_| true)
                    .unwrap();
            (marker.unwrap(), fs::read_to_string(&path).unwrap())
        };
        assert_eq!(run("one\n").1, "one\n");
        let (second, text) = run("one\ntw");
        assert_eq!(text, "one\ntw\n");
        second.finish();
        assert_eq!(run("one\n").1, "one\n");
    }
}
