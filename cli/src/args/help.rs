//! What the help of each command says after its options. Lines fit 80 columns.

macro_rules! with_times {
    ($examples:literal) => {
        concat!(
            "\
A TIME is one of:
  2024-05-01T12:00:00+02:00       RFC 3339
  2024-05-01, '2024-05-01 12:00'  UTC
  1714557600000                   epoch milliseconds
  90s, 2h, 1d12h                  that long ago

",
            $examples
        )
    };
}

pub const GRACCHUS: &str = "\
Examples:
  gracchus consume orders -b broker:9092
  gracchus consume orders -F client.properties --from 2h --json
  gracchus produce orders < orders.txt
  gracchus lag billing
  gracchus help consume

Data goes to standard output, all else to standard error.
Exit codes: 0 done or interrupted, 1 failure, 2 usage error.";

pub const CONSUME: &str = with_times!(
    "\
Examples:
  gracchus consume orders
  gracchus consume orders -F client.properties --from 2h --json
  gracchus consume orders --partition 3 --from 3:1500 --count 1
  gracchus consume orders --from 2024-05-01 --until 2024-05-02
  gracchus consume orders --until end --checkpoint orders.done >> orders.txt
  gracchus consume orders --until end --shard 2/8 > part-2.txt
  gracchus consume orders --group export >> orders.txt
  gracchus consume orders -X isolation.level=read_committed"
);

pub const PRODUCE: &str = r#"With --json, each line is a record as consume prints it. Each field is optional:
  {"key":"k","value":"text","headers":[["trace","a"]]}
  {"partition":0,"timestamp":1700000000000,"value":{"base64":"/wA="}}

Examples:
  gracchus produce orders < orders.txt
  gracchus produce orders --json -X compression.type=zstd < orders.jsonl
  gracchus consume orders --until end --json | gracchus produce copy --json"#;

pub const OFFSETS: &str = with_times!(
    "\
Examples:
  gracchus offsets orders
  gracchus offsets orders --at earliest
  gracchus offsets orders --at 2024-05-01 --json"
);

pub const LAG: &str = "\
Examples:
  gracchus lag billing
  gracchus lag billing -F client.properties --json";

pub const RESET: &str = with_times!(
    "\
Examples:
  gracchus reset billing orders --to 2h
  gracchus reset billing orders --to earliest --execute
  gracchus reset billing orders --to 0:1500,3:20 --execute"
);

pub const TOPICS: &str = "\
Examples:
  gracchus topics
  gracchus topics create orders --partitions 6
  gracchus topics delete orders";

pub const CREATE: &str = "\
Examples:
  gracchus topics create orders --partitions 6
  gracchus topics create orders --partitions 6 --replication-factor 3";

pub const DELETE: &str = "\
Examples:
  gracchus topics delete orders";

pub const MOCK: &str = "\
Examples:
  gracchus mock
  gracchus mock --port 9092";

pub const COMPLETIONS: &str = "\
Examples:
  gracchus completions bash >> ~/.bash_completion
  gracchus completions zsh > ~/.zfunc/_gracchus
  gracchus completions fish > ~/.config/fish/completions/gracchus.fish";

#[cfg(test)]
mod tests {
    use clap::error::ErrorKind;
    use clap::{Command, CommandFactory, Parser};

    use crate::args::Args;

    fn check(command: &Command, path: &str) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(help.contains(&format!("\n  {path} ")), "{path} has no example");
        for line in help.lines() {
            assert!(line.len() <= 80, "would be wrapped: {line}");
        }
        let examples = help.lines().filter(|line| line.starts_with("  gracchus "));
        for example in examples.flat_map(|line| line.split('|')) {
            let words = example.split_whitespace().take_while(|word| !word.starts_with(['<', '>']));
            if let Err(error) = Args::try_parse_from(words) {
                assert_eq!(error.kind(), ErrorKind::DisplayHelp, "{example}: {error}");
            }
        }
        for inner in command.get_subcommands() {
            check(inner, &format!("{path} {}", inner.get_name()));
        }
    }

    #[test]
    fn every_command_has_examples_and_they_parse() {
        check(&Args::command(), "gracchus");
    }
}
