//! The I/N form.

use std::str::FromStr;

#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = |text: &str| text.trim().parse::<u32>().ok();
        match text.split_once('/').and_then(|(index, count)| number(index).zip(number(count))) {
            None | Some((_, 0)) => Err("expected I/N, such as 0/3 for the first of three".into()),
            Some((index, count)) if index < count => Ok(Self { index, count }),
            Some((_, count)) => Err(format!("shards run from 0/{count} to {}/{count}", count - 1)),
        }
    }
}
