//! Brokers behind SOCKS5 and HTTP proxies.

use gracchus::ErrorKind::{self, Authentication, Unreachable};
use gracchus::{Client, Sasl, Settings};
use test_support::ports::closed_port;
use test_support::programs::from_tests_run;
use tokio::net::TcpStream;

use super::cluster::{Secure, assert_refused, assert_says, prompt_error};
use super::credentials::{PASSWORD, PROXY_PASSWORD, WRONG_PASSWORD};
use super::traffic::assert_carries_traffic;

on_secure_cluster!(
    all_traffic_goes_through_the_proxy_with_or_without_tls,
    a_broker_behind_a_proxy_is_verified_as_any_other,
    each_mistake_with_a_proxy_is_named,
);

const PROXIES: [(&str, &str); 2] = [("socks5", "GRACCHUS_SOCKS"), ("http", "GRACCHUS_HTTP_PROXY")];

fn guarded(variable: &str) -> String {
    from_tests_run(&format!("{variable}_WITH_LOGIN"))
}

async fn all_traffic_goes_through_the_proxy_with_or_without_tls(kafka: &Secure) {
    for (scheme, variable) in PROXIES {
        let sasl = Sasl::scram_sha_256("alice", PASSWORD);
        let secure = kafka.builder("sasl_ssl").tls(kafka.tls()).sasl(sasl);
        for (builder, login, proxy) in [
            (Client::builder(kafka.plain_address()), String::new(), from_tests_run(variable)),
            (secure, format!("alice:{PROXY_PASSWORD}@"), guarded(variable)),
        ] {
            let builder = builder.proxy(format!("{scheme}://{login}{proxy}"));
            tracing::info!(?builder);
            let to_the_proxy_alone = move |host, port| {
                assert_eq!(format!("{host}:{port}"), proxy);
                TcpStream::connect(proxy.clone())
            };
            assert_carries_traffic(kafka, builder.connector(to_the_proxy_alone), || true).await;
        }
    }
}

async fn a_broker_behind_a_proxy_is_verified_as_any_other(kafka: &Secure) {
    for (scheme, variable) in PROXIES {
        let settings = |listener| {
            let pairs = [
                ("bootstrap.servers", kafka.address(listener)),
                ("security.protocol", "SSL".into()),
                ("ssl.ca.pem", kafka.read("ca.pem")),
                ("proxy.url", format!("{scheme}://{}", from_tests_run(variable))),
            ];
            Settings::from_pairs(pairs).unwrap()
        };
        // This one has a name, which the proxy resolves.
        assert_carries_traffic(kafka, settings("common_name").client(), || true).await;
        assert_refused(settings("elsewhere").client(), ErrorKind::Tls, &["another host"]).await;
        let guarded = settings("ssl").set("proxy.url", format!("{scheme}://{}", guarded(variable)));
        assert_refused(guarded.unwrap().client(), Authentication, &["wants a user", "proxy.url"])
            .await;
    }
}

async fn each_mistake_with_a_proxy_is_named(kafka: &Secure) {
    let (_held, closed) = closed_port();
    let broker = kafka.plain_address();
    for (scheme, variable) in PROXIES {
        let through =
            |to: &str, proxy: &str| Client::builder(to).proxy(format!("{scheme}://{proxy}"));
        let wrong = through(&broker, &format!("alice:{WRONG_PASSWORD}@{}", guarded(variable)));
        assert_refused(wrong, Authentication, &["refused the login", "proxy.url"]).await;
        for (builder, phrase) in [
            (through(&broker, &closed), format!("cannot connect to the proxy {closed}")),
            (through(&closed, &from_tests_run(variable)), format!("{closed} through the proxy")),
            (through(&broker, &broker), "did not answer in".into()),
        ] {
            let builder = builder.connect_timeout(std::time::Duration::from_secs(2));
            let error = prompt_error(builder.connect()).await;
            assert_eq!(error.kind(), Unreachable, "{error}");
            let is_silent = error.to_string().contains("no answer in 2s through the proxy");
            assert!(
                error.to_string().contains(&phrase) || (is_silent && phrase.starts_with("did")),
                "{error}"
            );
        }
        let error =
            prompt_error(through(&broker, &format!("alice:{PROXY_PASSWORD}")).connect()).await;
        assert_says(&error, ErrorKind::Config, &["proxy's URL"]);
    }
}
