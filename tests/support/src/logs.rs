//! Keeps what the library traces, and shows it with the output of a failed test.

use std::io::{self, Write};
use std::sync::{Mutex, Once};

use tracing::Level;

static LINES: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn capture() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        tracing_subscriber::fmt().with_max_level(Level::DEBUG).with_writer(|| Recorder).init();
    });
}

/// All tests share the log, so `text` should be a unique name.
pub fn logged_lines_with(text: &str) -> Vec<String> {
    LINES.lock().unwrap().iter().filter(|line| line.contains(text)).cloned().collect()
}

struct Recorder;

impl Write for Recorder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = String::from_utf8_lossy(bytes).into_owned();
        eprint!("{line}");
        LINES.lock().unwrap().push(line);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
