//! Redraws a dashboard on the terminal's alternate screen, and gives the first screen back.
//!
//! Each frame starts from the top left corner, so no resize, keystroke or message can leave part of
//! an earlier one behind. A thread draws, so that a stopped terminal cannot hold up a signal.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;

use console::Term;

use super::dashboard::Dashboard;

const ENTER: &str = "\x1b[?1049h";
const LEAVE: &str = "\x1b[?1049l";
const HOME: &str = "\x1b[H";
const ERASE_REST_OF_LINE: &str = "\x1b[K";
const ERASE_REST_OF_SCREEN: &str = "\x1b[J";

/// How soon a new size is noticed.
const REFRESH: Duration = Duration::from_millis(200);
const EXIT_PATIENCE: Duration = Duration::from_secs(1);
const MAX_QUEUED_DASHBOARDS: usize = 4;

#[derive(Debug)]
pub struct FullScreen {
    dashboards: Option<SyncSender<Dashboard>>,
    restored: Receiver<()>,
}

impl FullScreen {
    /// Gives `None` unless standard output is a terminal that can move its cursor.
    pub fn open() -> Option<Self> {
        let terminal = Term::stdout();
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        // On Windows, asking about colours turns escape sequences on.
        if !terminal.is_term()
            || is_dumb
            || (cfg!(windows) && !terminal.features().colors_supported())
        {
            return None;
        }
        let (dashboards, received) = mpsc::sync_channel(MAX_QUEUED_DASHBOARDS);
        let (done, restored) = mpsc::channel();
        std::thread::spawn(move || {
            let _ = write(ENTER).and_then(|()| draw(&terminal, &received));
            // After a resize, tmux would push what is left of a frame into its history.
            let _ = write(&format!("{HOME}{ERASE_REST_OF_SCREEN}{LEAVE}"));
            let _ = done.send(());
        });
        Some(Self { dashboards: Some(dashboards), restored })
    }

    pub fn show(&self, dashboard: Dashboard) {
        // The queue only fills up while the terminal is stopped.
        let _ = self.dashboards.as_ref().map(|queue| queue.try_send(dashboard));
    }
}

impl Drop for FullScreen {
    fn drop(&mut self) {
        self.dashboards = None;
        let _ = self.restored.recv_timeout(EXIT_PATIENCE);
    }
}

fn draw(terminal: &Term, dashboards: &Receiver<Dashboard>) -> io::Result<()> {
    let Ok(mut dashboard) = dashboards.recv() else { return Ok(()) };
    let mut shown = None;
    loop {
        let size @ (rows, columns) = terminal.size();
        // Terminals differ in where the cursor is after the last column, so that stays empty.
        let lines = dashboard.lines(usize::from(columns).saturating_sub(1), rows.into());
        let body = lines.join(&format!("{ERASE_REST_OF_LINE}\r\n"));
        let frame = (size, format!("{HOME}{body}{ERASE_REST_OF_SCREEN}"));
        if shown.as_ref() != Some(&frame) {
            write(&frame.1)?;
            shown = Some(frame);
        }
        match dashboards.recv_timeout(REFRESH) {
            // Drawing even the same frame again repairs what a message has overwritten.
            Ok(next) => (dashboard, shown) = (next, None),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}

fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}
