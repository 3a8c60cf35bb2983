//! Drives the Java oracle of `tests/java`.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;
use tokio::sync::oneshot;

use crate::programs::{from_tests_run, in_repository};

/// Its input closes when this process ends, and that ends the JVM.
static ORACLE: LazyLock<Oracle> = LazyLock::new(Oracle::start);

pub fn bootstrap_from_environment() -> String {
    from_tests_run("KAFKA_BOOTSTRAP_SERVERS")
}

/// Unique across tests, and across runs on one cluster.
pub fn unique_name(kind: &str) -> String {
    format!("gracchus-{kind}-{}-{:08x}", now_millis(), fastrand::u32(..))
}

pub fn now_millis() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64
}

/// Panics if Java throws.
pub async fn ask(bootstrap: &str, operation: &str, fields: Value) -> Value {
    unwrap(operation, try_ask(bootstrap, operation, fields).await)
}

/// As `ask`, for a test that has no runtime.
pub fn ask_blocking(bootstrap: &str, operation: &str, fields: Value) -> Value {
    unwrap(operation, outcome_of(ORACLE.send(bootstrap, operation, fields).blocking_recv()))
}

/// The error starts with the name of the exception.
pub async fn try_ask(bootstrap: &str, operation: &str, fields: Value) -> Result<Value, String> {
    outcome_of(ORACLE.send(bootstrap, operation, fields).await)
}

fn unwrap(operation: &str, outcome: Result<Value, String>) -> Value {
    outcome.unwrap_or_else(|exception| panic!("Java's {operation} threw {exception}"))
}

fn outcome_of(reply: Result<Value, oneshot::error::RecvError>) -> Result<Value, String> {
    let mut reply = reply.expect("the Java oracle has exited");
    match reply["error"].as_str() {
        Some(exception) => Err(format!("{exception}: {}", reply["message"])),
        None => Ok(reply["ok"].take()),
    }
}

/// `None` once the JVM has exited.
type Waiters = Mutex<Option<HashMap<u64, oneshot::Sender<Value>>>>;

/// Uses a thread and blocking pipes, so that it outlives the runtime of the test that started it.
struct Oracle {
    requests: Mutex<ChildStdin>,
    waiters: Arc<Waiters>,
    next_id: AtomicU64,
}

impl Oracle {
    fn start() -> Self {
        let mut jvm = Command::new(in_repository("tests/java/oracle"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("could not start tests/java/oracle");
        let requests = Mutex::new(jvm.stdin.take().unwrap());
        let waiters = Arc::new(Mutex::new(Some(HashMap::new())));
        let oracle = Self { requests, waiters: waiters.clone(), next_id: AtomicU64::new(0) };
        std::thread::spawn(move || {
            deliver_replies(jvm.stdout.take().unwrap(), &waiters);
            waiters.lock().unwrap().take();
            jvm.wait()
        });
        oracle
    }

    fn send(
        &self,
        bootstrap: &str,
        operation: &str,
        mut request: Value,
    ) -> oneshot::Receiver<Value> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        request["id"] = id.into();
        request["op"] = operation.into();
        request["bootstrap"] = bootstrap.into();
        let (waiter, reply) = oneshot::channel();
        if let Some(waiters) = self.waiters.lock().unwrap().as_mut() {
            waiters.insert(id, waiter);
        }
        let line = format!("{request}\n");
        // A write fails only if the JVM has exited, which the caller learns from `reply`.
        let _ = self.requests.lock().unwrap().write_all(line.as_bytes());
        reply
    }
}

fn deliver_replies(replies: ChildStdout, waiters: &Waiters) {
    let lines = BufReader::new(replies).lines().map_while(Result::ok);
    for reply in lines.map_while(|line| serde_json::from_str::<Value>(&line).ok()) {
        let id = reply["id"].as_u64();
        let waiter = id.and_then(|id| waiters.lock().unwrap().as_mut()?.remove(&id));
        if let Some(waiter) = waiter {
            // The test that asked may have given up.
            let _ = waiter.send(reply);
        }
    }
}
