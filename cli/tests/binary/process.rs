//! Starts the binary, and fails a test in which it hangs.

use std::fs::File;
use std::io::{BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};

const PATIENCE: Duration = Duration::from_secs(30);

/// Leaves all committing to the exit.
pub const NO_PERIODIC_COMMITS: &str = "-X auto.commit.interval.ms=3600000";

/// `args` are split at spaces.
pub fn gracchus(bootstrap: &str, args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gracchus"));
    command.args(args.split_whitespace()).env("KAFKA_BOOTSTRAP_SERVERS", bootstrap);
    command.env_remove("GRACCHUS_LOG").env("TERM", "xterm");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub struct Running {
    child: Child,
    pub stdout: Lines,
    pub stderr: Lines,
}

#[derive(Debug)]
pub struct Ended {
    pub code: Option<i32>,
    pub stdout: Vec<String>,
    pub stderr: String,
}

impl Running {
    /// Takes the command, whose copies of pipes would otherwise keep them open.
    pub fn start(mut command: Command) -> Self {
        let mut child = command.spawn().unwrap();
        let stdout = child.stdout.take().map_or_else(Lines::none, Lines::of);
        let stderr = child.stderr.take().map_or_else(Lines::none, Lines::of);
        Self { child, stdout, stderr }
    }

    /// Also gives its standard input.
    pub fn with_pipe(mut command: Command) -> (Self, PipeWriter) {
        let (reader, writer) = std::io::pipe().unwrap();
        command.stdin(reader);
        (Self::start(command), writer)
    }

    pub fn with_input(command: Command, input: impl Into<Vec<u8>>) -> Self {
        let ((running, mut pipe), input) = (Self::with_pipe(command), input.into());
        std::thread::spawn(move || pipe.write_all(&input));
        running
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn wait(mut self) -> Ended {
        let status = eventually("the exit", || self.child.try_wait().unwrap());
        Ended {
            code: status.code(),
            stdout: self.stdout.by_ref().collect(),
            stderr: self.stderr.by_ref().collect::<Vec<_>>().join("\n"),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Ended {
    /// The output of a run that had nothing to complain about.
    #[track_caller]
    pub fn quietly(self) -> Vec<String> {
        assert_eq!((self.code, self.stderr.as_str()), (Some(0), ""));
        self.stdout
    }

    #[track_caller]
    pub fn assert_says(&self, code: i32, phrases: &[&str]) {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        for phrase in phrases {
            assert!(self.stderr.contains(phrase), "no {phrase:?} in {:?}", self.stderr);
        }
    }
}

pub struct Lines(Receiver<String>);

impl Lines {
    pub fn of(source: impl Read + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            (BufReader::new(source).split(b'\n').map_while(Result::ok))
                .try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        Self(lines)
    }

    fn none() -> Self {
        Self(mpsc::channel().1)
    }
}

impl Iterator for Lines {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        match self.0.recv_timeout(PATIENCE) {
            Err(RecvTimeoutError::Timeout) => panic!("no line within {PATIENCE:?}"),
            line => line.ok(),
        }
    }
}

#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Returns once the binary is stuck on a pipe that nobody reads.
pub fn fill_a_pipe(mut command: Command) -> (Running, PipeReader) {
    let (reader, writer) = std::io::pipe().unwrap();
    command.stdout(writer);
    let running = Running::start(command);
    eventually("a full pipe", || {
        let before = unread_bytes(&reader);
        std::thread::sleep(Duration::from_millis(300));
        (before > 0 && unread_bytes(&reader) == before).then_some(())
    });
    (running, reader)
}

pub fn unread_bytes(pipe: impl AsFd) -> u64 {
    rustix::io::ioctl_fionread(pipe).unwrap()
}

/// A terminal for the binary, and what appears on it.
pub fn terminal() -> (File, File) {
    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&screen).unwrap();
    pty::unlockpt(&screen).unwrap();
    let name = pty::ptsname(&screen, Vec::new()).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    (rustix::fs::open(name, flags, Mode::empty()).unwrap().into(), screen.into())
}
