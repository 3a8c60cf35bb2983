//! Starts, stops, kills, freezes and replaces the workers.

use std::fs::File;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use test_support::programs;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::Result;
use crate::history::{Fact, Group, Role, WorkerId};
use crate::journal::Journal;
use crate::worker::Brief;

const ROLES: [Role; 14] = [
    Role::Idempotent,
    Role::Transactional,
    Role::Keyed,
    Role::Copier,
    Role::Mirror,
    Role::Sinker,
    Role::Member(Group::Eager),
    Role::Member(Group::Cooperative),
    Role::Member(Group::Kip848),
    Role::Member(Group::Streams),
    Role::Member(Group::Rdkafka),
    Role::Handler,
    Role::Sharer { by_batch: false },
    Role::Sharer { by_batch: true },
];
/// Each role has two seats. Those in the first half are never restarted, so that a leak can show.
pub const SEATS: usize = 2 * ROLES.len();
/// The directory among the logs in which workers keep what is to outlast them.
pub const STORES: &str = "stores";
/// Well over a client's close timeout.
const STOP_LIMIT: Duration = Duration::from_secs(75);

pub struct Crew {
    pub journal: Journal,
    pub logs: PathBuf,
    pub seed: u64,
    pub bootstrap: String,
    pub proxy_port: u16,
    pub seated: [Option<Worker>; SEATS],
    pub last_id: WorkerId,
}

pub struct Worker {
    id: WorkerId,
    process: Child,
    listening: JoinHandle<()>,
}

pub fn role_of(seat: usize) -> Role {
    ROLES[seat % ROLES.len()]
}

impl Crew {
    pub fn id_at(&self, seat: usize) -> WorkerId {
        self.seated[seat].as_ref().expect("the seat is taken").id
    }

    pub fn start(&mut self, seat: usize) -> Result<()> {
        self.last_id += 1;
        let (id, seed, proxy_port) = (self.last_id, self.seed, self.proxy_port);
        let (bootstrap, directory) = (self.bootstrap.clone(), self.logs.join(STORES));
        let brief = Brief { id, role: role_of(seat), seat, seed, bootstrap, proxy_port, directory };
        let mut process = Command::new("/proc/self/exe")
            .args(["--worker", &serde_json::to_string(&brief)?])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(self.logs.join(format!("worker-{id}.log")))?)
            .kill_on_drop(true)
            .spawn()?;
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        let journal = self.journal.clone();
        let listening = tokio::spawn(async move {
            // A kill may cut the last line off. What it was to say had not been acted on.
            while let Ok(Some(line)) = lines.next_line().await
                && let Ok(entry) = serde_json::from_str(&line)
            {
                journal.add(entry);
            }
        });
        self.seated[seat] = Some(Worker { id, process, listening });
        Ok(())
    }

    pub async fn kill(&mut self, seat: usize) -> Result<()> {
        let mut worker = self.seated[seat].take().expect("the seat is taken");
        match worker.process.try_wait()? {
            Some(status) => self.complain(worker.id, format!("ended by itself with {status}")),
            None => worker.process.kill().await?,
        }
        self.see_off(worker).await
    }

    /// Lets the worker close its client.
    pub async fn stop(&mut self, seat: usize) -> Result<()> {
        let worker = self.seated[seat].take().expect("the seat is taken");
        self.dismiss(worker).await
    }

    /// Starts a successor while the worker still runs. For the `overlap`, each fences the other.
    pub async fn take_over(&mut self, seat: usize, overlap: Duration) -> Result<()> {
        let worker = self.seated[seat].take().expect("the seat is taken");
        self.start(seat)?;
        tokio::time::sleep(overlap).await;
        self.dismiss(worker).await
    }

    async fn dismiss(&self, mut worker: Worker) -> Result<()> {
        // Waiting closes its standard input.
        match timeout(STOP_LIMIT, worker.process.wait()).await {
            Ok(Ok(status)) if status.success() => {}
            Ok(status) => self.complain(worker.id, format!("ended with {}", status?)),
            Err(_) => {
                self.complain(worker.id, format!("did not close within {STOP_LIMIT:?}"));
                worker.process.kill().await?;
            }
        }
        self.see_off(worker).await
    }

    pub async fn freeze(&self, seat: usize, duration: Duration) -> Result<()> {
        self.journal.tell(Fact::Frozen(self.id_at(seat)));
        self.signal(seat, "STOP")?;
        tokio::time::sleep(duration).await;
        self.signal(seat, "CONT")?;
        self.journal.tell(Fact::Thawed(self.id_at(seat)));
        Ok(())
    }

    fn signal(&self, seat: usize, signal: &str) -> Result<()> {
        let pid = self.seated[seat].as_ref().and_then(|worker| worker.process.id());
        let is_sent = programs::signal(signal, pid.ok_or("the worker has ended")?);
        Ok(is_sent.then_some(()).ok_or("cannot signal a worker")?)
    }

    fn complain(&self, id: WorkerId, what: String) {
        self.journal.tell(Fact::Unexpected(format!("worker {id} {what}")));
    }

    async fn see_off(&self, worker: Worker) -> Result<()> {
        worker.listening.await?;
        self.journal.tell(Fact::Ended(worker.id));
        Ok(())
    }
}
