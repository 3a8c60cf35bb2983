//! Drives the Java oracle of `tests/java`.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;
use tokio::sync::oneshot;

/// Its input closes when this process ends, and that ends the JVM.
static ORACLE: LazyLock<Oracle> = LazyLock::new(Oracle::start);

pub fn bootstrap_from_environment() -> String {
    match std::env::var("KAFKA_BOOTSTRAP_SERVERS") {
        Ok(bootstrap) if !bootstrap.is_empty() => bootstrap,
        _ => panic!("this test needs Kafka: run tests/run, or set KAFKA_BOOTSTRAP_SERVERS"),
    }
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
    try_ask(bootstrap, operation, fields)
        .await
        .unwrap_or_else(|exception| panic!("Java's {operation} threw {exception}"))
}

/// The error starts with the name of the exception.
pub async fn try_ask(bootstrap: &str, operation: &str, mut fields: Value) -> Result<Value, String> {
    fields["op"] = operation.into();
    fields["bootstrap"] = bootstrap.into();
    let mut reply = ORACLE.send(fields).await.expect("the Java oracle has exited");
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
        let mut jvm = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/java/oracle"))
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

    fn send(&self, mut request: Value) -> oneshot::Receiver<Value> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        request["id"] = id.into();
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
