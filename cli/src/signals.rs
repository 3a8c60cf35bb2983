//! SIGINT and SIGTERM, or on Windows Ctrl-C and Ctrl-Break, which both ask for an orderly end.

#[cfg(unix)]
use tokio::signal::unix::{Signal as Interrupt, Signal as Terminate, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak as Terminate, CtrlC as Interrupt, ctrl_break, ctrl_c};

use crate::failure::Failure;

#[derive(Debug)]
pub struct Signals {
    interrupt: Interrupt,
    terminate: Terminate,
}

impl Signals {
    pub fn listen() -> Result<Self, Failure> {
        #[cfg(unix)]
        let (interrupt, terminate) =
            (signal(SignalKind::interrupt()), signal(SignalKind::terminate()));
        #[cfg(windows)]
        let (interrupt, terminate) = (ctrl_c(), ctrl_break());
        // With a handler, a write past `ulimit -f` fails as on a full disk, and does not kill us.
        #[cfg(unix)]
        let _ = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()));
        let failure = |error| Failure::new(format!("cannot handle signals: {error}"));
        Ok(Self { interrupt: interrupt.map_err(failure)?, terminate: terminate.map_err(failure)? })
    }

    /// Cancel safe.
    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }

    /// Gives `None` if a signal comes before the work is done.
    pub async fn interruptible<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            output = work => Some(output),
            () = self.next() => None,
        }
    }
}
