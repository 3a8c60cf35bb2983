//! Cuts and corrupts the responses of groups, producers, transactions and administration. Those
//! that reading depends on are in `corruption`, and are held to more.

use std::cell::Cell;
use std::sync::Once;

use gracchus::admin::{ConfigChanges, ConfigResource, NewTopic};
use gracchus::{Client, ConsumedOffsets, GroupProtocol, ProducerRecord};
use gracchus_mock::Corruption;
use test_support::embedded::*;

type Outcome = Result<(), Box<dyn std::error::Error>>;

thread_local! {
    static PANICS: Cell<usize> = const { Cell::new(0) };
}

/// A task's panic does not reach the test by itself.
fn count_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANICS.set(PANICS.get() + 1);
            earlier(panic);
        }));
    });
}

fn corruptions() -> impl Iterator<Item = Corruption> {
    let cuts = (0..24).chain((24..160).step_by(17)).map(Corruption::Truncate);
    let flips = (0..32).chain((32..160).step_by(5)).map(Corruption::FlipByte);
    cuts.chain(flips).chain([Corruption::HugeSize, Corruption::WrongCorrelationId])
}

/// `work` may fail once, but must end, and then work on the same client.
fn sweep(
    apis: &'static [Api],
    transaction_version: i16,
    work: impl AsyncFn(&World, &Client) -> Outcome + Send + 'static,
) {
    count_panics();
    simulate_each(
        apis.iter().flat_map(|api| corruptions().map(move |it| (*api, it))),
        async move |(api, corruption)| {
            println!("{api:?} with {corruption:?}");
            let cluster = Cluster::builder().transaction_version(transaction_version).in_memory();
            let world = World::on(cluster, 1, 2);
            let client = world.client().api_timeout(seconds(5)).connect().await.unwrap();
            let fault = world.inject(Fault::on(api).times(1).corrupt(corruption));
            let _ = work(&world, &client).await;
            assert_eq!(fault.hits(), 1);
            // A flip can ask for a minute of silence.
            sleep(seconds(61)).await;
            work(&world, &client).await.unwrap();
            assert_eq!(PANICS.get(), 0);
        },
    );
}

/// Errors are passed over, since a member must find its way by itself.
async fn join_read_and_leave(world: &World, client: &Client, protocol: GroupProtocol) -> Outcome {
    world.fill(0, 1);
    let builder =
        client.consumer().group(GROUP).group_protocol(protocol).fetch_max_wait(seconds(20));
    let mut member = builder.reset(OffsetResetStrategy::Earliest).subscribe([TOPIC])?;
    // A flip can make a sound answer that gives the member nothing.
    let _ = timeout(seconds(100), async {
        while member.next_batch().await.is_err_and(|error| !error.is_fatal()) {}
    })
    .await;
    sleep(seconds(4)).await;
    member.close().await?;
    let has_read = world.committed(GROUP, TOPIC, 0) == Some(world.end_offset(TOPIC, 0));
    Ok(has_read.then_some(()).ok_or("nothing was read")?)
}

#[test]
fn a_classic_member_survives() {
    let apis = &[Api::JoinGroup, Api::SyncGroup, Api::Heartbeat, Api::LeaveGroup];
    sweep(apis, 2, async |world, client| {
        join_read_and_leave(world, client, GroupProtocol::Classic).await
    });
}

#[test]
fn a_member_under_kip_848_survives() {
    let apis = &[Api::ConsumerGroupHeartbeat];
    sweep(apis, 2, async |world, client| {
        join_read_and_leave(world, client, GroupProtocol::Consumer).await
    });
}

#[test]
fn a_member_of_a_share_group_survives() {
    let apis = &[Api::ShareGroupHeartbeat, Api::ShareFetch, Api::ShareAcknowledge];
    sweep(apis, 2, async |world, client| {
        world.set_group_config(GROUP, "share.auto.offset.reset", "earliest");
        world.fill(0, 1);
        let builder = client.share_consumer(GROUP).fetch_max_wait(seconds(2));
        let mut member = builder.subscribe([TOPIC])?;
        while let Ok(Ok(Some(batch))) = timeout(seconds(5), member.next_batch()).await {
            batch.accept();
        }
        member.close().await?;
        let has_read =
            world.share_start_offset(GROUP, TOPIC, 0) == Some(world.end_offset(TOPIC, 0));
        Ok(has_read.then_some(()).ok_or("nothing was read")?)
    });
}

