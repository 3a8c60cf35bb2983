//! Carries requests to a realm's KDCs, over TCP (RFC 4120, section 7.2.2).

use std::io;
use std::sync::Mutex;
use std::time::Duration;

use gracchus_kerberos::{Address, Cause, Error as Failure, Network, check_answer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::runtime::{first_success, lock};
use crate::transport::Route;

/// How long one KDC has before the next is asked too.
const HEAD_START: Duration = Duration::from_secs(1);
/// Short enough that a silent KDC is named before the default connect timeout has passed.
const TIME_LIMIT: Duration = Duration::from_secs(5);
/// Active Directory's tickets, which list a user's groups, stay under 64 KiB.
const LARGEST_ANSWER: u32 = 1 << 20;

/// The KDCs that were passed over, which are asked last until they answer again.
pub(super) type Laggards = Mutex<Vec<Address>>;

pub(super) struct Kdcs<'a> {
    pub route: &'a Route,
    pub laggards: &'a Laggards,
}

impl Network for Kdcs<'_> {
    async fn ask(&self, kdcs: &[Address], request: &[u8]) -> Result<Vec<u8>, Failure> {
        let mut kdcs = kdcs.to_vec();
        kdcs.sort_by_cached_key(|kdc| lock(self.laggards).contains(kdc));
        let mut attempts = Vec::new();
        for (place, kdc) in kdcs.iter().enumerate() {
            attempts.push(async move { Ok((place, self.ask_one(kdc, request).await?)) });
        }
        let (place, answer) =
            first_success(attempts, HEAD_START).await.map_err(|failures: Vec<String>| {
                Failure::new(Cause::Outage, format!("no KDC serves: {}", failures.join("; ")))
            })?;
        let mut laggards = lock(self.laggards);
        laggards.retain(|kdc| !kdcs[..=place].contains(kdc));
        laggards.extend_from_slice(&kdcs[..place]);
        Ok(answer)
    }
}

impl Kdcs<'_> {
    async fn ask_one(&self, kdc: &Address, request: &[u8]) -> Result<Vec<u8>, String> {
        let asking = async {
            let stream = self.route.connect(&kdc.host, kdc.port).await;
            let answer = round_trip(stream.map_err(|error| error.to_string())?, request).await;
            let answer = answer.map_err(|cause| format!("{kdc} gave no KDC's answer: {cause}"))?;
            check_answer(&answer).map_err(|fault| format!("{kdc} {fault}"))?;
            Ok(answer)
        };
        timeout(TIME_LIMIT, asking).await.unwrap_or_else(|_| {
            Err(format!("{kdc} did not answer in {TIME_LIMIT:?}{}", self.route.through()))
        })
    }
}

async fn round_trip(mut stream: TcpStream, request: &[u8]) -> io::Result<Vec<u8>> {
    stream.write_all(&[&(request.len() as u32).to_be_bytes(), request].concat()).await?;
    let length = stream.read_u32().await?;
    if length > LARGEST_ANSWER {
        return Err(io::Error::other("it announced more than 1 MiB"));
    }
    let mut answer = vec![0; length as usize];
    stream.read_exact(&mut answer).await?;
    Ok(answer)
}
