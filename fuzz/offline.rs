//! Takes a client as far as its first connection, which leads to no network.

use std::io;

use gracchus::ClientBuilder;
use tokio::io::DuplexStream;
use tokio::runtime::{Builder, Runtime};

thread_local! {
    static RUNTIME: Runtime = Builder::new_current_thread().enable_all().build().unwrap();
}

pub fn connect(builder: ClientBuilder) {
    let refuse = |_, _| async { Err::<DuplexStream, _>(io::ErrorKind::ConnectionRefused.into()) };
    let error =
        RUNTIME.with(|runtime| runtime.block_on(builder.connector(refuse).connect())).unwrap_err();
    assert!(!error.is_fatal(), "{error}");
}

/// Each connection opens, takes whatever is written, and gives `answer`.
pub fn connect_and_hear(builder: ClientBuilder, answer: &[u8]) {
    let answer = answer.to_vec();
    let open = move |_, _| {
        std::future::ready(Ok(tokio::io::join(io::Cursor::new(answer.clone()), tokio::io::sink())))
    };
    RUNTIME.with(|runtime| drop(runtime.block_on(builder.connector(open).connect())));
}