#[test]
fn an_idempotent_producer_survives() {
    sweep(&[Api::InitProducerId, Api::Produce], 2, async |_, client| {
        let producer = client.producer().build()?;
        for _ in 0..2 {
            producer.send_and_wait(ProducerRecord::to(TOPIC).value("value")).await?;
        }
        Ok(producer.close().await?)
    });
}

async fn transact(_: &World, client: &Client) -> Outcome {
    let producer = client.producer().build_transactional("id").await?;
    for _ in 0..2 {
        producer.begin_transaction()?;
        producer.send(ProducerRecord::to(TOPIC).value("value")).await?;
        producer.send_offsets(&ConsumedOffsets::new(GROUP, [((TOPIC, 0), 1)])).await?;
        producer.commit_transaction().await?;
    }
    Ok(producer.close().await?)
}

#[test]
fn transactions_of_both_protocols_survive() {
    sweep(&[Api::AddPartitionsToTxn, Api::AddOffsetsToTxn, Api::EndTxn], 1, transact);
    sweep(&[Api::InitProducerId, Api::TxnOffsetCommit, Api::EndTxn], 2, transact);
}

#[test]
fn administering_topics_survives() {
    use Api::*;
    let apis = &[
        CreateTopics,
        CreatePartitions,
        AlterConfigs,
        IncrementalAlterConfigs,
        DescribeConfigs,
        DeleteRecords,
        DeleteTopics,
    ];
    sweep(apis, 2, async |world, client| {
        let (admin, name) = (client.admin(), format!("topic-{}", world.requests().len()));
        let resource = ConfigResource::Topic(name.clone());
        admin.create_topics([NewTopic::new(&name).partitions(1)]).await.all()?;
        admin.grow_topics_to([(&name, 2)]).await.all()?;
        admin.replace_configs([(resource.clone(), ConfigChanges::new())]).await.all()?;
        admin
            .alter_configs([(resource.clone(), ConfigChanges::new().set("segment.ms", "1"))])
            .await
            .all()?;
        admin.describe_configs([resource]).await.all()?;
        admin.delete_records([((TOPIC, 0), 1)]).await.all()?;
        admin.delete_topics([&name]).await.all()?;
        Ok(())
    });
}

#[test]
fn administering_groups_survives() {
    use Api::*;
    let apis = &[ListGroups, DescribeGroups, ConsumerGroupDescribe, OffsetDelete, DeleteGroups];
    sweep(apis, 2, async |world, client| {
        let builder = client.consumer().group("live").group_protocol(GroupProtocol::Consumer);
        let mut member = builder.subscribe([TOPIC])?;
        member.poll().await?;
        world.set_committed(GROUP, TOPIC, 0, 1);
        let admin = client.admin();
        admin.list_groups().await?;
        admin.describe_groups([GROUP, "live"]).await.all()?;
        admin.delete_group_offsets(GROUP, [(TOPIC, 0)]).await?.all()?;
        world.set_committed(GROUP, TOPIC, 0, 1);
        admin.delete_groups([GROUP]).await.all()?;
        Ok(member.close().await?)
    });
}

#[test]
fn administering_share_groups_survives() {
    use Api::*;
    let apis = &[
        ShareGroupDescribe,
        DescribeShareGroupOffsets,
        AlterShareGroupOffsets,
        DeleteShareGroupOffsets,
    ];
    sweep(apis, 2, async |_, client| {
        let admin = client.admin();
        admin.alter_share_group_offsets(GROUP, [((TOPIC, 0), 1)]).await?.all()?;
        admin.share_group_offsets(GROUP).await?.all()?;
        admin.delete_share_group_offsets(GROUP, [TOPIC]).await?.all()?;
        Ok(())
    });
}
