//! A service that counts a fetch's limits in uncompressed bytes, as WarpStream does.

use std::sync::{Arc, Mutex};

use kafka_protocol::messages::{FetchRequest, FetchResponse};
use test_support::embedded::go_between::{GoBetween, decode_request, edit, relayed};
use test_support::embedded::*;

/// Answers with a tenth of what was asked for, and notes each request's limit.
#[derive(Clone, Default)]
struct TenfoldCompression(Arc<Mutex<Vec<usize>>>);

impl GoBetween for TenfoldCompression {
    fn watch(&self, api_key: i16, version: i16, request: &[u8]) {
        if api_key == Api::Fetch as i16 {
            let limit = decode_request::<FetchRequest>(request, version).max_bytes;
            self.0.lock().unwrap().push(limit as usize);
        }
    }

    fn alter(&self, api_key: i16, version: i16, answer: &mut Vec<u8>) {
        if api_key == Api::Fetch as i16 {
            let limit = self.0.lock().unwrap().last().unwrap() / 10;
            edit(answer, version, |response: &mut FetchResponse| {
                let partitions = response.responses.iter_mut().flat_map(|it| &mut it.partitions);
                partitions
                    .flat_map(|it| &mut it.records)
                    .for_each(|records| records.truncate(limit));
            });
        }
    }
}

#[test]
fn fetches_from_afar_grow_while_a_backlog_remains_however_small_the_answers() {
    simulate_each([(50, true), (0, false)].into_iter(), async |(distance, grows)| {
        let (world, service) = (World::new(1, 1, 10 * BACKLOG), TenfoldCompression::default());
        world.inject(Fault::on(Api::Fetch).delay_reply(std::time::Duration::from_millis(distance)));
        world.reader_of(relayed(&world, service.clone()), |it| it).await.catch_up(&world).await;
        let limits = service.0.lock().unwrap();
        assert_eq!(*limits.iter().max().unwrap() >= 4 * limits[0], grows, "{limits:?}");
    });
}
