//! A client's settings, as a share consumer takes them.

use gracchus::Settings;
use test_support::kafka::run::with_deadline;
use test_support::kafka::{logged_lines_with, oracle};

use super::*;

async fn client_with(world: &World, settings: Settings) -> Client {
    let settings = settings.set("bootstrap.servers", world.bootstrap()).unwrap();
    settings.client().connector(world.connector()).connect().await.unwrap()
}

#[test]
fn the_keys_that_fit_reach_the_builder_and_calls_win() {
    simulate(async || {
        let text = "max.poll.records=7\nfetch.max.wait.ms=70\nfetch.max.bytes=0\ncheck.crcs=false\n\
            client.rack=r9\nqueued.max.messages.kbytes=2\nmax.decompressed.bytes=99\n\
            close.timeout.ms=3000\nmax.poll.interval.ms=4000\nenable.metrics.push=false\n\
            share.acquire.mode=batch_optimized\nshare.acknowledgement.mode=explicit\n\
            group.id=another\ndefaults=java";
        let (world, settings) = (queue(0), Settings::from_properties(text).unwrap());
        assert_eq!(settings.warnings(), [""; 0]);
        let client = client_with(&world, settings).await;
        let by_hand = builder_of(world.client()).await.max_records(7).fetch_max_wait(millis(70));
        let by_hand = by_hand.fetch_max_bytes(1).check_crcs(false).rack("r9").memory_budget(2048);
        let by_hand = by_hand.max_decompressed_bytes(99).close_timeout(seconds(3));
        let by_hand = by_hand.stuck_after(seconds(4)).push_metrics(false);
        let by_hand = by_hand.acquire_mode(gracchus::share::AcquireMode::BatchOptimized);
        assert_eq!(format!("{:?}", client.share_consumer(GROUP)), format!("{by_hand:?}"));

        world.fill(0, 20);
        let mut jobs = client.share_consumer(GROUP).max_records(9).subscribe([TOPIC]).unwrap();
        assert_eq!(jobs.next_batch().await.unwrap().unwrap().len(), 9);
    });
}

#[test]
fn a_mode_that_cannot_be_had_is_a_warning() {
    for (key, value, reason) in [
        ("share.acquire.mode", "greedy", "expected one of record_limit, batch_optimized"),
        ("share.acknowledgement.mode", "implicit", "accepted only by a call"),
    ] {
        let said = Settings::new().set(key, value).unwrap().warnings().concat();
        assert!(said.contains(key) && said.contains(reason), "{said}");
    }
}

#[test]
fn keys_that_are_configs_of_the_group_are_named_once() {
    with_deadline(async {
        let name = oracle::unique_name("settings");
        let file = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
        std::fs::write(&file, "auto.offset.reset=earliest\nisolation.level=read_committed")
            .unwrap();
        let (world, settings) = (queue(0), Settings::from_file(&file).unwrap());
        std::fs::remove_file(&file).unwrap();
        let client = client_with(&world, settings).await;
        let _ = client.consumer();
        assert_eq!(logged_lines_with(&name), [""; 0]);

        let _members = [(); 2].map(|()| client.share_consumer(GROUP).subscribe([TOPIC]).unwrap());
        let [line] = logged_lines_with(&name).try_into().unwrap();
        for key in ["auto.offset.reset", "isolation.level"] {
            assert!(line.contains(&format!("share.{key} in place of {key}")), "{line}");
        }
        assert!(line.contains("WARN") && !line.contains("session.timeout.ms"), "{line}");
    });
}
