//! Listeners, and the tasks that serve connections.

mod connection;
mod newer_fields;
mod rewriter;
mod stream;
pub(crate) mod topic_ids;
pub(crate) mod wire;

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::io;
use std::net::{Ipv4Addr, Shutdown};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use socket2::SockRef;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::Handle;
use tokio::task::{self, AbortHandle};

pub(crate) use connection::Closed;
use connection::Connection;
pub(crate) use newer_fields::NewerFields;
pub use stream::{Connecting, Stream};

use crate::shared::{Shared, lock};
use crate::state::brokers::Address;

const PIPE_CAPACITY: usize = 256 << 10;
const FIRST_MEMORY_PORT: u16 = 9092;
const BACKLOG: u32 = 1024;
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Transport {
    Tcp,
    Memory,
}

pub(crate) struct Network {
    shared: Arc<Shared>,
    transport: Transport,
    /// Tests may control the cluster from threads outside its runtime.
    runtime: Handle,
    sockets: Mutex<Sockets>,
}

#[derive(Default)]
struct Sockets {
    /// By broker id.
    endpoints: BTreeMap<i32, Endpoint>,
    /// Bound but not listening, so that no other test can take the port of a broker that is away.
    reserved: BTreeMap<u16, TcpSocket>,
    connections_made: u64,
}

struct Endpoint {
    address: Address,
    /// Kept here rather than in its task, so that closing it takes effect at once.
    listener: Option<(TcpListener, AbortHandle)>,
    connections: Vec<AbortHandle>,
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        if let Some((listener, acceptor)) = &self.listener {
            acceptor.abort();
            // A process that is just being started has a copy, which would go on listening.
            let _ = SockRef::from(listener).shutdown(Shutdown::Both);
        }
        self.connections.iter().for_each(AbortHandle::abort);
    }
}

impl Sockets {
    /// Does nothing where the system refuses a second socket on the port.
    fn reserve(&mut self, port: u16) {
        if let Ok(socket) = bind(port) {
            self.reserved.insert(port, socket);
        }
    }

    /// A task that has been aborted may still be running. It must not poll its successor's
    /// listener, which wakes only the task that polled it last.
    fn listener_of_this_task(&self, broker: i32) -> Option<&TcpListener> {
        let (listener, acceptor) = self.endpoints.get(&broker)?.listener.as_ref()?;
        (acceptor.id() == task::id()).then_some(listener)
    }
}

impl Network {
    pub fn new(shared: Arc<Shared>, transport: Transport) -> Arc<Self> {
        Arc::new(Self { shared, transport, runtime: Handle::current(), sockets: Mutex::default() })
    }

    /// Opens a broker's endpoint and advertises it. Port 0 takes one that it has not had.
    pub fn listen(self: &Arc<Self>, broker: i32, port: u16) -> io::Result<()> {
        let previous_port = self.shared.state().brokers.get(broker).address.port;
        let mut sockets = lock(&self.sockets);
        let (address, listener) = match self.transport {
            Transport::Memory => {
                let port = if port == 0 { FIRST_MEMORY_PORT.max(previous_port + 1) } else { port };
                // The name cannot resolve, so a client without the connector reaches nobody else.
                (Address { host: format!("broker-{broker}.invalid"), port }, None)
            }
            Transport::Tcp => {
                let _runtime = self.runtime.enter();
                let socket = sockets.reserved.remove(&port).map_or_else(|| bind(port), Ok)?;
                let port = socket.local_addr()?.port();
                // Linux allows this until the first socket listens. The port is then never free.
                sockets.reserve(port);
                let listener = socket.listen(BACKLOG)?;
                let acceptor = self.runtime.spawn(self.clone().accept(broker)).abort_handle();
                (
                    Address { host: Ipv4Addr::LOCALHOST.to_string(), port },
                    Some((listener, acceptor)),
                )
            }
        };
        self.shared.state().brokers.get_mut(broker).address = address.clone();
        sockets.endpoints.insert(broker, Endpoint { address, listener, connections: Vec::new() });
        Ok(())
    }

    /// Closes a broker's endpoint and its connections.
    pub fn close(&self, broker: i32) {
        let mut sockets = lock(&self.sockets);
        let port = sockets.endpoints.remove(&broker).map(|endpoint| endpoint.address.port);
        if self.transport == Transport::Tcp
            && let Some(port) = port
        {
            sockets.reserve(port);
        }
    }

    pub fn cut_connections(&self, broker: i32) {
        if let Some(endpoint) = lock(&self.sockets).endpoints.get_mut(&broker) {
            endpoint.connections.drain(..).for_each(|connection| connection.abort());
        }
    }

    pub fn shut_down(&self) {
        *lock(&self.sockets) = Sockets::default();
    }

    pub fn open_connections(&self) -> usize {
        let sockets = lock(&self.sockets);
        let tasks = sockets.endpoints.values().flat_map(|endpoint| &endpoint.connections);
        tasks.filter(|task| !task.is_finished()).count()
    }

    pub async fn connect(self: Arc<Self>, host: String, port: u16) -> io::Result<Stream> {
        let address = Address { host, port };
        let broker = lock(&self.sockets)
            .endpoints
            .iter()
            .find_map(|(&broker, endpoint)| (endpoint.address == address).then_some(broker))
            .ok_or(io::ErrorKind::ConnectionRefused)?;
        match self.transport {
            Transport::Tcp => Stream::tcp(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?),
            Transport::Memory => {
                let (client, server) = tokio::io::duplex(PIPE_CAPACITY);
                self.serve(broker, Stream::pipe(server));
                Ok(Stream::pipe(client))
            }
        }
    }

    async fn accept(self: Arc<Self>, broker: i32) {
        loop {
            let accepted = poll_fn(|context| {
                let sockets = lock(&self.sockets);
                let listener = sockets.listener_of_this_task(broker);
                listener.map_or(Poll::Pending, |listener| listener.poll_accept(context))
            });
            match accepted.await.and_then(|(socket, _)| Stream::tcp(socket)) {
                Ok(stream) => self.serve(broker, stream),
                Err(error) => {
                    tracing::warn!(broker, %error, "cannot accept a connection");
                    tokio::time::sleep(ACCEPT_BACKOFF).await;
                }
            }
        }
    }

    fn serve(&self, broker: i32, stream: Stream) {
        let Sockets { endpoints, connections_made, .. } = &mut *lock(&self.sockets);
        let Some(endpoint) = endpoints.get_mut(&broker) else { return };
        *connections_made += 1;
        let connection = Connection::new(self.shared.clone(), broker, *connections_made, stream);
        endpoint.connections.retain(|task| !task.is_finished());
        endpoint.connections.push(self.runtime.spawn(connection.run()).abort_handle());
    }
}

fn bind(port: u16) -> io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    // Lets a broker return while its old connections linger. On Windows it would steal ports.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind((Ipv4Addr::LOCALHOST, port).into())?;
    Ok(socket)
}
