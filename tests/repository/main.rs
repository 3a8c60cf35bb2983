//! Tests of the repository itself: its layers, its manual, and the scripts that run the tests.

mod layers;
mod manual;
#[cfg(unix)]
mod scripts;
