//! TLS, passwords and tokens.

use std::error::Error;
use std::sync::Mutex;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant, SystemTime};

use rdkafka::client::OAuthToken;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::KafkaError;
use rdkafka::error::RDKafkaErrorCode::Authentication;
use rdkafka::{ClientConfig, ClientContext};

use super::listener::config;
use crate::support::{Embedded, wait_until};

/// Makes tokens that last this many milliseconds, or fails if that is zero. A broker refuses the
/// first, which is for nobody.
struct Issuer {
    life: i64,
    calls: Mutex<Vec<(Instant, ThreadId, Option<String>)>>,
}

impl ClientContext for Issuer {
    const ENABLE_REFRESH_OAUTH_TOKEN: bool = true;

    fn generate_oauth_token(&self, options: Option<&str>) -> Result<OAuthToken, Box<dyn Error>> {
        let call = (Instant::now(), thread::current().id(), options.map(str::to_owned));
        self.calls.lock().unwrap().push(call);
        if self.life == 0 {
            return Err("the issuer is down".into());
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
        let is_first = self.calls.lock().unwrap().len() == 1;
        let token = unsigned_token(if is_first { "" } else { "alice" });
        Ok(OAuthToken { token, principal_name: "alice".into(), lifetime_ms: now + self.life })
    }
}

impl ConsumerContext for Issuer {}

pub fn unsigned_token(subject: &str) -> String {
    let expiry = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600;
    let claims = format!(r#"{{"sub":"{subject}","exp":{expiry}}}"#);
    format!("{}.{}.", base64(r#"{"alg":"none"}"#), base64(&claims))
}

fn base64(text: &str) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    let bits =
        Vec::from_iter(text.bytes().flat_map(|byte| (0..8).rev().map(move |at| byte >> at & 1)));
    let digit = |six: &[u8]| six.iter().fold(0, |sum, bit| sum << 1 | bit) << (6 - six.len());
    bits.chunks(6).map(|six| char::from(DIGITS[usize::from(digit(six))])).collect()
}

fn with_issuer(config: &mut ClientConfig, life: i64) -> BaseConsumer<Issuer> {
    config.set("security.protocol", "sasl_plaintext").set("sasl.mechanism", "OAUTHBEARER");
    config.create_with_context(Issuer { life, calls: Mutex::default() }).unwrap()
}

fn calls(consumer: &BaseConsumer<Issuer>) -> Vec<(Instant, ThreadId, Option<String>)> {
    consumer.context().calls.lock().unwrap().clone()
}

#[test]
fn tokens_are_made_by_the_poll_and_again_before_they_expire() {
    let consumer = with_issuer(&mut config("sasl.oauthbearer.config=a=b"), 1500);
    thread::sleep(Duration::from_millis(50));
    assert_eq!(calls(&consumer), []);
    wait_until(|| {
        consumer.poll(Duration::from_millis(10)).is_none() && calls(&consumer).len() >= 2
    });
    let calls = calls(&consumer);
    assert!(calls[1].0 - calls[0].0 >= Duration::from_millis(1100));
    for (_, thread, options) in calls {
        assert_eq!((thread, options.as_deref()), (thread::current().id(), Some("a=b")));
    }
}

#[test]
fn a_failed_or_expired_token_is_an_error_and_no_connection_is_tried() {
    for life in [0, -1000] {
        let cluster = Embedded::start(1);
        let consumer = with_issuer(&mut cluster.config(), life);
        let error = consumer.iter().next().unwrap().unwrap_err();
        assert_eq!(error, KafkaError::MessageConsumption(Authentication));
        assert!(consumer.poll(Duration::from_millis(300)).is_none());
        assert_eq!(Vec::from_iter(calls(&consumer).into_iter().map(|call| call.2)), [None]);
        assert_eq!(cluster.requests().len(), 0);
    }
}

mod real {
    use rdkafka::error::RDKafkaErrorCode::{self, AllBrokersDown, BrokerTransportFailure, SSL};
    use rdkafka::producer::{FutureProducer, FutureRecord, Producer};

    use super::super::listener::Listener;
    use super::super::secure::{ask, file, secure};
    use super::*;
    use crate::support::{PATIENCE, block_on, config_for, unique};

    #[track_caller]
    fn assert_connects(config: &ClientConfig) {
        let mut listener = Listener::new(config);
        let outcome = listener.consumer.fetch_metadata(None, PATIENCE).map(drop);
        listener.poll_for(Duration::ZERO);
        assert_eq!((outcome, listener.errors()), (Ok(()), vec![]), "{config:?}");
    }

    #[track_caller]
    fn assert_fails(config: &ClientConfig, expected: &[RDKafkaErrorCode]) {
        let mut listener = Listener::new(config);
        listener.wait_for(AllBrokersDown);
        assert_eq!(&listener.codes()[..expected.len()], expected, "{:?}", listener.errors());
    }

    fn login(listener: &str, mechanism: &str, password: &str) -> ClientConfig {
        let pairs =
            format!("sasl.mechanism={mechanism} sasl.username=alice sasl.password={password}");
        secure(listener, &pairs)
    }

    #[test]
    #[ignore = "needs Kafka with TLS and SASL: run tests/run"]
    fn certificates_come_from_files_or_from_text() {
        assert_connects(&secure("ssl", ""));
        assert_connects(&secure("elsewhere", "ssl.endpoint.identification.algorithm=none"));
        assert_connects(&secure(
            "mtls",
            "ssl.certificate.location=@client-rsa.pem ssl.key.location=@client-rsa-encrypted.key ssl.key.password=key-secret",
        ));
        let mut inline = secure("mtls", "ssl.ca.location=");
        for (key, name) in
            [("ca", "ca.pem"), ("certificate", "client-p256.pem"), ("key", "client-p256.key")]
        {
            inline.set(format!("ssl.{key}.pem"), std::fs::read_to_string(file(name)).unwrap());
        }
        assert_connects(&inline);
    }

    #[test]
    #[ignore = "needs Kafka with TLS and SASL: run tests/run"]
    fn each_failed_handshake_has_its_code() {
        assert_fails(&secure("expired", ""), &[SSL, AllBrokersDown]);
        assert_fails(&secure("elsewhere", ""), &[SSL, AllBrokersDown]);
        let mut to_plain = secure("ssl", "");
        to_plain.set("bootstrap.servers", ask("bootstrap"));
        assert_fails(&to_plain, &[BrokerTransportFailure, AllBrokersDown]);
        for mechanism in ["PLAIN", "SCRAM-SHA-512"] {
            assert_fails(
                &login("sasl_plaintext", mechanism, "wrong"),
                &[Authentication, AllBrokersDown],
            );
        }
        assert_fails(&secure("sasl_plaintext", "security.protocol=plaintext"), &[AllBrokersDown]);
    }

    #[test]
    #[ignore = "needs Kafka with TLS and SASL: run tests/run"]
    fn every_password_mechanism_and_unsigned_tokens_log_in() {
        for mechanism in ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] {
            assert_connects(&login("sasl_ssl", mechanism, "alice-secret"));
        }
        let pairs = "sasl.mechanism=OAUTHBEARER enable.sasl.oauthbearer.unsecure.jwt=true \
                     sasl.oauthbearer.config=principal=alice";
        assert_connects(&secure("sasl_plaintext", pairs));
    }

    #[test]
    #[ignore = "needs Kafka with TLS and SASL: run tests/run"]
    fn a_record_waits_for_the_right_password() {
        use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
        let topic = unique("facade");
        let admin: AdminClient<_> = config_for(ask("bootstrap")).create().unwrap();
        let new_topic = NewTopic::new(&topic, 1, TopicReplication::Fixed(1));
        block_on(admin.create_topics([&new_topic], &AdminOptions::new())).unwrap();

        let producer: FutureProducer =
            login("sasl_ssl", "SCRAM-SHA-256", "wrong").create().unwrap();
        let delivery =
            producer.send_result(FutureRecord::<(), _>::to(&topic).payload("a")).unwrap();
        assert!(producer.client().fetch_metadata(None, Duration::from_secs(1)).is_err());
        producer.client().sasl_set_credentials("alice", "alice-secret").unwrap();
        assert_eq!(block_on(delivery).unwrap().unwrap().offset, 0);

        // The same goes for a known topic, once the node's sessions of two seconds have ended.
        producer.client().sasl_set_credentials("alice", "wrong").unwrap();
        thread::sleep(Duration::from_millis(2100));
        let delivery = producer.send_result(FutureRecord::<(), _>::to(&topic).payload("b"));
        thread::sleep(Duration::from_secs(1));
        producer.client().sasl_set_credentials("alice", "alice-secret").unwrap();
        assert_eq!(block_on(delivery.unwrap()).unwrap().unwrap().offset, 1);
    }

    #[test]
    #[ignore = "needs Kafka with TLS and SASL: run tests/run"]
    fn a_renewed_session_uses_the_new_password() {
        let mut listener = Listener::new(&login("sasl_plaintext", "PLAIN", "alice-secret"));
        listener.consumer.fetch_metadata(None, PATIENCE).unwrap();
        listener.consumer.client().sasl_set_credentials("alice", "wrong").unwrap();
        listener.poll_until(|listener| {
            drop(listener.consumer.fetch_metadata(None, Duration::from_millis(100)));
            listener.codes().contains(&Authentication)
        });
    }

    #[test]
    #[ignore = "needs Kafka with TLS and SASL: run tests/run"]
    fn connections_wait_for_a_token_and_use_the_latest() {
        let consumer = with_issuer(&mut secure("sasl_plaintext", ""), 1500);
        assert!(consumer.fetch_metadata(None, Duration::from_millis(300)).is_err());
        wait_until(|| {
            drop(consumer.poll(Duration::from_millis(10)));
            consumer.fetch_metadata(None, Duration::from_millis(500)).is_ok()
        });
        assert!(calls(&consumer).len() >= 2);
    }

    #[test]
    #[ignore = "needs Kafka with TLS and SASL: run tests/run"]
    fn a_future_producer_gets_its_tokens_without_being_polled() {
        let issuer = Issuer { life: 1000, calls: Mutex::default() };
        let config = secure("sasl_ssl", "sasl.mechanism=OAUTHBEARER");
        let producer: FutureProducer<_> = config.create_with_context(issuer).unwrap();
        wait_until(|| producer.client().fetch_metadata(None, Duration::from_secs(1)).is_ok());
    }
}
