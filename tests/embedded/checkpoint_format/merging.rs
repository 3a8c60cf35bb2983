use super::*;

fn merge(shards: &[&str]) -> Result<Checkpoint> {
    Checkpoint::merge(shards.iter().map(|rest| open(&format!("sequence 1\nshard {rest}")).unwrap()))
}

#[test]
fn shards_merge_in_any_order() {
    let [a, b] = [
        "sequence 9\nshard 0/2\nstop latest\npending b\npartition a 0 offset 5 stop 8",
        "sequence 4\nshard 1/2\nstop latest\npending-all\npartition a 1 latest",
    ]
    .map(|lines| open(lines).unwrap());
    let whole = "sequence 9\nshard 0/1\nstop latest\npending-all\npending b\n\
                 partition a 0 offset 5 stop 8\npartition a 1 latest";
    assert_eq!(Checkpoint::merge([a.clone(), b.clone()]).unwrap(), open(whole).unwrap());
    assert_eq!(Checkpoint::merge([b, a]).unwrap(), open(whole).unwrap());
}

#[test]
fn shards_that_make_no_whole_are_refused() {
    assert_refused(merge(&[]), "there are none");
    assert_refused(merge(&["0/3", "2/3"]), "shard 1/3 is missing");
    assert_refused(merge(&["0/4294967295"]), "shard 1/4294967295 is missing");
    assert_refused(merge(&["0/2", "1/2", "1/2"]), "shard 1/2 is repeated");
    assert_refused(merge(&["0/2", "1/3"]), "different counts");
    assert_refused(merge(&["0/2\nstop latest", "1/2"]), "different stops");
    let conflicting = ["0/2\npartition a 0 offset 1", "1/2\npartition a 0 offset 2"];
    assert_refused(merge(&conflicting), "a-0: the checkpoints do not merge: shard 1/2 conflicts");
}
