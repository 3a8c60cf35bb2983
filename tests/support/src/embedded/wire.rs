//! Clients whose connections pass through a relay, for what fault rules cannot express.

use std::io;
use std::time::Duration;

use gracchus::ClientBuilder;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, DuplexStream, duplex};
use tokio::time::sleep;

use super::World;
use crate::wire::{read_frame, write_frame};

const PIPE_BYTES: usize = 64 * 1024;
const TRICKLE_BYTES: usize = 8;

pub const FETCH: i16 = 1;
pub const API_VERSIONS: i16 = 18;

/// A request without its size.
pub struct Frame(Vec<u8>);

impl Frame {
    pub fn api_key(&self) -> i16 {
        self.i16_at(0)
    }

    pub fn version(&self) -> i16 {
        self.i16_at(2)
    }

    /// Only for versions whose header has no tagged fields.
    pub fn body(&mut self) -> &mut [u8] {
        let client_id_len = self.i16_at(8) as usize;
        &mut self.0[10 + client_id_len..]
    }

    fn i16_at(&self, index: usize) -> i16 {
        i16::from_be_bytes([self.0[index], self.0[index + 1]])
    }
}

/// `intercept` may change each request, or give the body of an answer in the broker's stead.
pub fn intercepted(world: &World, intercept: fn(&mut Frame) -> Option<Vec<u8>>) -> ClientBuilder {
    let connect = world.connector();
    world.client().connector(move |host, port| {
        let connecting = connect(host, port);
        async move {
            let (near, far) = duplex(PIPE_BYTES);
            tokio::spawn(relay_frames(far, connecting.await?, intercept));
            Ok(near)
        }
    })
}

/// Requests leave a few bytes at a time, with `pause` in between.
pub fn trickling(world: &World, pause: Duration) -> ClientBuilder {
    let connect = world.connector();
    world.client().connector(move |host, port| {
        let connecting = connect(host, port);
        async move {
            let (near, far) = duplex(TRICKLE_BYTES);
            tokio::spawn(trickle(far, connecting.await?, pause));
            Ok(near)
        }
    })
}

async fn relay_frames(
    mut client: DuplexStream,
    mut broker: impl AsyncRead + AsyncWrite + Unpin,
    intercept: fn(&mut Frame) -> Option<Vec<u8>>,
) -> io::Result<()> {
    loop {
        let mut request = Frame(read_frame(&mut client).await?);
        let answer = match intercept(&mut request) {
            Some(body) => [&request.0[4..8], &body].concat(),
            None => {
                write_frame(&mut broker, &request.0).await?;
                read_frame(&mut broker).await?
            }
        };
        write_frame(&mut client, &answer).await?;
    }
}

async fn trickle(
    client: DuplexStream,
    broker: impl AsyncRead + AsyncWrite,
    pause: Duration,
) -> io::Result<()> {
    let (mut from_client, mut to_client) = tokio::io::split(client);
    let (mut from_broker, mut to_broker) = tokio::io::split(broker);
    let requests = async {
        let mut bytes = [0; TRICKLE_BYTES];
        while let len @ 1.. = from_client.read(&mut bytes).await? {
            to_broker.write_all(&bytes[..len]).await?;
            sleep(pause).await;
        }
        Ok(())
    };
    tokio::select! {
        biased;
        ended = requests => ended,
        ended = tokio::io::copy(&mut from_broker, &mut to_client) => ended.map(drop),
    }
}
