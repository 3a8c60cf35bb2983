//! Where a resumed read ends.

use gracchus::{ConsumerBuilder, Result, Stop, TopicPartition};

/// Spells a stop out as offsets. Otherwise a checkpoint would bring back the ends that its own run
/// found, and `--until end` would never again print a record.
pub async fn as_of_now(
    stop: Stop,
    partitions: &[TopicPartition],
    builder: ConsumerBuilder,
) -> Result<Stop> {
    if stop == Stop::Committed {
        return Ok(stop);
    }
    let consumer = builder.build()?;
    let mut offsets = consumer.end_offsets(partitions).await?;
    match stop {
        Stop::Offsets(given) => offsets.extend(given),
        Stop::Timestamp(millis) => {
            let found = consumer.offsets_for_times(partitions.iter().map(|p| (p, millis))).await?;
            offsets.extend(found.into_iter().filter_map(|(p, at)| Some((p, at?.offset()))));
        }
        _ => {}
    }
    Ok(Stop::Offsets(offsets))
}
