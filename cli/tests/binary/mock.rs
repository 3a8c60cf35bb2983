//! `gracchus mock`

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};

use rustix::process::Signal;
use serde_json::Value;

use crate::process::{Running, gracchus};

fn start(flags: &str) -> Running {
    Running::start(gracchus("", &format!("mock {flags}")))
}

/// A Metadata v4 request that allows the creation of its topic, as producers send.
fn ask_as_a_producer(address: &str, topic: &str) {
    let header = [0, 3, 0, 4, 0, 0, 0, 1, 0, 0];
    let topics = [0, 0, 0, 1, 0, topic.len() as u8];
    let request = [&header[..], &topics, topic.as_bytes(), &[1]].concat();
    let mut connection = TcpStream::connect(address).unwrap();
    connection.write_all(&(request.len() as u32).to_be_bytes()).unwrap();
    connection.write_all(&request).unwrap();
    connection.read_exact(&mut [0; 4]).unwrap();
}

#[test]
fn serves_on_loopback_until_a_signal() {
    for signal in [Signal::INT, Signal::TERM] {
        let mut mock = start("");
        let address = mock.stdout.next().unwrap();
        assert!(address.parse::<SocketAddr>().unwrap().ip().is_loopback(), "{address}");

        ask_as_a_producer(&address, "orders");
        let offsets = Running::start(gracchus(&address, "offsets orders")).wait();
        assert_eq!(offsets.quietly(), ["orders\t0\t0"]);

        mock.signal(signal);
        assert!(mock.wait().quietly().is_empty());
    }
}

#[test]
fn takes_the_port_that_it_is_given_unless_it_is_in_use() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let flags = format!("--json --port {}", address.port());

    let refused = start(&flags).wait();
    refused.assert_says(1, &[&address.to_string(), "in use", "--port"]);
    assert!(refused.stdout.is_empty());

    drop(listener);
    let line: Value = serde_json::from_str(&start(&flags).stdout.next().unwrap()).unwrap();
    assert_eq!(line["address"], address.to_string());
}
