//! What a person sees: the progress bar among records and warnings, tables and completions.

use std::fs::File;
use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use rustix::termios::{Winsize, tcsetwinsize};

use crate::embedded::{Broker, TOPIC};
use crate::process::{Running, eventually, gracchus, terminal};

const ROWS: u16 = 24;
const COLUMNS: u16 = 40;

pub struct Screen(Arc<Mutex<vt100::Parser>>);

impl Screen {
    pub fn open() -> (File, Self) {
        let (device, mut screen) = terminal();
        let size = Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 };
        tcsetwinsize(&device, size).unwrap();
        let emulator = Arc::new(Mutex::new(vt100::Parser::new(ROWS, COLUMNS, 0)));
        let shared = Arc::clone(&emulator);
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut buffer) {
                shared.lock().unwrap().process(&buffer[..length]);
            }
        });
        (device, Self(emulator))
    }

    /// Down to the one that the cursor is in.
    pub fn rows(&self) -> Vec<String> {
        let emulator = self.0.lock().unwrap();
        let (screen, (last, _)) = (emulator.screen(), emulator.screen().cursor_position());
        let rows = screen.rows(0, COLUMNS).take(usize::from(last) + 1);
        rows.map(|row| row.trim_end().to_owned()).collect()
    }

    #[track_caller]
    pub fn await_rows(&self, expected: &[&str]) {
        eventually(&format!("{expected:?}"), || (self.rows() == expected).then_some(()));
    }
}

pub fn on_terminal(mut command: Command, device: &File) -> Command {
    command.stdout(device.try_clone().unwrap()).stderr(device.try_clone().unwrap());
    command
}

#[test]
fn the_bar_stays_below_the_records_and_leaves_with_the_read() {
    let (broker, (device, screen)) = (Broker::start(1), Screen::open());
    broker.append(TOPIC, 0, ["one"]);
    let running = Running::start(on_terminal(broker.reader("--count 3"), &device));
    screen.await_rows(&["one", "[########                  ] 1/3 records"]);
    broker.append(TOPIC, 0, ["two"]);
    screen.await_rows(&["one", "two", "[#################         ] 2/3 records"]);
    broker.append(TOPIC, 0, ["three"]);
    running.wait().quietly();
    screen.await_rows(&["one", "two", "three", ""]);
}

#[test]
fn the_bar_shows_how_far_the_stop_is_and_stays_out_of_the_data() {
    let (broker, (device, screen)) = (Broker::start(1), Screen::open());
    broker.append(TOPIC, 0, ["a", "b", "c"]);
    let mut command = broker.reader("--until 0:4");
    command.stderr(device);
    let running = Running::start(command);
    screen.await_rows(&["[###################       ] 3/4 offsets"]);
    broker.append(TOPIC, 0, ["d", "e"]);
    assert_eq!(running.wait().quietly(), ["a", "b", "c", "d"]);
}

#[test]
fn an_error_takes_the_place_of_the_bar() {
    let (broker, (device, screen)) = (Broker::start(1), Screen::open());
    let command = broker.reader("--count 1 -X receive.message.max.bytes=5000");
    let running = Running::start(on_terminal(command, &device));
    screen.await_rows(&["[                          ] 0/1 records"]);
    broker.append(TOPIC, 0, ["x".repeat(6000)]);
    assert_eq!(running.wait().code, Some(1));
    let shown = eventually("the error", || {
        Some(screen.rows().concat().replace(' ', "")).filter(|text| text.ends_with("--from0:1"))
    });
    assert!(shown.starts_with("error:") && !shown.contains("records"), "{shown}");
    assert!(shown.contains("-Xreceive.message.max.bytes"), "{shown}");
}

#[test]
fn the_next_program_in_a_pipeline_prints_on_rows_of_its_own() {
    let (broker, (device, screen)) = (Broker::start(1), Screen::open());
    let (reader, writer) = std::io::pipe().unwrap();
    let mut cat = on_terminal(Command::new("cat"), &device);
    cat.stdin(reader);
    let mut command = on_terminal(broker.reader("--count 2"), &device);
    command.stdout(Stdio::from(writer));
    let _running = [cat, command].map(Running::start);
    screen.await_rows(&["[                          ] 0/2 records"]);
    broker.append(TOPIC, 0, ["one"]);
    eventually("a row with the record alone", || screen.rows().into_iter().find(|r| r == "one"));
}

#[test]
fn a_table_has_a_heading() {
    let (broker, (device, screen)) = (Broker::start(1), Screen::open());
    broker.produce(0..12);
    Running::start(on_terminal(broker.gracchus("offsets orders"), &device)).wait().quietly();
    screen.await_rows(&["TOPIC   PARTITION  OFFSET", "orders          0      12", ""]);
}

#[test]
fn each_shell_gets_its_completions() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let command = gracchus("", &format!("completions {shell}"));
        let script = Running::start(command).wait().quietly().concat();
        for word in ["consume", "checkpoint", "config", "replication-factor"] {
            assert!(script.contains(word), "{shell} lacks {word}");
        }
    }
}
