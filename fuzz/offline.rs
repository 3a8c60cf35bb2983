//! Takes a client as far as its first connection, which never opens.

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
