//! What one broker's fetcher remembers from one fetch to the next. It is used without the lock.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gracchus_protocol::ErrorCode;
use gracchus_protocol::messages::fetch::{FetchRequest, FetchResponse, FirstBatch, Session};

use super::arrival::{Arrival, Arrivals, QUEUE_ENTRY_BYTES};
use super::session::{FetchSession, Wanted};
use super::sizing::Sizing;
use super::window::Window;
use crate::consumer::config::Config;
use crate::consumer::core::ownership::Token;
use crate::read::Account;
use crate::{Error, ErrorKind};

pub struct FetchPlanner {
    broker: i32,
    account: Arc<Account>,
    session: FetchSession,
    sizing: Sizing,
    window: Window,
    last_request: Option<SentRequest>,
}

/// A fetch that has been decided on. [`FetchPlanner::request`] makes the request from it.
pub struct FetchOrder {
    /// The active partitions that are to be in it. The session knows the idle ones.
    pub(super) wanted: Vec<Wanted>,
    pub(super) max_wait: Duration,
    pub(super) max_bytes: usize,
    pub(super) partition_max_bytes: usize,
    pub(super) buffers_by_partition: bool,
}

struct SentRequest {
    at: Instant,
    max_bytes: usize,
    has_backlog: bool,
    buffers_by_partition: bool,
    /// The partitions whose trouble ends if the response says nothing against them.
    recovering: Vec<Token>,
}

impl FetchPlanner {
    pub fn new(broker: i32, account: Arc<Account>) -> Self {
        let (session, sizing, window) = Default::default();
        Self { broker, account, session, sizing, window, last_request: None }
    }

    pub fn broker(&self) -> i32 {
        self.broker
    }

    pub fn account(&self) -> &Arc<Account> {
        &self.account
    }

    pub(super) fn session(&mut self) -> &mut FetchSession {
        &mut self.session
    }

    /// Half the response limit at most, so that only an oversized batch can exceed that.
    pub(super) fn wanted_size(&self, config: &Config) -> usize {
        self.sizing.wanted().min(config.fetch_max_bytes).min(config.client.max_response_bytes / 2)
    }

    pub fn request<'a>(
        &mut self,
        order: FetchOrder,
        config: &'a Config,
        now: Instant,
    ) -> FetchRequest<'a> {
        let FetchOrder {
            mut wanted,
            max_wait,
            max_bytes,
            partition_max_bytes,
            buffers_by_partition,
        } = order;
        let not_in_turn = self.window.narrow(&mut wanted, now);
        self.session.leave_out_all(&not_in_turn);
        self.last_request = Some(SentRequest {
            at: now,
            max_bytes,
            has_backlog: wanted.iter().any(|wanted| wanted.has_backlog),
            buffers_by_partition,
            recovering: wanted.iter().filter(|w| w.is_recovering).map(|w| w.token).collect(),
        });
        wanted.into_iter().for_each(|wanted| self.session.include(wanted));
        FetchRequest {
            max_wait: if not_in_turn.is_empty() { max_wait } else { Duration::ZERO },
            max_bytes,
            min_bytes: config.fetch_min_bytes.min(max_bytes),
            read_committed: config.read_committed(),
            rack: &config.rack,
            ..self.session.request(partition_max_bytes)
        }
    }

    /// Takes the answer to the last request apart, and walks its batch headers.
    pub fn receive(
        &mut self,
        response: FetchResponse,
        frame_bytes: usize,
        config: &Config,
        now: Instant,
    ) -> Arrivals {
        let sent = self.last_request.take().expect("a response follows a request");
        let (answers, has_strays) = self.session.match_up(response.topics);
        let record_bytes = answers.iter().map(|(_, answer)| answer.records.len()).sum();
        let served = answers.iter().filter(|(_, answer)| !answer.records.is_empty());
        let served = served.map(|(wanted, _)| *wanted);
        let last_served = served.clone().next_back().map(|wanted| wanted.partition.clone());
        // A slow partition must not keep the data of the others alive through a shared buffer.
        let copies = sent.buffers_by_partition && served.clone().count() > 1;
        self.window.advance(served, record_bytes >= sent.max_bytes / 2);

        let frame_bytes = frame_bytes + answers.len() * QUEUE_ENTRY_BYTES;
        let frame = Arc::new(self.account.charge(frame_bytes));
        let arrive = |(wanted, answer)| {
            Arrival::new(wanted, answer, &frame, copies, config.read_committed(), now)
        };
        let partitions: Vec<_> = answers.into_iter().map(arrive).collect();
        let largest_batch = partitions.iter().map(Arrival::largest_batch).max().unwrap_or(0);
        let took = sent.has_backlog.then(|| now - sent.at);
        let leaves_backlog = partitions.iter().any(|it| it.leaves_backlog(config.read_committed()));
        self.sizing.observe(sent.max_bytes, record_bytes, largest_batch, took, leaves_backlog);
        tracing::trace!(partitions = partitions.len(), bytes = record_bytes, "fetched");

        let session_id = response.session_id;
        self.session.answered(session_id, last_served);
        if has_strays {
            self.session.restart();
        }
        let (broker, recovering) = (self.broker, sent.recovering);
        Arrivals {
            broker,
            session_id,
            partitions,
            recovering,
            record_bytes,
            is_throttled: false,
            asked_at: sent.at,
        }
    }

    /// An error for the whole response concerns the session. This tells whether it is a routine
    /// one, which a new session mends at once.
    pub fn recover_session(&mut self, code: ErrorCode, asked_in: Session) -> bool {
        use ErrorCode::{FetchSessionIdNotFound, InvalidFetchSessionEpoch};
        if code == FetchSessionIdNotFound {
            self.session.forget();
        }
        let is_routine = matches!(code, FetchSessionIdNotFound | InvalidFetchSessionEpoch)
            && matches!(asked_in, Session::Continue { .. });
        if is_routine {
            self.session.restart();
        }
        is_routine
    }

    /// Gives the partitions that a failed request counts against, each with its error.
    /// `first_batch` is known if the response was too large.
    pub fn blame(
        &mut self,
        error: &Error,
        first_batch: Option<FirstBatch>,
        config: &Config,
    ) -> Vec<(Token, Error)> {
        self.session.restart();
        let oversized = first_batch.and_then(|batch| self.oversized(&batch, config));
        let everyone = self.session.wanted().map(|wanted| (wanted.token, error.clone()));
        oversized.map_or_else(|| everyone.collect(), |culprit| vec![culprit])
    }

    fn oversized(&self, batch: &FirstBatch, config: &Config) -> Option<(Token, Error)> {
        let (limit, bytes) = (config.client.max_response_bytes, batch.extent.bytes);
        let partition = self.session.name(&batch.topic, batch.topic_id, batch.partition);
        let wanted = self.session.find(&partition).filter(|_| bytes > limit / 2)?;
        let next = Some(batch.extent.next_offset).filter(|next| *next > wanted.offset)?;
        let message = format!("a batch of {bytes} bytes makes a response of over {limit} bytes");
        let error = Error::new(ErrorKind::LimitExceeded, message)
            .with_offset(wanted.offset)
            .with_resume_offset(next)
            .with_advice(format!(
                "raise max_response_bytes, or skip it, to go on at offset {next}"
            ));
        Some((wanted.token, error))
    }
}
