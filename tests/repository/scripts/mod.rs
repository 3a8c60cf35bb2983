//! The scripts that run the tests, with stand-ins for the programs that they call.
//!
//! These show which calls a script makes. Only a run on a real engine shows that Docker agrees.

mod cluster;
mod compose_file;
mod left_out;
mod programs;
mod runners;
mod sandbox;
