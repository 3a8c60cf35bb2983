//! Standard error: `tracing` events, ours and the library's, and the progress bar below them.
//!
//! A thread does the writing, so that a full pipe cannot keep signals from being handled.

use std::fmt;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tokio::sync::oneshot;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

use crate::advice;
use crate::screen::{bars, escaped};

const MAX_QUEUED_MESSAGES: usize = 4096;
const EXIT_PATIENCE: Duration = Duration::from_secs(1);
const SLOW: Duration = Duration::from_millis(1500);
const FULL_QUEUE_PAUSE: Duration = Duration::from_millis(5);

static QUEUE: OnceLock<SyncSender<Message>> = OnceLock::new();

enum Message {
    /// One line, without its end.
    Text(String),
    Progress(Figures),
    Marker(oneshot::Sender<()>),
    End,
}

/// What the progress bar shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Figures {
    pub done: u64,
    pub total: u64,
    pub unit: &'static str,
}

#[derive(Debug)]
pub struct Stderr {
    ended: Receiver<()>,
}

pub fn start() -> Stderr {
    let (queue, messages) = mpsc::sync_channel(MAX_QUEUED_MESSAGES);
    let (end, ended) = mpsc::channel();
    QUEUE.get_or_init(|| queue);
    std::thread::spawn(move || {
        let _ = write_messages(&messages);
        let _ = end.send(());
    });

    let level = std::env::var("GRACCHUS_LOG").ok().and_then(|level| level.parse().ok());
    tracing_subscriber::fmt()
        .with_max_level(level.unwrap_or(LevelFilter::WARN))
        .event_format(Labelled)
        .with_writer(|| Enqueue)
        .init();
    Stderr { ended }
}

impl Stderr {
    pub fn finish(self) {
        send(Message::End);
        let _ = self.ended.recv_timeout(EXIT_PATIENCE);
    }
}

/// Shows a line that is neither a warning nor an error, at any log level.
pub fn note(text: impl fmt::Display) {
    send(Message::Text(format!("note: {text}")));
}

/// A note that a script does not need, such as that a change was made.
pub fn note_to_person(text: impl fmt::Display) {
    if std::io::IsTerminal::is_terminal(&std::io::stderr()) {
        note(text);
    }
}

/// Shows one of many errors, waiting for a slow reader where other messages would be dropped.
pub async fn error_without_loss(text: String) {
    let Some(queue) = QUEUE.get() else { return };
    enqueue(queue, Message::Text(format!("error: {text}"))).await;
}

/// Waits until a slow reader has taken everything so far.
pub async fn drain() {
    let Some(queue) = QUEUE.get() else { return };
    let (reached, drained) = oneshot::channel();
    enqueue(queue, Message::Marker(reached)).await;
    let _ = drained.await;
}

async fn enqueue(queue: &SyncSender<Message>, mut message: Message) {
    while let Err(TrySendError::Full(refused)) = queue.try_send(message) {
        message = refused;
        tokio::time::sleep(FULL_QUEUE_PAUSE).await;
    }
}

/// Shows a note if the work takes longer than a person would wait without wondering.
pub async fn note_if_slow<T>(text: impl fmt::Display, work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    if let Ok(output) = tokio::time::timeout(SLOW, &mut work).await {
        return output;
    }
    note(text);
    work.await
}

/// Shows the progress bar until the command ends.
pub fn progress(figures: Figures) {
    send(Message::Progress(figures));
}

fn send(message: Message) {
    if let Some(queue) = QUEUE.get() {
        // The queue only fills up when nobody reads.
        let _ = queue.try_send(message);
    }
}

fn write_messages(messages: &Receiver<Message>) -> io::Result<()> {
    let mut bar = None;
    for message in messages {
        match message {
            Message::Text(text) => {
                // Messages quote brokers and input, where even a newline could forge a message.
                let line = escaped(&advice::reword(text)) + "\n";
                bars().suspend(|| io::stderr().write_all(line.as_bytes()))?;
            }
            Message::Progress(Figures { done, total, unit }) => {
                let bar = bar.get_or_insert_with(new_bar);
                bar.update(|state| {
                    state.set_len(total);
                    state.set_pos(done);
                });
                bar.set_message(unit);
            }
            Message::Marker(reached) => drop(reached),
            Message::End => break,
        }
    }
    Ok(())
}

/// It erases itself when it is dropped.
fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("[{wide_bar}] {pos}/{len} {msg}");
    let style = style.expect("the template is valid").progress_chars("# ");
    bars().add(ProgressBar::no_length().with_style(style))
}

struct Enqueue;

impl Write for Enqueue {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        send(Message::Text(String::from_utf8_lossy(text).into_owned()));
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Formats events as `warning: ...`, in the style of the usage errors.
struct Labelled;

impl<S, F> FormatEvent<S, F> for Labelled
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    F: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, F>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        match *event.metadata().level() {
            Level::ERROR => write!(writer, "error: ")?,
            Level::WARN => write!(writer, "warning: ")?,
            level => write!(writer, "{level} {}: ", event.metadata().target())?,
        }
        context.format_fields(writer, event)
    }
}
