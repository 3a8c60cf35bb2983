//! `topics`, `groups`, `lag` and `reset`, each scenario on the embedded broker and on real Kafka.

use rustix::process::Signal;

use crate::embedded::Broker;
use crate::kafka::{self, unique_name};
use crate::process::{Running, eventually, gracchus};

#[test]
fn manages_topics_and_groups_on_the_embedded_broker() {
    manages_topics_and_groups(&Broker::start(1).bootstrap());
}

#[test]
#[ignore = "needs Kafka: run tests/run"]
fn manages_topics_and_groups_on_real_kafka() {
    manages_topics_and_groups(&kafka::bootstrap());
}

fn manages_topics_and_groups(bootstrap: &str) {
    let (topic, group) = (unique_name(), unique_name());
    let command =
        |args: &str| gracchus(bootstrap, &args.replace("TOPIC", &topic).replace("GROUP", &group));
    let run = |args: &str| Running::start(command(args)).wait();
    let rows = |rows: &[&str]| {
        Vec::from_iter(rows.iter().map(|row| format!("{topic} {row}").replace(' ', "\t")))
    };

    let nodes = bootstrap.split(',').count();
    let create = format!("topics create TOPIC --partitions 2 --replication-factor {nodes}");
    run(&format!("{create} -X client.id=admin")).quietly();
    run(&create).assert_says(1, &[&topic, "exists"]);
    let listed = format!(r#"{{"topic":"{topic}","partitions":2}}"#);
    eventually("the topic", || run("topics --json").quietly().contains(&listed).then_some(()));
    let now = jiff::Timestamp::now().as_millisecond();
    let records = [(0, now), (0, now + 1), (0, now + 2), (1, now)].map(|(partition, time)| {
        format!(r#"{{"partition":{partition},"timestamp":{time},"value":"v"}}"#)
    });
    Running::with_input(command("produce TOPIC --json"), records.join("\n")).wait().quietly();

    let shown = run("reset GROUP TOPIC --to latest");
    shown.assert_says(0, &["--execute"]);
    assert_eq!(shown.stdout, rows(&["0 null 3", "1 null 1"]));
    run("lag GROUP").assert_says(1, &[&group, "no committed offsets"]);

    let reset = |to: &str| run(&format!("reset GROUP TOPIC --execute --to {to}"));
    assert_eq!(reset("earliest").quietly(), rows(&["0 null 0", "1 null 0"]));
    assert_eq!(run("lag GROUP").quietly(), rows(&["0 0 3 3", "1 0 1 1"]));
    assert_eq!(reset(&(now + 1).to_string()).quietly(), rows(&["0 0 1", "1 0 1"]));
    reset("0:99").assert_says(0, &["outside the log"]);
    assert_eq!(reset("0:2").quietly(), rows(&["0 3 2"]));
    reset("committed").assert_says(2, &["--to"]);
    assert_eq!(
        run("lag GROUP --json").quietly()[0],
        format!(
            r#"{{"topic":"{topic}","partition":0,"committed":2,"end":3,"lag":1,"member":null}}"#
        )
    );

    let mut member = Running::start(command("consume TOPIC --group GROUP"));
    member.stdout.next().unwrap();
    reset("earliest").assert_says(1, &[&group, "live members"]);
    run("groups delete GROUP").assert_says(1, &[&group, "live members"]);
    assert!(
        run("groups --state STABLE")
            .quietly()
            .contains(&format!("{group}\tclassic\tStable\tconsumer"))
    );
    let described = run("groups describe GROUP").quietly().concat();
    let (id, rest) = described.split_once('\t').unwrap();
    assert!(rest.ends_with(&format!("\t{topic}-0,{topic}-1\tnull")), "{described}");
    assert!(run("lag GROUP --json").quietly()[0].ends_with(&format!(r#""member":"{id}"}}"#)));
    member.signal(Signal::TERM);
    member.wait().quietly();
    assert_eq!(run("lag GROUP").quietly(), rows(&["0 3 3 0", "1 1 1 0"]));
    let shifted = run("reset GROUP --shift -2 --execute");
    shifted.assert_says(0, &[&format!("{topic}-1: the offset is outside the log")]);
    assert_eq!(shifted.stdout, rows(&["0 3 1", "1 1 0"]));
    run("groups delete GROUP").quietly();
    run("groups describe GROUP").assert_says(1, &["there is no group"]);

    run("topics delete TOPIC").quietly();
    eventually("the deletion", || {
        (!run("topics --json").quietly().contains(&listed)).then_some(())
    });
}
