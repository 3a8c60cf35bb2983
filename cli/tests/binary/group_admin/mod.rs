//! `groups`, `lag` and `reset`, mostly on the embedded broker.

mod groups;
mod lag;
mod reset;
mod share;

use std::fs::File;
use std::io::Read;
use std::sync::{Arc, Mutex};

use rustix::termios::{Winsize, tcsetwinsize};

use crate::embedded::Broker;
use crate::process::{Ended, Running, eventually, terminal};

fn run(broker: &Broker, args: &str) -> Ended {
    Running::start(broker.gracchus(args)).wait()
}

/// Rows as a pipe gets them, written with spaces.
fn rows<const N: usize>(rows: [&str; N]) -> [String; N] {
    rows.map(|row| row.replace(' ', "\t"))
}

/// A terminal whose size can change.
struct Window {
    device: File,
    emulator: Arc<Mutex<vt100::Parser>>,
}

impl Window {
    fn open(rows: u16, columns: u16) -> Self {
        let (device, mut screen) = terminal();
        let window = Self { device, emulator: Arc::default() };
        window.resize(rows, columns);
        let emulator = Arc::clone(&window.emulator);
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut buffer) {
                emulator.lock().unwrap().process(&buffer[..length]);
            }
        });
        window
    }

    fn resize(&self, ws_row: u16, ws_col: u16) {
        self.emulator.lock().unwrap().screen_mut().set_size(ws_row, ws_col);
        tcsetwinsize(&self.device, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    }

    fn start(&self, broker: &Broker, args: &str) -> Running {
        Running::start(crate::terminal::on_terminal(broker.gracchus(args), &self.device))
    }

    /// Waits for a screen with every phrase. Runs of spaces count as one.
    #[track_caller]
    fn await_text(&self, phrases: &[&str]) -> String {
        eventually(&format!("{phrases:?}"), || {
            let contents = self.emulator.lock().unwrap().screen().contents();
            let line = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ") + "\n";
            let text = String::from_iter(contents.lines().map(line));
            phrases.iter().all(|phrase| text.contains(phrase)).then_some(text)
        })
    }
}
