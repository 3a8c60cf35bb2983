//! One module a command.

pub mod acls;
pub mod brokers;
pub mod configs;
pub mod consume;
pub mod elect;
pub mod groups;
pub mod lag;
pub mod mock;
pub mod offsets;
pub mod produce;
pub mod quotas;
pub mod reassign;
pub mod reset;
pub mod tokens;
pub mod topics;
pub mod transactions;
pub mod users;
