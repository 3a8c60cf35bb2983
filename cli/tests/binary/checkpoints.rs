//! `--checkpoint` covers exactly what was written out, and never turns into a fresh start.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use gracchus::Checkpoint;
use rustix::process::Signal;
use serde_json::json;

use crate::embedded::{Broker, LINE, TOPIC};
use crate::kafka::{self, java, numbers, sorted, topic_with_sequence, unique_name};
use crate::process::{Ended, Lines, Running, eventually, fill_a_pipe, gracchus, unread_bytes};

/// A directory to run in, whose checkpoint is named `saved`.
struct Job(PathBuf);

impl Job {
    fn new() -> Self {
        let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join(unique_name());
        fs::create_dir_all(&directory).unwrap();
        Self(directory)
    }

    fn file(&self) -> PathBuf {
        self.0.join("saved")
    }

    fn with(&self, mut command: Command) -> Command {
        command.arg("--checkpoint").arg(self.file());
        command
    }

    fn run(&self, broker: &Broker, flags: &str) -> Ended {
        Running::start(self.with(broker.reader(flags))).wait()
    }

    /// Runs the command with `>> out`, and gives all of that file too.
    fn append(&self, mut command: Command) -> (Ended, String) {
        let out = self.0.join("out");
        command.stdout(fs::File::options().create(true).append(true).open(&out).unwrap());
        (Running::start(command).wait(), fs::read_to_string(out).unwrap())
    }

