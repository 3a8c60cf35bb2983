//! `lag --watch`: reads the lag again and again.

use std::pin::pin;
use std::time::{Duration, Instant};

use gracchus::admin::Admin;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::MissedTickBehavior;

use super::dashboard::Dashboard;
use super::full_screen::FullScreen;
use super::rates::{CatchUp, History, Pace};
use super::reading::{Reading, Row};
use crate::args::lag::LagArgs;
use crate::failure::Failure;
use crate::output::table::Table;
use crate::output::{self, stdout};

/// One partition without a leader must not hold up the rows of all others for long.
const LONGEST_CALL: Duration = Duration::from_secs(5);
/// After this long, the figures on the screen are marked as old.
const SLOW_READING: Duration = Duration::from_secs(1);

/// It gives up once there has been nothing but failures for `patience`.
pub async fn run(
    admin: &Admin,
    args: &LagArgs,
    patience: Duration,
    json: bool,
) -> Result<(), Failure> {
    let (left, reader_left) = oneshot::channel();
    std::thread::spawn(move || stdout::wait_for_reader_to_leave().then(|| left.send(())));
    let admin = admin.timeout(patience.min(LONGEST_CALL.max(args.interval)));
    tokio::select! {
        outcome = watch(&admin, args, patience, json) => outcome,
        Ok(()) = reader_left => Ok(()),
    }
}

async fn watch(
    admin: &Admin,
    args: &LagArgs,
    patience: Duration,
    json: bool,
) -> Result<(), Failure> {
    let screen = if json { None } else { FullScreen::open() };
    let mut dashboard = Dashboard::new(args.only_group());
    let (mut history, mut reported) = (History::default(), Vec::new());
    let (mut has_shown_rows, mut failing_since) = (false, None);
    let mut ticks = tokio::time::interval(args.interval);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        screen.iter().for_each(|screen| screen.show(dashboard.clone()));
        ticks.tick().await;
        let began = Instant::now();
        let mut taking = pin!(Reading::take(admin, args, true));
        let mut reading = match tokio::time::timeout(SLOW_READING, &mut taking).await {
            Ok(reading) => reading,
            Err(_) => {
                dashboard.mark_stale();
                screen.iter().for_each(|screen| screen.show(dashboard.clone()));
                taking.await
            }
        };
        let problems = reading.problems();
        if reading.rows.is_empty() && !problems.is_empty() {
            let is_mistake = !has_shown_rows && !reading.is_disturbed;
            if is_mistake || failing_since.get_or_insert(began).elapsed() >= patience {
                drop(screen);
                return reading.finish();
            }
            dashboard.mark_stale();
        } else {
            (has_shown_rows, failing_since) = (true, None);
            let rows = history.record(Instant::now(), std::mem::take(&mut reading.rows));
            match screen {
                Some(_) => dashboard.set_rows(&rows),
                None => table(&rows).print(json).await?,
            }
        }
        // Only Unix tells of a closed pipe without a write.
        if output::reader_has_left() {
            return Ok(());
        }
        dashboard.set_problems(&problems);
        if screen.is_none() {
            let news = problems.iter().filter(|problem| !reported.contains(*problem));
            news.for_each(|problem| tracing::warn!("{problem}"));
            reported = problems;
        }
    }
}

/// One round, for a program.
fn table(rows: &[(Row, Pace)]) -> Table<11> {
    let time = jiff::Timestamp::now().as_millisecond();
    let rate = |rate: Option<f64>| Value::from(rate.map(|rate| (rate * 100.0).round() / 100.0));
    let cells = |(row, pace): &(Row, Pace)| {
        [
            time.into(),
            row.group.as_str().into(),
            row.partition.topic().into(),
            row.partition.partition().into(),
            row.committed.into(),
            row.end.into(),
            pace.lag.into(),
            rate(pace.write_rate),
            rate(pace.read_rate),
            match pace.catch_up() {
                CatchUp::InSeconds(seconds) => seconds.into(),
                CatchUp::Unknown | CatchUp::KeepingUp | CatchUp::Never => Value::Null,
            },
            row.member_ids().into(),
        ]
    };
    let columns = [
        "time",
        "group",
        "topic",
        "partition",
        "committed",
        "end",
        "lag",
        "write_rate",
        "read_rate",
        "catch_up_seconds",
        "member",
    ];
    Table { columns, rows: rows.iter().map(cells).collect() }
}
