//! Listing and describing groups, their offsets and lag, and removing their members.

mod judged;
mod listing;
mod lost_answers;
mod members;
mod offsets;
mod share;

use std::time::Duration;

use gracchus::admin::{Admin, GroupInfo};
use gracchus::{Consumer, ConsumerBuilder};
use test_support::embedded::World;
use test_support::kafka::patiently;

async fn admin_of(world: &World) -> Admin {
    world.client().connect().await.unwrap().admin()
}

async fn described(admin: &Admin, group: &str) -> GroupInfo {
    admin.describe_groups([group]).await.all().unwrap().remove(group).unwrap()
}

/// The only member of its group, once it owns something.
async fn joined(builder: ConsumerBuilder, topic: &str) -> Consumer {
    let mut member = builder.subscribe([topic]).unwrap();
    patiently("an assignment", async {
        while member.assignment().is_empty() {
            let _ = tokio::time::timeout(Duration::from_millis(20), member.poll()).await;
        }
    })
    .await;
    member
}
