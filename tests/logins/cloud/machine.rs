//! A home directory and an environment of a test's own, in which our client or Java's logs in.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs, process, thread};

use gracchus::Settings;
use serde_json::{Value, json};
use test_support::programs::{in_repository, output_of};
use test_support::trace::Trace;

use super::{Broker, SECRET, Server, assert_says};

/// It holds the properties with which a test's child process is to log in.
const CHILD: &str = "GRACCHUS_TEST_LOGIN";
const WAITS: &str = "GRACCHUS_TEST_WAITS";
const OUTCOME: &str = "outcome: ";

#[derive(Clone)]
pub struct Machine {
    home: PathBuf,
    variables: BTreeMap<String, String>,
}

#[derive(Debug)]
pub struct Outcome {
    pub result: Result<String, String>,
    pub is_retriable: bool,
    pub log: String,
}

impl Outcome {
    #[track_caller]
    pub fn assert_refused(self, words: &[&str]) {
        assert!(!self.is_retriable, "{:?}", self.result);
        assert_says(self.result.unwrap_err(), words);
    }

    #[track_caller]
    pub fn assert_outage(self, words: &[&str]) {
        assert!(self.is_retriable, "{:?}", self.result);
        assert_says(self.result.unwrap_err(), words);
    }
}

impl Machine {
    /// A test calls this first. A process cannot safely change its own environment, so `log_in`
    /// runs the test again in a child, which logs in here and goes no further.
    pub fn new() -> Self {
        if let Ok(properties) = env::var(CHILD) {
            println!("\n{OUTCOME}{}", log_in_here(&properties));
            process::exit(0);
        }
        let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test_name().replace("::", "-"));
        drop(fs::remove_dir_all(&home));
        fs::create_dir_all(&home).unwrap();
        let nowhere = Server::always(404, r#"{"message":"no test expects this request"}"#);
        Self { variables: BTreeMap::new(), home: home.clone() }
            .with("HOME", home.display())
            .with("PATH", env::var("PATH").unwrap())
            .with("AWS_EC2_METADATA_DISABLED", true)
            .with("AWS_EC2_METADATA_SERVICE_ENDPOINT", &nowhere.url)
            .with("AWS_ENDPOINT_URL", &nowhere.url)
            .with("NO_GCE_CHECK", true)
            .with("GCE_METADATA_HOST", &nowhere.address)
    }

    pub fn with(&self, name: &str, value: impl ToString) -> Self {
        let mut machine = self.clone();
        machine.variables.insert(name.into(), value.to_string());
        machine
    }

    /// Its client tries again after an outage.
    pub fn waiting(&self) -> Self {
        self.with(WAITS, true)
    }

    /// Writes a file under the home directory, and gives its whole path.
    pub fn write(&self, path: &str, text: impl ToString) -> String {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text.to_string()).unwrap();
        path.display().to_string()
    }

    pub fn log_in(&self, properties: &str) -> Outcome {
        let mut child = self.command(env::current_exe().unwrap());
        child.args([&test_name(), "--exact", "--include-ignored", "--nocapture"]);
        let output = output_of(child.env(CHILD, properties));
        let outcome: Value = output.split_once(OUTCOME).unwrap().1.parse().unwrap();
        let text = |name| outcome[name].as_str().map(str::to_owned);
        let (error, log) = (text("error").unwrap_or_default(), text("log").unwrap());
        assert!(!error.contains(SECRET) && !log.contains(SECRET), "{error}\n{log}");
        Outcome {
            result: text("message").ok_or(error),
            is_retriable: outcome["retriable"] == true,
            log,
        }
    }

    /// Starts a class of `tests/java/clouds`. It can resolve no host name.
    pub fn judge(&self, class: &str) -> Judge {
        static CLASS_PATH: LazyLock<String> = LazyLock::new(|| {
            output_of(&mut Command::new(in_repository("tests/java/clouds/classpath")))
        });
        let mut java = self.command("java");
        java.arg(format!("-Djdk.net.hosts.file={}", self.write("hosts", "")))
            .arg(format!("-Duser.home={}", self.home.display()))
            .args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", &CLASS_PATH, class]);
        let mut process = java.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Judge { answers: BufReader::new(process.stdout.take().unwrap()), process }
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables);
        command
    }
}

pub struct Judge {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Judge {
    /// Sends one line of JSON, and gives the line that answers it.
    pub fn ask(&mut self, question: &Value) -> String {
        writeln!(self.process.stdin.as_mut().unwrap(), "{question}").unwrap();
        let mut answer = String::new();
        assert!(self.answers.read_line(&mut answer).unwrap() > 0, "the judge has failed");
        answer.trim_end().to_owned()
    }
}

impl Drop for Judge {
    fn drop(&mut self) {
        // This closes its input, at which it ends.
        drop(self.process.wait());
    }
}

fn test_name() -> String {
    thread::current().name().unwrap().to_owned()
}

fn log_in_here(properties: &str) -> Value {
    let trace = Trace::default();
    tracing::dispatcher::set_global_default(trace.dispatch()).unwrap();
    log::set_logger(&LogsOfDependencies).unwrap();
    log::set_max_level(log::LevelFilter::Trace);
    let mut builder = Settings::from_properties(properties).unwrap().client();
    if env::var(WAITS).is_ok() {
        builder = builder.wait_for_cluster(Duration::from_secs(20));
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    match runtime.block_on(Broker::default().admit(builder)) {
        Ok(message) => json!({"message": message, "log": trace.text()}),
        Err(error) => {
            let (text, is_retriable) = (error.to_string(), error.is_retriable());
            json!({"error": text, "retriable": is_retriable, "log": trace.text()})
        }
    }
}

struct LogsOfDependencies;

impl log::Log for LogsOfDependencies {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        tracing::trace!("{}", record.args());
    }

    fn flush(&self) {}
}
