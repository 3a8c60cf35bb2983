//! TLS and SASL, on the node that `tests/cluster/kafka start --secure` gives. Every test here is
//! traced in full, and fails if a secret shows in its log or in an error.

/// Makes tests of `async fn name(kafka: &Secure)`.
macro_rules! on_secure_cluster {
    ($($name:ident),+ $(,)?) => {
        mod real {
            $(
                #[test]
                #[ignore = "needs Kafka with TLS and SASL: run tests/run"]
                fn $name() {
                    $crate::security::cluster::run(super::$name);
                }
            )+
        }
    };
}

mod certificates;
mod cluster;
mod credentials;
mod delegation;
mod impostors;
mod keys;
mod lockouts;
mod networks;
mod permissions;
#[cfg(feature = "proxy")]
mod proxies;
mod refusals;
mod renewal;
mod rotation;
mod secrets;
#[cfg(feature = "key-stores")]
mod stores;
mod terminator;
mod traffic;
mod wiretap;
mod workshop;
