//! A relay that answers in a broker's stead, or rewrites its answers.

use std::io;

use bytes::Bytes;
use gracchus::ClientBuilder;
use kafka_protocol::messages::{RequestHeader, ResponseHeader};
use kafka_protocol::protocol::{Decodable, Encodable, HeaderVersion};
use tokio::io::{AsyncRead, AsyncWrite, DuplexStream, duplex};

use super::World;
use crate::wire::{api_key_and_version, read_frame, write_frame};

/// Stands between the client and a broker. Each connection has a clone of its own.
pub trait GoBetween: Clone + Send + Sync + 'static {
    /// The body of an answer, to be given in the broker's stead.
    fn answer(&mut self, _api_key: i16) -> Option<Vec<u8>> {
        None
    }

    /// Sees a request, which is a frame without its size.
    fn watch(&self, _api_key: i16, _version: i16, _request: &[u8]) {}

    /// May change a broker's answer, which is a frame without its size.
    fn alter(&self, api_key: i16, version: i16, answer: &mut Vec<u8>);
}

pub fn relayed(world: &World, go_between: impl GoBetween) -> ClientBuilder {
    let connect = world.connector();
    world.client().connector(move |host, port| {
        let (connecting, go_between) = (connect(host, port), go_between.clone());
        async move {
            let (near, far) = duplex(64 * 1024);
            tokio::spawn(relay(far, connecting.await?, go_between));
            Ok(near)
        }
    })
}

async fn relay(
    mut client: DuplexStream,
    mut broker: impl AsyncRead + AsyncWrite + Unpin,
    mut go_between: impl GoBetween,
) -> io::Result<()> {
    loop {
        let request = read_frame(&mut client).await?;
        let [api_key, version] = api_key_and_version(&request);
        go_between.watch(api_key, version, &request);
        let answer = match go_between.answer(api_key) {
            Some(body) => [&request[4..8], &body[..]].concat(),
            None => {
                write_frame(&mut broker, &request).await?;
                let mut answer = read_frame(&mut broker).await?;
                go_between.alter(api_key, version, &mut answer);
                answer
            }
        };
        write_frame(&mut client, &answer).await?;
    }
}

pub fn decode_request<M: Decodable + HeaderVersion>(request: &[u8], version: i16) -> M {
    let mut rest = Bytes::copy_from_slice(request);
    RequestHeader::decode(&mut rest, M::header_version(version)).unwrap();
    M::decode(&mut rest, version).unwrap()
}

pub fn edit<M>(answer: &mut Vec<u8>, version: i16, change: impl FnOnce(&mut M))
where
    M: Decodable + Encodable + HeaderVersion,
{
    let mut rest = Bytes::from(std::mem::take(answer));
    let header = ResponseHeader::decode(&mut rest, M::header_version(version)).unwrap();
    let mut body = M::decode(&mut rest, version).unwrap();
    change(&mut body);
    header.encode(&mut *answer, M::header_version(version)).unwrap();
    body.encode(&mut *answer, version).unwrap();
}
