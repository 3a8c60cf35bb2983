//! Seeded scripts, run through a real consumer and through Flink's own classes.

use std::collections::BTreeMap;
use std::fmt::Write;

use gracchus::Stop;
use test_support::programs::ask_flink;
use tokio::time::Instant;

use super::*;

const SCRIPTS: u64 = 100;
const PARTITIONS: i32 = 4;
/// One wait is well below the timeout and two are well above it, so it does not matter that Flink
/// looks at each tick and we at each fetch.
const IDLE_TIMEOUT: u64 = 20_000;
const WAIT: u64 = 13_000;

/// Gives the script as Flink is to run it, and what we have seen at each of its ticks.
async fn run(seed: u64) -> (String, Vec<String>) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (disorder, idle_timeout) =
        (rng.u64(..300), if seed.is_multiple_of(4) { 0 } else { IDLE_TIMEOUT });
    let watermarks = Watermarks::bounded_out_of_orderness(millis(disorder));
    let watermarks =
        if idle_timeout > 0 { watermarks.idle_after(millis(idle_timeout)) } else { watermarks };
    // Partition 0 never ends, since the final watermark is not the work of those classes.
    let stops =
        Vec::from_iter((0..PARTITIONS).map(|it| if it == 0 { 999 } else { rng.i64(1..20) }));
    let stop =
        Stop::offsets((0..).zip(&stops).map(|(partition, stop)| ((CLICKS, partition), *stop)));

    let clicks = Clicks::new(1, PARTITIONS);
    let builder = clicks.consumer().await.fetch_max_wait(millis(1000)).stop(stop);
    let mut consumer = builder.watermarks(watermarks).build().unwrap();
    let (mut script, mut seen) = (format!("begin {disorder} {idle_timeout}\n"), Vec::new());
    let (mut left, mut assigned, mut time) = (BTreeMap::<i32, i64>::new(), 0, 1000);
    for _ in 0..50 {
        let (began, choice, mut step) = (Instant::now(), rng.u8(..10), String::new());
        if assigned == 0 || (choice < 2 && assigned < PARTITIONS) {
            left.insert(assigned, stops[assigned as usize]);
            writeln!(step, "assign {assigned}").unwrap();
            assigned += 1;
            consumer.assign((0..assigned).map(|partition| (CLICKS, partition))).unwrap();
        } else if choice == 2 {
            let _ = timeout(millis(WAIT), consumer.recv()).await.unwrap_err();
        } else {
            let partition = *rng.choice(left.keys()).unwrap();
            let count = rng.i64(1..=left[&partition].min(3));
            time += rng.i64(0..200);
            let times = Vec::from_iter((0..count).map(|_| time - rng.i64(0..500)));
            times.iter().for_each(|time| writeln!(step, "record {partition} {time}").unwrap());
            clicks.write(partition, times);
            assert_eq!(consumer.next_batch().await.unwrap().unwrap().len() as i64, count);
            left.entry(partition).and_modify(|left| *left -= count);
            if left[&partition] == 0 {
                left.remove(&partition);
                writeln!(step, "finish {partition}").unwrap();
            }
        }
        let _ = timeout(millis(1), consumer.recv()).await.unwrap_err();
        write!(script, "wait {}\n{step}tick\n", began.elapsed().as_millis()).unwrap();

        let (state, mut line) =
            (consumer.state(), consumer.watermark().unwrap_or(i64::MIN).to_string());
        for partition in left.keys() {
            let state = state.partition((CLICKS, *partition)).unwrap();
            let mark = if state.is_idle() { "i" } else { "" };
            write!(line, " {partition}:{}{mark}", state.watermark().unwrap_or(i64::MIN)).unwrap();
        }
        seen.push(line);
    }
    (script, seen)
}

#[tokio::test(start_paused = true)]
#[ignore = "needs Flink's jars: run tests/run"]
async fn watermarks_match_flink_on_seeded_scripts() {
    let mut runs = Vec::new();
    for seed in 0..SCRIPTS {
        runs.push(run(seed).await);
    }
    let answers = ask_flink("Watermarks", &String::from_iter(runs.iter().map(|it| it.0.as_str())));
    let mut flink = answers.lines();
    for (seed, (script, ours)) in runs.iter().enumerate() {
        for (tick, ours) in ours.iter().enumerate() {
            assert_eq!(ours, flink.next().unwrap(), "tick {tick} of seed {seed}:\n{script}");
        }
    }
    let several_idle =
        |line: &&str| line.split(' ').skip(1).filter(|it| it.ends_with('i')).count() > 1;
    assert!(answers.lines().filter(several_idle).count() > 50, "the scripts hardly show idleness");
}
