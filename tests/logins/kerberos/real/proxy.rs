//! A KDC behind the proxy of `proxy.url`.

use std::sync::{Arc, Mutex};

use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::properties::from_file;
use super::*;

/// Passes a connection on to the proxy, and records what the client sends.
async fn tap(client: TcpStream, sent: Arc<Mutex<Vec<u8>>>) -> io::Result<()> {
    let proxy = TcpStream::connect(from_tests_run("GRACCHUS_SOCKS")).await?;
    let (mut from_client, mut to_client) = client.into_split();
    let (mut from_proxy, mut to_proxy) = proxy.into_split();
    tokio::spawn(async move { io::copy(&mut from_proxy, &mut to_client).await });
    let mut buffer = [0; 4096];
    while let length @ 1.. = from_client.read(&mut buffer).await? {
        sent.lock().unwrap().extend(&buffer[..length]);
        to_proxy.write_all(&buffer[..length]).await?;
    }
    Ok(())
}

#[tokio::test]
#[ignore = "needs a KDC and microsocks: run tests/run"]
async fn the_kdc_is_reached_through_the_proxy() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (proxy, sent) = (listener.local_addr().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let record = sent.clone();
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(tap(client, record.clone()));
        }
    });
    let Account { name, keytab, .. } = Account::new("-requires_preauth");
    assert_admitted(from_file(&format!(
        "sasl.kerberos.keytab={keytab}\nsasl.kerberos.principal={name}\nproxy.url=socks5://{proxy}"
    )))
    .await;
    // Each of the two requests to the KDC has this name in the clear, and none to the node has.
    assert_eq!(String::from_utf8_lossy(&sent.lock().unwrap()).matches("krbtgt").count(), 2);
}
