//! `gracchus lag`

mod dashboard;
mod full_screen;
mod rates;
mod reading;
mod watch;

use std::io::{self, IsTerminal};

use self::reading::{Reading, Row};
use super::groups::without_group;
use crate::args::lag::LagArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;
use crate::output::table::Table;
use crate::stderr;

pub async fn run(args: &LagArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let admin = cluster.connect().await?.admin();
    if args.watch {
        return watch::run(&admin, args, cluster.timeout, json).await;
    }
    let (is_shown, is_attended) = (io::stdout().is_terminal(), io::stderr().is_terminal());
    let mut reading = Reading::take(&admin, args, json || is_shown || is_attended).await;

    // Programs count on an offset in every row, so only a person gets rows without a commit.
    let all = reading.rows.len();
    reading.rows.retain(|row| row.committed.is_some() || (is_shown && !json));
    let left_out = all - reading.rows.len();
    if !reading.rows.is_empty() {
        let columns = ["group", "topic", "partition", "committed", "end", "lag", "member"];
        let cells = |row: &Row| {
            [
                row.group.as_str().into(),
                row.partition.topic().into(),
                row.partition.partition().into(),
                row.committed.into(),
                row.end.into(),
                row.lag().into(),
                row.member.as_deref().into(),
            ]
        };
        let table = Table { columns, rows: reading.rows.iter().map(cells).collect() };
        match args.only_group() {
            Some(_) => without_group::<7, 6>(table).print_piping(5, json).await?,
            None => table.print_piping(6, json).await?,
        }
    }
    if left_out > 0 && is_attended {
        stderr::note(format_args!(
            "partitions with an owner but no commit, which have no row: {left_out}"
        ));
    }
    reading.finish()
}
