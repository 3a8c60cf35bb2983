//! Locks, held fetches and sessions on a paused clock.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use gracchus_mock::ShareState::*;
use gracchus_mock::{Record, codes};
use tokio::time::{Instant, sleep};

use super::groups::join;
use super::member::*;
use super::queue::*;
use crate::support::{Peer, TOPIC};

const SECOND: Duration = Duration::from_secs(1);

#[tokio::test(start_paused = true)]
async fn a_held_fetch_wakes_for_a_write_a_release_and_an_expiry() {
    let cluster = embedded(1);
    let (mut a, mut b) = (member(&cluster, 1, "a").await, member(&cluster, 1, "b").await);
    a.template.max_wait_ms = 100_000;
    let began = Instant::now();
    a.send(a.fetch_of(9, &[])).await;
    sleep(SECOND).await;
    cluster.append(TOPIC, 0, ["job"]);
    assert_eq!((&*summary(&a.receive().await), began.elapsed()), ("0-0#1", SECOND));

    b.send(b.fetch_of(9, &[])).await;
    sleep(SECOND).await;
    a.acknowledge(&[(0, 0, &[RELEASE])]).await;
    assert_eq!((&*summary(&b.receive().await), began.elapsed()), ("0-0#2", 2 * SECOND));
    assert_eq!((&*a.fetch(9).await, began.elapsed()), ("0-0#3", 2 * SECOND + LOCK));
    assert_eq!(b.acknowledge(&[(0, 0, &[ACCEPT])]).await, codes::INVALID_RECORD_STATE);
    assert_eq!(cluster.share_records(GROUP, TOPIC, 0)[0].member_id.as_deref(), Some("a"));
}

#[tokio::test(start_paused = true)]
async fn a_renewed_lock_starts_again_and_a_last_one_ends_the_record() {
    let cluster = embedded(1);
    cluster.set_group_config(GROUP, "share.delivery.count.limit", "1");
    cluster.append(TOPIC, 0, ["renewed", "forgotten", "accepted", "rejected"]);
    cluster.append(TOPIC, 0, ["unread"]);
    let mut a = member(&cluster, 1, "a").await;
    a.fetch(1).await;
    sleep(LOCK - SECOND).await;
    a.renews = true;
    a.acknowledge(&[(0, 0, &[RENEW]), (2, 3, &[ACCEPT, REJECT])]).await;
    sleep(LOCK - SECOND).await;
    let rest = [(OutOfDeliveries, 1), (Accepted, 1), (Rejected, 1), (Available, 0)];
    assert_eq!(states(&cluster), [&[(Acquired, 1)], &rest[..]].concat());
    assert_eq!(cluster.share_start_offset(GROUP, TOPIC, 0), Some(0));
    let began = Instant::now();
    cluster.wait_for_share_offset(GROUP, TOPIC, 0, 4).await;
    assert_eq!(began.elapsed(), SECOND);
    assert_eq!(states(&cluster), [&[(OutOfDeliveries, 1)], &rest[..]].concat());
}

#[tokio::test(start_paused = true)]
async fn a_second_connection_fails_a_held_fetch_whose_records_stay_locked() {
    let cluster = embedded(1);
    let (mut a, mut twin) = (member(&cluster, 1, "a").await, member(&cluster, 1, "a").await);
    a.glance(&[]).await;
    a.send(a.fetch_of(9, &[])).await;
    sleep(SECOND).await;
    twin.epoch = 2;
    assert_eq!(twin.acknowledge(&[]).await, codes::NONE);
    cluster.append(TOPIC, 0, ["job"]);
    assert_eq!(summary(&a.receive().await), "request:123");
    assert_eq!(states(&cluster), [(Acquired, 1)]);
}

#[tokio::test(start_paused = true)]
async fn a_silent_member_is_removed_and_keeps_its_locks() {
    let cluster = embedded(1);
    cluster.set_group_config(GROUP, "share.session.timeout.ms", "2000");
    cluster.append(TOPIC, 0, ["job"]);
    Peer::of(&cluster, 1).await.call(&join("a", &[TOPIC]), 1).await;
    let mut a = member(&cluster, 1, "a").await;
    a.fetch(9).await;
    sleep(SECOND).await;
    assert_eq!(cluster.members(GROUP).len(), 1);
    sleep(SECOND).await;
    assert_eq!(cluster.members(GROUP), []);
    assert_eq!(a.acknowledge(&[(0, 0, &[ACCEPT])]).await, codes::NONE);
}

#[tokio::test(start_paused = true)]
async fn a_group_can_start_a_duration_ago() {
    let cluster = embedded(1);
    cluster.set_group_config(GROUP, "share.auto.offset.reset", "by_duration:PT1H30M");
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64;
    cluster.append(
        TOPIC,
        0,
        [2, 1].map(|hours| Record::new("job").timestamp(now - hours * 3_600_000)),
    );
    assert_eq!(cluster.share_start_offset(GROUP, TOPIC, 0), None);
    assert_eq!(member(&cluster, 1, "a").await.fetch(9).await, "1-1#1");
    assert_eq!(states(&cluster), [(Skipped, 0), (Acquired, 1)]);
}
