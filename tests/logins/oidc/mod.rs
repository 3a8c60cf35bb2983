//! OIDC, with a token endpoint inside each test and a Kafka node that validates its tokens.
//! `tests/long/keycloak` has a real provider.

/// Makes tests of `async fn name(kafka: &Node)`.
macro_rules! on_validating_node {
    ($($name:ident),+ $(,)?) => {
        mod real {
            $(
                #[test]
                #[ignore = "needs Kafka: run tests/run"]
                fn $name() {
                    let cluster = test_support::programs::from_tests_run("GRACCHUS_OIDC_CLUSTER");
                    crate::oidc::node::run(&cluster, super::$name);
                }
            )+
        }
    };
}

mod assertions;
mod endpoint;
mod failures;
mod java;
mod jwt;
mod mistakes;
mod node;
mod renewal;
mod sources;
