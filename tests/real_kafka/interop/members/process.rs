//! Follows the output of a member that is a process, and ends it with a signal.

use std::process::{ExitStatus, Stdio};

use test_support::programs::signal;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use super::{Ending, Stop};

/// Gives the exit status of a process that was asked to leave, and `None` for a killed one.
pub async fn follow(
    mut command: Command,
    stop: Stop,
    mut on_line: impl FnMut(&str),
) -> Option<ExitStatus> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut reading = std::pin::pin!(async {
        while let Some(line) = lines.next_line().await.unwrap() {
            on_line(&line);
        }
    });
    let ending = tokio::select! {
        ending = stop => ending.ok()?,
        () = &mut reading => panic!("{command:?} ended by itself: {:?}", child.wait().await),
    };
    match ending {
        Ending::Kill => child.start_kill().unwrap(),
        Ending::Leave => assert!(signal("TERM", child.id().unwrap())),
    }
    reading.await;
    let status = child.wait().await.unwrap();
    (ending == Ending::Leave).then_some(status)
}
