//! Consumer groups whose members are all ours.

/// Makes scenarios of `async fn name(team: Team)`, one for each way of rebalancing.
macro_rules! under_each_protocol {
    ($($name:ident),+ $(,)?) => {
        under_protocol!(eager, Eager: $($name),+);
        under_protocol!(cooperative, Cooperative: $($name),+);
        under_protocol!(next_generation, NextGeneration: $($name),+);
    };
}

macro_rules! under_protocol {
    ($module:ident, $protocol:ident: $($name:ident),+) => {
        mod $module {
            use $crate::groups::team::{Protocol, Team};

            $(
                async fn $name(kafka: $crate::support::Backend) {
                    super::$name(Team::new(kafka, Protocol::$protocol).await).await;
                }
            )+

            scenarios!($($name),+);
        }
    };
}

mod bad_input;
mod deleted_groups;
mod liveness;
mod rebalances;
mod recreated_topics;
mod static_members;
mod subscriptions;
mod team;
