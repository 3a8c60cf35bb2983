//! Files and programs that hold credentials.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use tokio::io::AsyncReadExt;
use tokio::process::Command;

use super::{in_home, refused};
use crate::{Error, Result};

/// An AWS config file with a thousand profiles has about 200 KiB.
const MAX_BYTES: u64 = 4 << 20;

/// No error names the path, since a slip can put the credentials themselves there.
pub(crate) async fn read(path: impl Into<PathBuf>) -> Result<String> {
    read_file(path.into()).await.map_err(|cause| match is_absent(&cause) {
        true => refused("there is no such file").with_source(cause),
        false => unreadable(cause),
    })
}

/// For a place where a file is looked for.
pub(crate) async fn read_if_present(path: impl Into<PathBuf>) -> Result<Option<String>> {
    let path = path.into();
    match read_file(path.clone()).await {
        Ok(text) => Ok(Some(text)),
        Err(cause) if is_absent(&cause) => Ok(None),
        // A container often runs as one user with another's home.
        Err(_) if in_home("").is_some_and(|it| path.starts_with(&it) && !it.join(".").exists()) => {
            tracing::warn!("the home directory cannot be entered, so no credentials come from it");
            Ok(None)
        }
        Err(cause) => Err(unreadable(cause)),
    }
}

async fn read_file(path: PathBuf) -> io::Result<String> {
    let reading = tokio::task::spawn_blocking(move || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        as_text(&bytes)
    });
    reading.await?
}

fn is_absent(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn unreadable(cause: io::Error) -> Error {
    refused(format!("the file cannot be read: {cause}")).with_source(cause)
}

/// How a program ended, and what it printed. Its standard error is dropped, as that may hold
/// secrets. Cancelling this kills the program.
pub(crate) async fn run(command: &mut Command) -> Result<(ExitStatus, String)> {
    let running = async {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let (mut child, mut bytes) = (command.kill_on_drop(true).spawn()?, Vec::new());
        if let Some(output) = child.stdout.take() {
            output.take(MAX_BYTES + 1).read_to_end(&mut bytes).await?;
        }
        let text = as_text(&bytes)?;
        Ok((child.wait().await?, text))
    };
    running.await.map_err(|cause: io::Error| {
        refused(format!("the program failed: {cause}")).with_source(cause)
    })
}

fn as_text(bytes: &[u8]) -> io::Result<String> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(io::Error::other("it gives more than 4 MiB"));
    }
    Ok(crate::text::decode(bytes).into_owned())
}
