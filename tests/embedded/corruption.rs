//! Damaged and oversized responses.
//!
//! Only record batches have a checksum. A flipped byte elsewhere can turn one valid answer into
//! another, which no client can notice, so flips are held to less than broken frames are.

use gracchus_mock::Corruption;
use test_support::embedded::*;

const RECORDS: i64 = 200;
const COMMITTED: i64 = 60;
/// Longer than every response here but that of Fetch, whose first batch header it covers.
const SWEPT_BYTES: usize = 200;

const APIS: [Api; 8] = [
    Api::ApiVersions,
    Api::Metadata,
    Api::FindCoordinator,
    Api::OffsetFetch,
    Api::ListOffsets,
    Api::Fetch,
    Api::OffsetForLeaderEpoch,
    Api::OffsetCommit,
];

/// A consumer that will need every API, and whose next answer to `api` is damaged.
async fn damaged(api: Api, corruption: Corruption) -> (World, Reader) {
    let world = World::new(2, 1, RECORDS);
    if api != Api::ListOffsets {
        world.set_committed(GROUP, TOPIC, 0, COMMITTED);
    }
    let reader = world.group_reader().await;
    world.inject(Fault::on(api).times(1).corrupt(corruption));
    (world, reader)
}

/// Reads on through errors, across a change of leader, and commits.
async fn finish(world: &World, reader: &mut Reader) {
    for leader in [2, 1] {
        world.fill(0, 10);
        while reader.next(0) < world.end_offset(TOPIC, 0) {
            let _ = timeout(seconds(120), reader.step()).await.expect("a hang");
        }
        world.move_leader(TOPIC, 0, leader);
    }
    if reader.commit().await.is_err() {
        reader.commit().await.unwrap();
    }
    assert_eq!(world.committed(GROUP, TOPIC, 0), Some(reader.next(0)));
}

fn sweep(cases: impl IntoIterator<Item = (Api, Corruption)>, excuse_resets: bool) {
    for (api, corruption) in cases {
        println!("{api:?} with {corruption:?}");
        simulate(async move || {
            let (world, mut reader) = damaged(api, corruption).await;
            finish(&world, &mut reader).await;
            assert!(excuse_resets || reader.take_resets().is_empty());
        });
    }
}

fn flips(api: Api) -> impl Iterator<Item = (Api, Corruption)> {
    (0..SWEPT_BYTES).map(move |index| (api, Corruption::FlipByte(index)))
}

#[test]
fn a_wrong_size_or_correlation_id_is_survived() {
    let both = |api| [(api, Corruption::HugeSize), (api, Corruption::WrongCorrelationId)];
    sweep(APIS.into_iter().flat_map(both), false);
}

#[test]
fn a_response_that_is_cut_off_anywhere_is_survived() {
    let cuts = |api| (0..SWEPT_BYTES).step_by(3).map(move |keep| (api, Corruption::Truncate(keep)));
    sweep(APIS.into_iter().flat_map(cuts), false);
}

#[test]
fn a_flipped_byte_in_a_fetch_response_is_survived() {
    sweep(flips(Api::Fetch).chain([(Api::Fetch, Corruption::RecordByte)]), false);
}

#[test]
fn a_flipped_byte_in_an_answer_of_the_coordinator_is_survived() {
    sweep(flips(Api::FindCoordinator).take(60).chain(flips(Api::OffsetCommit).take(40)), false);
}

/// Another topic id looks like a recreated topic, and another end of an epoch like truncation.
#[test]
fn a_flipped_byte_in_metadata_or_an_epoch_leads_at_worst_to_an_announced_reset() {
    sweep(flips(Api::Metadata).chain(flips(Api::OffsetForLeaderEpoch).take(60)), true);
}

#[test]
fn one_wrong_answer_amid_right_ones_does_not_make_them_seem_out_of_date_for_good() {
    for (api, corruption) in flips(Api::Metadata).step_by(2) {
        println!("{api:?} with {corruption:?}");
        simulate(async move || {
            let world = World::new(2, 1, RECORDS);
            let mut reader = world.group_reader().await;
            reader.catch_up(&world).await;
            world.inject(Fault::on(api).times(1).corrupt(corruption));
            world.inject(Fault::on(Api::Fetch).times(1).disconnect());
            reader.errors_during(seconds(1)).await;
            finish(&world, &mut reader).await;
        });
    }
}

#[test]
fn a_flipped_byte_in_an_offset_or_a_version_never_panics_or_hangs() {
    for api in [Api::ListOffsets, Api::OffsetFetch, Api::ApiVersions] {
        for (api, corruption) in flips(api).take(70) {
            println!("{api:?} with {corruption:?}");
            simulate(async move || {
                let (world, mut reader) = damaged(api, corruption).await;
                let started = Instant::now();
                let start = loop {
                    match reader.position((TOPIC, 0)).await {
                        Ok(start) => break start,
                        Err(_) => sleep(seconds(1)).await,
                    }
                    assert!(started.elapsed() < seconds(60));
                };
                reader.expect(0, start.min(RECORDS));
                finish(&world, &mut reader).await;
            });
        }
    }
}

#[test]
fn a_response_over_the_limit_is_an_error_that_a_seek_gets_past() {
    simulate(async || {
        let world = World::new(1, 2, 100);
        world.append(TOPIC, 0, [vec![0; 200_000]]);
        world.fill_all(1000);
        let mut reader = world.reader_of(world.client().max_response_bytes(100_000), |c| c).await;
        let errors = reader.errors_during(seconds(30)).await;
        assert!(!errors.is_empty() && errors.len() <= 62, "{errors:?}");
        assert!(errors.iter().all(|error| error.kind() == ErrorKind::LimitExceeded), "{errors:?}");
        assert_eq!((reader.next(0), reader.next(1)), (100, 1100));
        reader.seek(0, 101);
        reader.errors_during(seconds(3)).await;
        assert_eq!(reader.next(0), 1101);
    });
}

#[test]
fn a_backlog_larger_than_the_response_limit_is_read_in_pieces() {
    simulate(async || {
        let world = World::new(1, 4, BACKLOG);
        let client = world.client().max_response_bytes(50_000);
        world.reader_of(client, |c| c).await.catch_up(&world).await;
    });
}
