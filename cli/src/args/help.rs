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

pub const OFFSETS: &str = with_times!(
    "\
Examples:
  gracchus offsets orders
  gracchus offsets orders --at earliest
  gracchus offsets orders --at 2024-05-01 --json"
);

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
    use clap::{Command, CommandFactory};

    use crate::args::Args;

    fn check(command: &Command, path: &str) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(help.contains(&format!("\n  {path} ")), "{path} has no example");
        for line in help.lines() {
            assert!(line.len() <= 80, "would be wrapped: {line}");
        }
        let help = help.replace("\\\n", "");
        let examples = help.lines().filter(|line| line.starts_with("  gracchus "));
        for example in examples.flat_map(|line| line.split('|')) {
            let words = example.split_whitespace().take_while(|word| !word.starts_with(['<', '>']));
            if let Err(error) = Args::grammar().try_get_matches_from(words) {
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