    fn records_covered(&self) -> u64 {
        let checkpoint = Checkpoint::load(self.file()).unwrap();
        let offsets = checkpoint.iter().flat_map(Checkpoint::offsets);
        offsets.filter_map(|(_, offset)| offset).sum::<i64>() as u64
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

#[test]
fn runs_add_up_to_each_record_once_and_each_finds_its_own_end() {
    let (broker, job) = (Broker::start(3), Job::new());
    broker.produce(0..300);
    let mut seen = Vec::new();
    for flags in ["--count 7", "--count 0", "--count 150 --from latest", "--until end"] {
        seen.extend(numbers(job.run(&broker, flags).quietly()));
        assert_eq!(job.records_covered(), seen.len() as u64, "{flags}");
    }
    assert_eq!(sorted(seen), Vec::from_iter(0..300));
    for (first, until) in [(300, "end"), (303, "end"), (306, "2100-01-01"), (309, "2100-01-01")] {
        broker.produce(first..first + 3);
        let lines = job.run(&broker, &format!("--until {until}")).quietly();
        assert_eq!(sorted(numbers(lines)), [first, first + 1, first + 2]);
    }
}

#[test]
fn a_killed_read_resumes_from_its_periodic_checkpoint() {
    let (broker, job) = (Broker::start(2), Job::new());
    broker.produce(0..10);
    let running = Running::start(job.with(broker.reader("--from latest")));
    eventually("a pinned start", || (job.records_covered() == 10).then_some(()));
    broker.produce(10..20);
    eventually("a second checkpoint", || (job.records_covered() == 20).then_some(()));
    running.signal(Signal::KILL);
    assert_eq!(sorted(numbers(running.wait().stdout)), Vec::from_iter(10..20));
    broker.produce(20..22);
    assert_eq!(sorted(numbers(job.run(&broker, "--from latest --until end").quietly())), [20, 21]);
}

#[test]
fn lines_that_a_full_pipe_never_took_are_not_covered() {
    let (broker, job) = (Broker::start(3), Job::new());
    broker.produce(0..20_000);
    let (running, pipe) = fill_a_pipe(job.with(broker.reader("")));
    std::thread::sleep(Duration::from_millis(1200));
    assert!(job.records_covered() <= unread_bytes(&pipe) / LINE);
    running.signal(Signal::TERM);
    running.wait().quietly();

    let mut seen = numbers(Lines::of(pipe));
    assert_eq!(job.records_covered(), seen.len() as u64);
    seen.extend(numbers(job.run(&broker, "--until end").quietly()));
    assert_eq!(sorted(seen), Vec::from_iter(0..20_000));
}

#[test]
fn a_write_that_fails_in_mid_record_takes_its_part_back() {
    for format in [r"%s\n", "%s"] {
        let (broker, job) = (Broker::start(1), Job::new());
        broker.produce(0..100);
        let reader = job.with(broker.reader(&format!("--until end -f {format}")));
        let mut limited = Command::new("sh");
        limited.args(["-c", r#"ulimit -f 2 && exec "$@""#, "sh"]).arg(reader.get_program());
        limited.args(reader.get_args()).args(["-b", &broker.bootstrap()]).stderr(Stdio::piped());
        job.append(limited).0.assert_says(1, &["standard output"]);
        assert!((1..100).contains(&job.records_covered()));

        let (ended, text) = job.append(reader);
        ended.quietly();
        let end = if format == "%s" { "" } else { "\n" };
        assert_eq!(text, String::from_iter((0..100).map(|number| format!("{number:099}{end}"))));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_line_that_a_kill_left_open_is_ended_and_kept() {
    for (flags, left, expected) in [
        ("", "theirs\non", "theirs\non\none\n"),
        (r"-f %s\x00", "on", "on\0one\0"),
        ("-f [%s]", "heading\n", "heading\n[one]"),
        ("-f %s", "on", "onone"),
    ] {
        let (broker, job) = (Broker::start(1), Job::new());
        broker.append(TOPIC, 0, ["one"]);
        let flags = format!("--count 1 {flags}");
        for command in [job.with(broker.reader(&flags)), broker.command(&flags)] {
            fs::write(job.0.join("out"), left).unwrap();
            let (ended, text) = job.append(command);
            assert_eq!((ended.code, text.as_str()), (Some(0), expected));
            assert_eq!(ended.stderr.contains("mid-line"), !flags.ends_with([']', 's']), "{flags}");
        }
    }
}

#[test]
fn what_the_shell_wrote_just_before_a_first_run_is_left_open() {
    let (broker, job) = (Broker::start(1), Job::new());
    broker.append(TOPIC, 0, ["one"]);
    let mut out = fs::File::create(job.0.join("out")).unwrap();
    std::io::Write::write_all(&mut out, b"id=").unwrap();
    let mut command = broker.command("--count 1");
    command.stdout(out);
    Running::start(command).wait().quietly();
    assert_eq!(fs::read_to_string(job.0.join("out")).unwrap(), "id=one\n");
}

#[test]
fn a_tail_that_is_killed_at_once_does_not_count_back_from_a_later_end() {
    let (broker, job) = (Broker::start(1), Job::new());
    broker.produce(0..10);
    let mut killed = Running::start(job.with(broker.reader("--tail 2")));
    killed.stdout.next().unwrap();
    killed.signal(Signal::KILL);
    killed.wait();
    broker.produce(10..15);
    let again = numbers(job.run(&broker, "--tail 2 --until end").quietly());
    assert!(again.ends_with(&[10, 11, 12, 13, 14]), "{again:?}");
}

#[test]
fn a_checkpoint_beats_the_tail_and_covers_records_that_print_nothing() {
    let (broker, job) = (Broker::start(1), Job::new());
    broker.produce(0..10);
    assert!(job.run(&broker, "--tail 5 --count 2 -f %k").quietly().is_empty());
    assert_eq!(numbers(job.run(&broker, "--tail 1 --until end").quietly()), [7, 8, 9]);
}

#[test]
fn a_bad_file_is_refused_by_name_and_left_untouched() {
    let (broker, job) = (Broker::start(1), Job::new());
    broker.produce(0..5);
    job.run(&broker, "--count 2").quietly();
    let good = fs::read(job.file()).unwrap();
    let mut damaged = good.clone();
    damaged[good.len() / 2] ^= 1;
    let cut_off = good[..good.len() - 3].to_vec();
    let newer = String::from_utf8(good).unwrap().replacen(" 1\n", " 999\n", 1).into_bytes();
    for bad in [damaged, cut_off, newer, Vec::new(), b"some other file\n".to_vec()] {
        fs::write(job.file(), &bad).unwrap();
        let ended = job.run(&broker, "--until end");
        ended.assert_says(1, &[job.file().to_str().unwrap()]);
        assert!(ended.stdout.is_empty());
        assert_eq!(fs::read(job.file()).unwrap(), bad);
    }
}

#[test]
fn the_file_of_another_read_is_refused_and_left_untouched() {
    let (broker, job) = (Broker::start(4), Job::new());
    broker.create_topic("other", 1);
    job.run(&broker, "--shard 0/2 --until end").quietly();
    let saved = fs::read(job.file()).unwrap();
    for args in ["orders --shard 1/2", "orders", "orders --partition 0", "other --shard 0/2"] {
        let command = gracchus(&broker.bootstrap(), &format!("consume {args} --until end"));
        Running::start(job.with(command)).wait().assert_says(2, &[job.file().to_str().unwrap()]);
        assert_eq!(fs::read(job.file()).unwrap(), saved, "{args}");
    }
}

#[test]
fn a_file_that_cannot_be_written_fails_before_any_output() {
    let (broker, job) = (Broker::start(1), Job::new());
    broker.produce(0..5);
    fs::remove_dir(&job.0).unwrap();
    let ended = job.run(&broker, "--until end");
    ended.assert_says(1, &[job.file().to_str().unwrap()]);
    assert!(ended.stdout.is_empty());
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn shards_with_checkpoints_export_a_growing_topic_once() {
    let (topic, group) = (topic_with_sequence(5, 500, 1), unique_name());
    let jobs = [Job::new(), Job::new()];
    let mut seen = Vec::new();
    let mut export = |flags: &str| {
        for (index, job) in jobs.iter().enumerate() {
            let args =
                format!("consume {topic} --shard {index}/2 --group {group} --assign {flags}");
            seen.extend(numbers(Running::start(job.with(kafka::command(&args))).wait().quietly()));
        }
    };
    export("--until end --count 130");
    export("--until end");
    java("produce_sequence", json!({"topic": topic, "first": 500, "count": 100}));
    export("--until end");
    assert_eq!(sorted(seen), Vec::from_iter(0..600));
    let member = kafka::run(&format!("consume {topic} --group {group} --until end"));
    assert!(member.quietly().is_empty());
}
