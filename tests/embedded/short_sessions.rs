//! SASL sessions of one second, and renewals that are refused.

use std::sync::{Arc, Mutex};

use bytes::BufMut;
use gracchus::{ClientBuilder, Sasl};
use kafka_protocol::messages::ApiVersionsResponse;
use kafka_protocol::messages::api_versions_response::ApiVersion;
use test_support::embedded::go_between::{GoBetween, edit, relayed};
use test_support::embedded::*;

const SASL_HANDSHAKE: i16 = 17;
const SASL_AUTHENTICATE: i16 = 36;
const SASL_AUTHENTICATION_FAILED: i16 = 58;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Login {
    First,
    Renewal,
}

/// Adds SASL to a broker, with sessions of one second.
#[derive(Clone, Default)]
struct ShortSessions {
    refused: Arc<Mutex<Vec<Login>>>,
    logins: Arc<Mutex<Vec<Login>>>,
    has_logged_in: bool,
}

impl ShortSessions {
    fn client(&self, world: &World) -> ClientBuilder {
        relayed(world, self.clone()).sasl(Sasl::plain("alice", "secret"))
    }

    fn refuse(&self, logins: &[Login]) {
        *self.refused.lock().unwrap() = logins.to_vec();
    }

    fn take_logins(&self) -> Vec<Login> {
        std::mem::take(&mut *self.logins.lock().unwrap())
    }
}

impl GoBetween for ShortSessions {
    fn answer(&mut self, api_key: i16) -> Option<Vec<u8>> {
        match api_key {
            SASL_HANDSHAKE => {
                let no_error_and_no_list = vec![0; 6];
                Some(no_error_and_no_list)
            }
            SASL_AUTHENTICATE => {
                let login = if self.has_logged_in { Login::Renewal } else { Login::First };
                self.has_logged_in = true;
                self.logins.lock().unwrap().push(login);
                let is_refused = self.refused.lock().unwrap().contains(&login);
                let (no_reason, no_bytes, lifetime_millis) = (-1, 0, 1000);
                let mut body: Vec<u8> = Vec::new();
                body.put_i16(if is_refused { SASL_AUTHENTICATION_FAILED } else { 0 });
                body.put_i16(no_reason);
                body.put_i32(no_bytes);
                body.put_i64(lifetime_millis);
                Some(body)
            }
            _ => None,
        }
    }

    fn alter(&self, api_key: i16, version: i16, answer: &mut Vec<u8>) {
        if api_key == wire::API_VERSIONS {
            let up_to_1 = |key: i16| ApiVersion::default().with_api_key(key).with_max_version(1);
            edit(answer, version, |versions: &mut ApiVersionsResponse| {
                versions.api_keys.extend([SASL_HANDSHAKE, SASL_AUTHENTICATE].map(up_to_1));
            });
        }
    }
}

/// Reads for half a minute with no error, and counts the new connections and the renewals.
async fn logins_while_refusing(refused: &[Login]) -> [usize; 2] {
    let (world, sessions) = (World::new(1, 1, BACKLOG), ShortSessions::default());
    let mut reader = world.reader_of(sessions.client(&world), |c| c).await;
    reader.catch_up(&world).await;
    sessions.take_logins();
    sessions.refuse(refused);
    for _ in 0..30 {
        world.fill(0, 100);
        reader.run_for(seconds(1)).await;
    }
    timeout(seconds(3), reader.catch_up(&world)).await.unwrap();
    let logins = sessions.take_logins();
    [Login::First, Login::Renewal].map(|kind| logins.iter().filter(|login| **login == kind).count())
}

#[test]
fn a_session_of_one_second_is_renewed_about_once_a_second_on_the_same_connection() {
    simulate(async || {
        let [connections, renewals] = logins_while_refusing(&[]).await;
        assert_eq!(connections, 0);
        assert!((15..=35).contains(&renewals), "{renewals} renewals");
    });
}

#[test]
fn a_refused_renewal_costs_one_new_connection_and_no_record() {
    simulate(async || {
        let [connections, renewals] = logins_while_refusing(&[Login::Renewal]).await;
        assert!((10..=80).contains(&renewals), "{renewals} renewals");
        assert!(connections.abs_diff(renewals) <= 2, "{connections} for {renewals} refusals");
    });
}

#[test]
fn a_refused_renewal_is_an_error_once_a_new_connection_is_refused_too() {
    simulate(async || {
        let (world, sessions) = (World::new(1, 1, 0), ShortSessions::default());
        let client = sessions.client(&world).connect().await.unwrap();
        client.list_topics().await.unwrap();
        sleep(seconds(2)).await;
        sessions.take_logins();
        sessions.refuse(&[Login::First, Login::Renewal]);

        assert_eq!(client.list_topics().await.unwrap_err().kind(), ErrorKind::Authentication);
        sleep(seconds(30)).await;
        assert_eq!(sessions.take_logins(), [Login::Renewal, Login::First]);
    });
}
