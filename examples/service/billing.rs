//! The service's own work. An order's key is the customer, and its value is an amount in cents.

use std::io;
use std::time::Duration;

use gracchus::process::{Attempt, Failure};

pub async fn bill(order: Attempt) -> Result<(), Failure> {
    let text =
        |bytes: Option<&[u8]>| String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned();
    let customer = text(order.key());
    // No retry can mend this, so the order becomes a dead letter at once.
    let cents: u64 = text(order.value()).parse().map_err(Failure::permanent)?;
    // Any other error is tried again.
    charge().await?;
    println!("billed {customer:?} {cents}");
    Ok(())
}

/// Stands in for a payment service, which takes its time and is sometimes busy.
async fn charge() -> io::Result<()> {
    tokio::time::sleep(Duration::from_millis(fastrand::u64(1..20))).await;
    match fastrand::u32(..200) {
        0 => Err(io::Error::other("the payment service is busy")),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use gracchus::OwnedRecord;

    use super::*;

    #[tokio::test]
    async fn an_amount_that_is_no_number_is_not_tried_again() {
        let order = OwnedRecord::builder("orders", 0, 7).key("ada").value("a lot").build().unwrap();
        assert!(bill(order.into()).await.unwrap_err().is_permanent());
    }
}
