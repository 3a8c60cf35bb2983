//! The settings of topics, brokers, groups and the like.

mod alter;
mod describe;
mod resource;

pub use alter::ConfigChanges;
pub use describe::{ConfigEntry, ConfigSource, ConfigSynonym, ConfigType};
pub use resource::{ConfigResource, ConfigResourceKind};
