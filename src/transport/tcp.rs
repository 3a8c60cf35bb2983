//! TCP streams.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpSocket, TcpStream, lookup_host};

use crate::runtime::first_success;

/// How long one address of a name has before the next is tried too (RFC 8305).
const ADDRESS_HEAD_START: Duration = Duration::from_millis(250);
/// The idle times that Linux takes.
const SHORTEST_KEEPALIVE: Duration = Duration::from_secs(1);
const LONGEST_KEEPALIVE: Duration = Duration::from_secs(32767);

/// The sizes of a socket's buffers, in bytes. The system tunes one that has none.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Buffers {
    pub send: Option<usize>,
    pub receive: Option<usize>,
}

pub(super) async fn connect(
    host: &str,
    port: u16,
    keepalive: Option<Duration>,
    buffers: Buffers,
) -> io::Result<TcpStream> {
    // The resolver's errors have no kind by which a hook could tell them from a refusal.
    let unresolved = |cause| io::Error::new(io::ErrorKind::NotFound, cause);
    let addresses = lookup_host((host, port)).await.map_err(unresolved)?;
    let stream = connect_to_any(addresses.collect(), buffers).await?;
    stream.set_nodelay(true)?;
    if let Some(idle) = keepalive.map(|idle| idle.clamp(SHORTEST_KEEPALIVE, LONGEST_KEEPALIVE)) {
        // Some sandboxes lack the option, and the connection serves without it.
        let outcome =
            SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(idle));
        outcome.unwrap_or_else(|cause| tracing::debug!(%cause, "no TCP keepalive"));
    }
    Ok(stream)
}

async fn connect_to_any(addresses: Vec<SocketAddr>, buffers: Buffers) -> io::Result<TcpStream> {
    let attempts = addresses.into_iter().map(|address| connect_to(address, buffers)).collect();
    first_success(attempts, ADDRESS_HEAD_START).await.map_err(|failures| {
        // A family that this machine lacks says less about the broker than a refusal.
        let telling = failures
            .into_iter()
            .max_by_key(|error| error.kind() == io::ErrorKind::ConnectionRefused);
        telling.unwrap_or_else(|| io::Error::other("the name has no address"))
    })
}

/// The buffers are sized first, since TCP's handshake settles how large a window can become.
async fn connect_to(address: SocketAddr, buffers: Buffers) -> io::Result<TcpStream> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // The system takes a signed number of 32 bits.
    let size = |bytes: usize| bytes.min(i32::MAX as usize) as u32;
    // Linux lowers a size to its limit. Other systems refuse it, and keep the size that they had.
    let refused = |cause| tracing::warn!(%cause, "the system refused a socket buffer's size");
    if let Some(bytes) = buffers.send {
        socket.set_send_buffer_size(size(bytes)).unwrap_or_else(refused);
    }
    if let Some(bytes) = buffers.receive {
        socket.set_recv_buffer_size(size(bytes)).unwrap_or_else(refused);
    }
    socket.connect(address).await
}

#[cfg(test)]
mod tests {
    use std::net::{Ipv6Addr, TcpListener};

    use super::*;

    #[tokio::test]
    async fn a_name_with_both_families_connects_to_the_one_that_listens() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let listening = listener.local_addr().unwrap();
        let silent = (Ipv6Addr::LOCALHOST, listening.port()).into();
        for addresses in [[silent, listening], [listening, silent]] {
            let stream = connect_to_any(addresses.into(), Buffers::default()).await.unwrap();
            assert_eq!(stream.peer_addr().unwrap(), listening);
        }
    }

    #[tokio::test]
    async fn a_name_that_cannot_be_looked_up_is_not_found() {
        let error = connect("localhost\0", 1, None, Buffers::default()).await.unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::NotFound);
    }

    #[tokio::test]
    async fn keepalive_starts_after_the_time_asked_for_or_the_nearest_that_the_system_takes() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let minute = Duration::from_secs(60);
        for (asked, got) in [
            (None, None),
            (Some(minute), Some(minute)),
            (Some(Duration::ZERO), Some(SHORTEST_KEEPALIVE)),
            (Some(Duration::MAX), Some(LONGEST_KEEPALIVE)),
        ] {
            let stream = connect("127.0.0.1", port, asked, Buffers::default()).await.unwrap();
            let socket = SockRef::from(&stream);
            let is_on = socket.keepalive().unwrap();
            assert_eq!(is_on.then(|| socket.tcp_keepalive_time().unwrap()), got);
        }
    }
}
