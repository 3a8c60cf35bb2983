//! One test's own log, at trace level.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use tracing::{Dispatch, Level};

#[derive(Clone, Default)]
pub struct Trace(Arc<Mutex<String>>);

impl Trace {
    pub fn dispatch(&self) -> Dispatch {
        let trace = self.clone();
        let builder = tracing_subscriber::fmt().with_max_level(Level::TRACE);
        builder.with_writer(move || trace.clone()).into()
    }

    pub fn text(&self) -> String {
        self.0.lock().unwrap().clone()
    }
}

impl Write for Trace {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let line = String::from_utf8_lossy(bytes);
        if !line.contains(" TRACE ") {
            eprint!("{line}");
        }
        self.0.lock().unwrap().push_str(&line);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
