//! Consumer groups whose members are all ours.

/// Makes scenarios of `async fn name(team: Team)`, one for each way of rebalancing.
macro_rules! under_each_protocol {
    ($($name:ident),+ $(,)?) => {
        under_protocol!(eager, Eager: $($name),+);
        under_protocol!(cooperative, Cooperative: $($name),+);
        under_protocol!(kip_848, Kip848: $($name),+);
    };
}

macro_rules! under_protocol {
    ($module:ident, $protocol:ident: $($name:ident),+) => {
        mod $module {
            use test_support::team::{Protocol, Team};

            $(
                async fn $name(kafka: test_support::kafka::Backend) {
                    super::$name(Team::on(kafka, Protocol::$protocol).await).await;
                }
            )+

            scenarios!($($name),+);
        }
    };
}

mod bad_input;
mod deleted_groups;
mod enforced_rebalances;
mod liveness;
mod racks;
mod rebalances;
mod recreated_topics;
mod static_members;
mod subscriptions;
