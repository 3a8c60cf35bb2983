//! A cluster without KIP-890, and one whose `transaction.version` changes under a sink.

use test_support::kafka::OwnCluster;

use super::*;

on_own_cluster!(a_sink_works_without_kip_890_and_across_a_change_of_it);

/// The cluster starts at level 2, and is left so.
async fn a_sink_works_without_kip_890_and_across_a_change_of_it(kafka: OwnCluster) {
    let job = Job::new(&kafka).await;
    let (mut sink, mut values) = (job.start(None).await, Vec::new());
    for level in ["1", "2"] {
        // This one is prepared under one protocol, and committed under the other.
        values.push(format!("before level {level}"));
        let stored = job.prepare(&mut sink, values.last().unwrap()).await;
        let change = json!({"level": level.parse::<i16>().unwrap()});
        kafka.ask_java("set_transaction_version", change).await;
        sink.commit(&stored).await.unwrap();
        sink = job.start(Some(&stored)).await;

        let mut protocols = Vec::new();
        eventually("both ids to follow", async || {
            values.push(values.len().to_string());
            let stored = job.prepare(&mut sink, values.last().unwrap()).await;
            protocols.push(field(&stored, "protocol"));
            sink.commit(stored).await.unwrap();
            protocols.ends_with(&[level.into(), level.into()])
        })
        .await;
        if level == "1" {
            tokio::join!(
                recovery::each_crash_leaves_each_record_once(Backend::clone(&kafka)),
                recovery::output_goes_on_while_a_checkpoint_is_stored(Backend::clone(&kafka)),
                recovery::a_sink_that_was_taken_over_cannot_hurt_its_successor(Backend::clone(
                    &kafka
                )),
                recovery::an_outdated_value_commits_nothing(Backend::clone(&kafka)),
                recovery::a_transaction_that_has_timed_out_is_a_loss(Backend::clone(&kafka)),
            );
        }
    }
    assert_committed(&kafka, &job.topic, &values).await;
}
