//! Scripts that teach a shell the grammar.

use clap::{Arg, Command, ValueHint};
use clap_complete::Shell;

use super::Args;

#[derive(Debug, clap::Args)]
pub struct CompletionsArgs {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl CompletionsArgs {
    pub fn script(&self) -> String {
        let mut script = Vec::new();
        let mut command = without_stray_files(Args::grammar());
        clap_complete::generate(self.shell, &mut command, "gracchus", &mut script);
        String::from_utf8_lossy(&script).into_owned()
    }
}

/// Without a hint, shells offer file names for a topic or a group.
fn without_stray_files(command: Command) -> Command {
    let hint = |arg: Arg| match (arg.get_value_hint(), arg.get_action().takes_values()) {
        (ValueHint::Unknown, true) => arg.value_hint(ValueHint::Other),
        _ => arg,
    };
    command.mut_args(hint).mut_subcommands(without_stray_files)
}
