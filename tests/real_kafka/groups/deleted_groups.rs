//! A group that is deleted while its member is out of reach.

use gracchus::{Event, GroupProtocol, OffsetResetStrategy};
use test_support::kafka::*;

real_only!(a_kip_848_member_joins_its_deleted_group_afresh);

async fn a_kip_848_member_joins_its_deleted_group_afresh(kafka: RealKafka) {
    let (topic, group) = (kafka.empty_topic(1).await, kafka.unique_group());
    kafka.produce_sequence(&topic, 0..100).await;
    let (proxy, client) = Proxy::connect(&kafka).await;
    // The member takes its session for longer than the broker's, so it keeps its epoch meanwhile.
    let builder = client.consumer().group(&group).group_protocol(GroupProtocol::Consumer);
    let builder = builder.reset(OffsetResetStrategy::Earliest).auto_commit(false);
    let mut member = builder.subscribe([&topic.name]).unwrap();
    assert_reads_all(&mut member, &topic, 0..100).await;
    member.commit().await.unwrap();

    proxy.cut();
    let admin = kafka.client().await.admin();
    let is_deleted = async || admin.delete_groups([&group]).await.all().is_ok();
    eventually("the group to be empty and deleted", is_deleted).await;
    proxy.mend();

    poll_until(&mut member, "the loss", |outcome| {
        matches!(outcome, Ok(Event::Lost(_))).then_some(())
    })
    .await;
    assert_reads_all(&mut member, &topic, 0..60).await;
    member.commit().await.unwrap();
    member.close().await.unwrap();
    assert_eq!(kafka.committed_offsets(&group, &topic).await, [Some(60)]);
}
