//! `gracchus lag`

mod dashboard;
mod full_screen;
mod rates;
mod reading;
mod share;
mod watch;

use std::io::{self, IsTerminal};

use self::reading::{Reading, Row};
use super::groups::without_group;
use crate::args::lag::LagArgs;
use crate::cluster::Cluster;
use crate::failure::Failure;
use crate::output::table::Table;
use crate::screen::escaped;
use crate::stderr;

const SHORTEST_MEMBER: usize = 24;

pub async fn run(args: &LagArgs, cluster: &Cluster, json: bool) -> Result<(), Failure> {
    let admin = cluster.connect().await?.admin();
    if args.watch {
        return watch::run(&admin, args, cluster.timeout, json).await;
    }
    let (is_shown, is_attended) = (io::stdout().is_terminal(), io::stderr().is_terminal());
    let mut reading = Reading::take(&admin, args, json || is_shown || is_attended).await;

    // Programs count on an offset in every row, so only a person gets rows without a commit.
    let is_kept = |row: &Row| row.committed.is_some() || (is_shown && !json);
    let left_out =
        reading.rows.iter().filter(|row| !is_kept(row) && !row.members.is_empty()).count();
    reading.rows.retain(is_kept);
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
                if is_shown && !json { row.member_for_person() } else { row.member_ids() }.into(),
            ]
        };
        let mut table = Table { columns, rows: reading.rows.iter().map(cells).collect() };
        if is_shown && !json {
            fit_members(&mut table, args.only_group().is_none());
        }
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
    reading.notes.iter().for_each(stderr::note_to_person);
    reading.finish()
}

/// A member's id is long, and would make every row wrap. Its two ends tell members apart.
fn fit_members(table: &mut Table<7>, shows_group: bool) {
    let members = Vec::from_iter(table.rows.iter_mut().map(|row| row[6].take()));
    let text = match shows_group {
        true => table.aligned(),
        false => without_group::<7, 6>(table.clone()).aligned(),
    };
    let used = text.find("MEMBER").unwrap_or(0);
    let room = usize::from(console::Term::stdout().size().1).saturating_sub(used);
    for (row, member) in table.rows.iter_mut().zip(members) {
        let shorten = |id| dashboard::shortened(&escaped(id), room.max(SHORTEST_MEMBER));
        row[6] = member.as_str().map(shorten).into();
    }
}
