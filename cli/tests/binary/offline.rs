//! What needs no Kafka: usage errors, and ports that are no cluster.

use std::io::Write;
use std::net::TcpListener;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::process::{Ended, Running, gracchus};

/// A port that takes connections and says nothing.
fn listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

fn run(address: &str, args: &str) -> Ended {
    Running::start(gracchus(address, args)).wait()
}

#[test]
fn usage_errors_exit_2_without_connecting() {
    let (listener, address) = listener();
    for (args, phrase) in [
        ("", "Usage"),
        ("consume", "TOPIC"),
        ("consume t --from 1700000000", "epoch seconds"),
        ("consume t --from 1:5 --partition 0", "partition 1"),
        ("consume t --partition -1", "--partition"),
        ("consume t --group g --from earliest", "--assign"),
        ("consume t -X group.id=g --from 0:5", "auto.offset.reset"),
        ("consume t --group g --partition 0", "--assign"),
        ("consume t --group g -X group.remote.assignor=range", "group.protocol=consumer"),
        (
            "consume t --group g -X group.protocol=consumer -X session.timeout.ms=9",
            "session.timeout",
        ),
        ("consume t --group g -X heartbeat.interval.ms=9 -X session.timeout.ms=9", "less than"),
        ("consume t --group g --shard 0/2", "--assign"),
        ("consume t --group g --checkpoint file", "--assign"),
        ("consume t --group g --until end -X enable.auto.commit=false", "--assign"),
        ("consume t --merge-by-timestamp", "add --until end"),
        ("consume t --group g --until end --merge-by-timestamp", "--assign"),
        ("consume t --shard 2/2", "0/2 to 1/2"),
        ("consume t --shard 0/0", "I/N"),
        ("consume t --shard 0/2 --partition 1", "one of them"),
        ("consume t --until latest", "expected end"),
        ("consume t --until 1700000000", "epoch seconds"),
        ("consume t --until 1:5 --partition 0", "partition 1"),
        ("consume t --from 1h --until 2h", "before --from"),
        ("consume t --from 0:5 --until 0:4", "before --from"),
        ("consume t --tail 1 --from earliest", "--from"),
        ("consume t --tail 1 --group g", "--tail would rewind"),
        ("consume t --tail -1", "--tail"),
        ("consume t -f %s%z", "'%z' is not a token"),
        ("consume t -f 100%", "'%' is not a token"),
        (r"consume t -f \x09bad", "09bad is more than a byte"),
        ("consume t -f %s --json", "one of them"),
        ("produce t -K : --json", "--key-separator"),
        ("produce t --key-separator=", "empty"),
        (r"produce t -K \n", "newline"),
        (r"produce t -K \x", "hexadecimal"),
        ("produce t --header==hunter2", "needs a name"),
        ("consume t --assign", "--group"),
        ("consume t --timeout 5", "unit"),
        ("consume t -X fetch.min.bytes=many", "fetch.min.bytes"),
        ("consume t -X sasl.password:hunter2", "key=value"),
        ("consume t -X sasl.password=hunter2 -X security.protocol=SASL_SSL", "sasl.mechanism"),
        ("-X security.protocol=tls offsets t -X client.id=me", "security.protocol"),
        ("mock --port 65536", "--port"),
        ("offsets t --at committed", "earliest, latest"),
    ] {
        let ended = run(&address, args);
        ended.assert_says(2, &[phrase]);
        assert!(ended.stdout.is_empty() && !ended.stderr.contains("hunter2"), "{ended:?}");
    }
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn the_flag_beats_the_setting_which_beats_the_variable() {
    let [(_a, flag), (_b, setting), (_c, variable)] = [listener(), listener(), listener()];
    let args = format!("offsets t --timeout 100ms -X bootstrap.servers={setting}");
    run(&variable, &args).assert_says(1, &[&setting]);
    run(&variable, &format!("{args} -b {flag}")).assert_says(1, &[&flag]);
}

#[test]
fn a_silent_port_is_given_up_after_the_timeout() {
    let (_listener, address) = listener();
    let started = Instant::now();
    run(&address, "consume t --timeout 700ms").assert_says(1, &["error: ", &address]);
    let waited = started.elapsed();
    assert!(waited >= Duration::from_millis(700) && waited < Duration::from_secs(5), "{waited:?}");
}

#[test]
fn waiting_for_the_cluster_is_announced_and_ends_on_a_signal() {
    let (_silent_listener, silent) = listener();
    let (_, refusing) = listener();
    for (address, command, signal) in
        [(refusing, "consume", Signal::INT), (silent, "offsets", Signal::TERM)]
    {
        let started = Instant::now();
        let mut running = Running::start(gracchus(&address, &format!("{command} t --timeout 1h")));
        let notice = running.stderr.next().unwrap();
        assert!(notice.contains(&address) && notice.contains("waiting"), "{notice}");
        running.signal(signal);
        assert_eq!(running.wait().code, Some(0));
        assert!(started.elapsed() < Duration::from_secs(5), "{command}: {:?}", started.elapsed());
    }
}

#[test]
fn a_port_that_is_not_kafka_fails_at_once() {
    let (listener, address) = listener();
    let running = Running::start(gracchus(&address, "consume t --timeout 1h"));
    let (mut connection, _) = listener.accept().unwrap();
    connection.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").unwrap();
    running.wait().assert_says(1, &[&address, "Kafka"]);
}
