//! Scenarios that print only what is guaranteed, so that `../expected` can hold all of their output.

mod cluster;
mod flow;
mod futures;
mod member;
mod partitioners;
mod queues;
mod rebalances;
mod restarts;
mod transactions;

use std::env;

pub fn main() {
    let words: Vec<_> = env::args().collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [own, "handover", protocol] => rebalances::handover(protocol, own, own),
        [own, "mixed", protocol] => rebalances::handover(protocol, own, &twin()),
        [own, "churn", protocol] => rebalances::churn(protocol, own, &twin()),
        [own, "restarts"] => restarts::run(own),
        [_, "queues"] => queues::run(),
        [_, "partitioners"] => partitioners::run(),
        [_, "transactions"] => transactions::run(),
        [_, "member", way, protocol, topic] => member::run(way, protocol, topic),
        _ => panic!("no such scenario; rdkafka/judges/twins/run runs them"),
    }
}

/// The same program, built against the other crate.
fn twin() -> String {
    env::var("TWIN").expect("rdkafka/judges/twins/run names the twin")
}
