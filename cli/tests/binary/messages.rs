//! No name can forge a message or steer a terminal.

use gracchus_mock::{Api, Fault};

use crate::embedded::{Broker, TOPIC};
use crate::process::Running;

const NAME: &str = "a\nerror: forged\x1b[2J\r\x7f\u{9b}\u{202e}\u{2028}";
const GROUP_AUTHORIZATION_FAILED: i16 = 30;

#[test]
fn a_name_stays_text_in_our_messages_and_in_the_log_of_the_library() {
    let broker = Broker::start(1);
    broker.append(TOPIC, 0, ["a"]);
    broker.inject(Fault::on(Api::OffsetCommit).error(GROUP_AUTHORIZATION_FAILED));
    let mut command = broker.reader("--count 1");
    command.args(["--group", NAME]).env("GRACCHUS_LOG", "debug");
    let ended = Running::start(command).wait();
    ended.assert_says(1, &[r"error: cannot commit to group a\nerror: forged\x1b[2J\r\x7f"]);
    assert!(ended.stderr.lines().filter(|line| line.contains("forged")).count() > 1);
    for line in ended.stderr.split('\n') {
        assert!(!line.starts_with("error: forged"), "{line:?}");
        assert!(line.chars().all(|it| it == ' ' || it.is_ascii_graphic()), "{line:?}");
    }
}
