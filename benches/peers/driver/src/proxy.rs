//! Makes brokers on loopback distant. It delays bytes, and limits neither bandwidth nor window.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::machine::pin_this_thread;

const ONE_WAY: Duration = Duration::from_millis(10);
const HOST: &str = "127.0.0.1";
const CHUNK_BYTES: usize = 256 * 1024;
/// Metadata and FindCoordinator responses name the brokers near their start.
const ADDRESSES_WITHIN_BYTES: usize = 512;

/// A broker's port, and that of the proxy before it.
type Detour = (u16, u16);

/// Serves until the process ends. Returns the bootstrap list to use instead.
pub fn start(bootstrap: &str, core: usize) -> Result<String> {
    let (mut listeners, mut detours) = (Vec::new(), Vec::new());
    for broker in bootstrap.split(',') {
        let (_, port) = broker.rsplit_once(':').context("a broker without a port")?;
        let listener = TcpListener::bind((HOST, 0))?;
        detours.push((port.parse()?, listener.local_addr()?.port()));
        listeners.push(listener);
    }
    let detours: &[Detour] = detours.leak();
    for (listener, &(port, _)) in listeners.into_iter().zip(detours) {
        thread::spawn(move || {
            if let Err(error) = serve(&listener, port, detours, core) {
                eprintln!("The proxy has stopped: {error:#}");
            }
        });
    }
    Ok(detours.iter().map(|(_, port)| format!("{HOST}:{port}")).collect::<Vec<_>>().join(","))
}

fn serve(listener: &TcpListener, port: u16, detours: &'static [Detour], core: usize) -> Result<()> {
    pin_this_thread(core)?;
    for client in listener.incoming() {
        let (client, broker) = (client?, TcpStream::connect((HOST, port))?);
        for (from, to, detours) in [(&client, &broker, &[][..]), (&broker, &client, detours)] {
            to.set_nodelay(true)?;
            let (from, to) = (from.try_clone()?, to.try_clone()?);
            thread::spawn(move || relay(from, to, detours));
        }
    }
    Ok(())
}

/// Ends with an error when either side closes.
fn relay(mut from: TcpStream, mut to: TcpStream, detours: &[Detour]) -> io::Result<()> {
    let (delay, delayed) = mpsc::channel::<(Instant, Vec<u8>, usize)>();
    let (recycle, recycled) = mpsc::channel();
    thread::spawn(move || {
        for (due, chunk, length) in delayed {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            if to.write_all(&chunk[..length]).is_err() {
                break;
            }
            let _ = recycle.send(chunk);
        }
        to.shutdown(Shutdown::Both)
    });
    let mut frame_left = 0;
    loop {
        let mut chunk = recycled.try_recv().unwrap_or_else(|_| vec![0; CHUNK_BYTES]);
        let mut start = 0;
        if frame_left == 0 {
            let mut prefix = [0; 4];
            from.read_exact(&mut prefix)?;
            frame_left = u32::from_be_bytes(prefix) as usize;
            start = prefix.len();
            chunk[..start].copy_from_slice(&prefix);
        }
        let end = CHUNK_BYTES.min(start + frame_left);
        from.read_exact(&mut chunk[start..end])?;
        frame_left -= end - start;
        if start > 0 {
            redirect(&mut chunk[..end.min(ADDRESSES_WITHIN_BYTES)], detours);
        }
        delay.send((Instant::now() + ONE_WAY, chunk, end)).map_err(io::Error::other)?;
    }
}

/// In every version of the protocol, a port of four bytes follows its host.
fn redirect(bytes: &mut [u8], detours: &[Detour]) {
    let address = |port: u16| [HOST.as_bytes(), &u32::from(port).to_be_bytes()].concat();
    for &(broker, proxy) in detours {
        let old = address(broker);
        if let Some(at) = bytes.windows(old.len()).position(|window| window == old) {
            bytes[at..at + old.len()].copy_from_slice(&address(proxy));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_response_comes_late_and_whole_and_names_the_proxy() -> Result<()> {
        let frame = |port: u16| {
            let body =
                [HOST.as_bytes(), &u32::from(port).to_be_bytes(), &[7; CHUNK_BYTES]].concat();
            [&(body.len() as u32).to_be_bytes(), &body[..]].concat()
        };
        let broker = TcpListener::bind((HOST, 0))?;
        let address = broker.local_addr()?;
        let core = crate::machine::Cores::choose()?.broker;
        let mut client = TcpStream::connect(start(&address.to_string(), core)?)?;
        let (mut served, _) = broker.accept()?;
        let sent = Instant::now();
        served.write_all(&frame(address.port()).repeat(2))?;
        drop(served);
        let mut received = Vec::new();
        client.read_to_end(&mut received)?;
        assert!(sent.elapsed() >= ONE_WAY);
        assert!(received == frame(client.peer_addr()?.port()).repeat(2));
        Ok(())
    }
}
