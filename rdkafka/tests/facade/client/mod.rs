//! Configuration, and what every client tells its context.

mod configs;
mod errors;
mod keys;
pub mod listener;
pub mod logins;
pub mod secure;
