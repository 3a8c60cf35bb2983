//! `TOPIC` or `TOPIC:PARTITION,...`, and lists of brokers.

use std::str::FromStr;

/// Some partitions of a topic.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Selection {
    pub topic: String,
    /// `None` is all of them.
    pub partitions: Option<Vec<i32>>,
}

impl FromStr for Selection {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (topic, partitions) = match text.split_once(':') {
            Some((topic, list)) => (topic, Some(numbers(list, "the number of a partition")?)),
            None => (text, None),
        };
        Ok(Self { topic: topic.to_owned(), partitions })
    }
}

/// The ids of some brokers, in order and each once.
#[derive(Debug, Clone)]
pub struct BrokerIds(pub Vec<i32>);

impl FromStr for BrokerIds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        numbers(text, "the id of a broker").map(Self)
    }
}

fn numbers(list: &str, what: &str) -> Result<Vec<i32>, String> {
    let mut numbers = Vec::new();
    for word in list.split(',').map(str::trim) {
        match word.parse() {
            Ok(number) if numbers.contains(&number) => return Err(format!("{number} comes twice")),
            Ok(number @ 0..) => numbers.push(number),
            _ => return Err(format!("{word:?} is not {what}")),
        }
    }
    Ok(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_after_the_colon_never_selects_the_whole_topic() {
        let partitions = |text: &str| text.parse::<Selection>().map(|it| it.partitions);
        assert_eq!(partitions("orders"), Ok(None));
        assert_eq!(partitions("orders:3, 0"), Ok(Some(vec![3, 0])));
        for text in ["orders:", "orders:1,", "orders:-1", "orders:1,1", "orders:0:1", "orders:0-3"]
        {
            assert!(partitions(text).is_err(), "{text}");
        }
    }
}
