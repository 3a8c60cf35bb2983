use anyhow::{Context, Result};

const USAGE: &str = "usage: BOOTSTRAP TOPIC PARTITIONS RECORDS [SETTING=VALUE]...";

/// What one run is asked to read or write.
pub struct Job {
    pub bootstrap: String,
    pub topic: String,
    pub partitions: i32,
    pub records: u64,
    pub settings: Vec<(String, String)>,
}

impl Job {
    pub fn from_args() -> Result<Self> {
        let mut args = std::env::args().skip(1);
        let mut next = || args.next().context(USAGE);
        Ok(Self {
            bootstrap: next()?,
            topic: next()?,
            partitions: next()?.parse().context(USAGE)?,
            records: next()?.parse().context(USAGE)?,
            settings: args.map(parse_setting).collect::<Result<_>>()?,
        })
    }

    pub fn setting(&self, name: &str) -> Option<&str> {
        self.settings.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// What to write, if the job has the setting `write=VALUE_BYTES`.
    pub fn values(&self) -> Result<Option<crate::Values>> {
        let bytes = self.setting("write").map(str::parse).transpose()?;
        Ok(bytes.map(crate::Values::new))
    }
}

fn parse_setting(argument: String) -> Result<(String, String)> {
    let (name, value) = argument.split_once('=').context(USAGE)?;
    Ok((name.to_owned(), value.to_owned()))
}
