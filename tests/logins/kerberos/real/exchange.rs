//! The three exchanges with the broker, and what happens when their messages are changed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::*;

/// How each token starts. The first two follow the end of Kerberos's object identifier.
const TICKET: &[u8] = &[0x12, 1, 2, 2, 1, 0];
const PROOF: &[u8] = &[0x12, 1, 2, 2, 2, 0];
const OFFER: &[u8] = &[5, 4, 1, 0xff];

/// Flips a bit near the end of the first token that starts so, in whichever direction it goes.
fn damaging(token: &'static [u8], builder: ClientBuilder) -> ClientBuilder {
    let is_done = Arc::new(AtomicBool::new(false));
    builder.connector(move |host, port| {
        let is_done = is_done.clone();
        async move {
            let (from_broker, to_broker) = TcpStream::connect((host, port)).await?.into_split();
            let (client, relay) = io::duplex(1 << 16);
            let (from_client, to_client) = io::split(relay);
            tokio::spawn(pass_on(from_client, to_broker, token, is_done.clone()));
            tokio::spawn(pass_on(from_broker, to_client, token, is_done));
            io::Result::Ok(client)
        }
    })
}

async fn pass_on(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    token: &[u8],
    is_done: Arc<AtomicBool>,
) -> io::Result<()> {
    while let Ok(length) = from.read_u32().await {
        let mut frame = vec![0; length as usize];
        from.read_exact(&mut frame).await?;
        let has_token = frame.windows(token.len()).any(|window| window == token);
        if has_token && !is_done.swap(true, Ordering::Relaxed) {
            // At most nine bytes follow a token, whose last twelve are a checksum.
            frame[length as usize - 11] ^= 1;
        }
        to.write_all(&[&length.to_be_bytes()[..], &frame].concat()).await?;
    }
    to.shutdown().await
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_broker_whose_answers_are_not_authentic_is_refused() {
    let login = Account::new("").by_keytab();
    let phrases = ["did not prove to be", SERVICE, "not authentic"];
    assert_refused(damaging(PROOF, builder(login.clone())), &phrases).await;
    assert_refused(damaging(OFFER, builder(login)), &["offer is not authentic"]).await;
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn a_ticket_for_another_service_is_refused_with_advice() {
    let login = Account::new("").by_keytab().service_host(NAMED_HOST);
    let phrases = ["the broker refused", "runs as kafka/broker.kafka.test@KAFKA.TEST"];
    assert_refused(builder(login), &phrases).await;
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn an_older_ticket_that_is_refused_is_replaced() {
    let account = Account::new("");
    let shared = builder(account.by_keytab());
    assert_admitted(shared.clone()).await;
    assert_admitted(damaging(TICKET, shared).wait_for_cluster(Duration::from_secs(20))).await;
    assert_eq!(account.tickets("TGS_REQ", SERVICE).len(), 2);
}

#[tokio::test]
#[ignore = "needs a KDC: run tests/run"]
async fn many_logins_at_once_share_one_ticket_and_none_is_taken_for_a_replay() {
    let account = Account::new("+requires_preauth");
    let shared = builder(account.by_keytab());
    for outcome in join_all((0..40).map(|_| shared.clone().connect())).await {
        outcome.unwrap();
    }
    assert_eq!(account.tickets("AS_REQ", "krbtgt").len(), 1);
    assert_eq!(account.tickets("TGS_REQ", SERVICE).len(), 1);
}
