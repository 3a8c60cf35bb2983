//! The admin requests.

mod acls;
mod configs;
mod groups;
mod log_dirs;
mod producers;
mod quorum;
mod quotas;
mod replicas;
mod share_groups;
mod tokens;
mod topics;
mod users;

pub use acls::*;
pub use configs::*;
pub use groups::*;
pub use log_dirs::*;
pub use producers::*;
pub use quorum::*;
pub use quotas::*;
pub use replicas::*;
pub use share_groups::*;
pub use tokens::*;
pub use topics::*;
pub use users::*;
