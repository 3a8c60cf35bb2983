//! Ports at which nothing answers.

use tokio::net::TcpSocket;

/// An address that refuses connections. The socket keeps its port from other tests.
pub fn closed_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}
