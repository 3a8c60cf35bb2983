//! `gracchus consume --share`

mod appetite;
mod conflicts;
mod kind;
mod member;
mod outage;
mod printer;
mod start;

use std::time::Duration;

use gracchus::Client;
use gracchus::share::{AcquireMode, ShareConsumerBuilder};

pub use self::kind::explain_refusal;
use self::member::{End, Member};
use self::printer::Printer;
use self::start::Start;
use super::decoding::Decoder;
use super::progress::Progress;
use crate::args::{Common, ConsumeArgs};
use crate::cluster::{Cluster, partitions_of};
use crate::commands::groups::shell_word;
use crate::failure::Failure;
use crate::output::{Output, RecordFormat, Room, excuse_closed_pipe, fragment};
use crate::signals::Signals;

/// How long a question may take whose answer only makes a message better.
const LOOKUP_PATIENCE: Duration = Duration::from_secs(5);

/// What the command was asked to do.
pub struct Task<'a> {
    args: &'a ConsumeArgs,
    common: &'a Common,
    cluster: &'a Cluster,
    group: &'a str,
}

pub async fn run(
    args: &ConsumeArgs,
    common: &Common,
    cluster: &Cluster,
    signals: &mut Signals,
) -> Result<(), Failure> {
    let Some(group) = args.group.as_deref().or(cluster.group.as_deref()) else {
        return Err(Failure::usage("--share needs --group, with a name of your choice"));
    };
    let task = Task { args, common, cluster, group };
    conflicts::check(&task).map_err(Failure::usage)?;
    let format = RecordFormat::for_stdout(common.json, args.format.clone())?;
    let decoder = Decoder::new(&args.registry, cluster)?;
    let prepare = async {
        // Otherwise each run during an outage would spend a delivery of the first records.
        if let Some(decoder) = &decoder {
            decoder.await_registry().await?;
        }
        task.prepare().await
    };
    let Some(client) = signals.interruptible(prepare).await.transpose()? else {
        return Ok(());
    };
    let progress = Progress::new(args.count, false).filter(|_| !format.leaves_row_open());
    let ended = format.terminator().map(|byte| fragment::end_earlier(byte, None, false));
    match ended.transpose().and_then(|_| Output::stdout(format)) {
        Ok(output) => {
            let printer = Printer::new(output, progress, args.count);
            read(&task, &client, printer, decoder, signals).await
        }
        Err(error) => excuse_closed_pipe(error),
    }
}

/// Is in the group whenever the output is being read.
async fn read(
    task: &Task<'_>,
    client: &Client,
    mut printer: Printer,
    mut decoder: Option<Decoder>,
    signals: &mut Signals,
) -> Result<(), Failure> {
    let mut room = Room::default();
    while printer.wants() > 0 {
        match signals.interruptible(room.wait()).await {
            Some(Ok(())) => {}
            Some(Err(error)) => return excuse_closed_pipe(error),
            None => break,
        }
        let consumer = task.consumer(client).subscribe(&task.args.topics)?;
        let member = Member::new(task, consumer, &mut printer, decoder.as_mut());
        if member.work(&mut room, signals).await? == End::Done {
            break;
        }
    }
    Ok(())
}

impl Task<'_> {
    /// The topics come first, so that a typo in one of them changes nothing in the group.
    async fn prepare(&self) -> Result<Client, Failure> {
        let client = self.cluster.connect().await?;
        let mut partitions = Vec::new();
        for topic in &self.args.topics {
            partitions.extend(partitions_of(&client, topic).await?);
        }
        let admin = client.admin();
        let start = Start::look_up(self, &admin).await?;
        conflicts::check_isolation(self, start.configs()).map_err(Failure::usage)?;
        start.arrange(&partitions).await?;
        Ok(client)
    }

    fn consumer(&self, client: &Client) -> ShareConsumerBuilder {
        let builder = client.share_consumer(self.group).close_timeout(super::LEAVE_PATIENCE);
        // A setting may ask for the other mode, which would acquire records beyond `--count`.
        builder.acquire_mode(AcquireMode::RecordLimit)
    }

    /// A command about the group, ready to be pasted. Settings stay out, since they may be secret.
    fn command(&self, before_group: &str, after_group: &str) -> String {
        let word = |text: &str| match text
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "._-:,/".contains(it))
        {
            true => text.to_owned(),
            false => shell_word(text),
        };
        let Common { bootstrap_server, config, .. } = self.common;
        let brokers = bootstrap_server.iter().map(|list| format!(" -b {}", word(list)));
        let file = config.iter().map(|file| format!(" -F {}", word(&file.to_string_lossy())));
        let flags = String::from_iter(brokers.chain(file));
        format!("`gracchus {before_group} {} {after_group}{flags}`", word(self.group))
    }

    fn reset_command(&self, topic: &str, position: &str) -> String {
        self.command("reset", &format!("{topic} --share --to {position} --execute"))
    }
}
