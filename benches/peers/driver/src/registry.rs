//! A schema registry with one schema. A run asks it once, so its speed does not count.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use anyhow::Result;

const SCHEMA: &str = include_str!("../../order/order.avsc");

/// Gives its URL. It serves until the driver ends.
pub fn start() -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    // The schema is ASCII, in which Rust and JSON escape the same.
    let body = format!(r#"{{"schema": {SCHEMA:?}}}"#);
    let answer = format!(
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            // A peer that got no answer fails by itself.
            let _ = stream.write_all(answer.as_bytes());
        }
    });
    Ok(url)
}
