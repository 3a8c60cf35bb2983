//! Micro-benchmarks of the paths that every record takes. They need no broker.

mod codecs;
mod data;
mod decoding;
mod encoding;
mod subscription_state;

fn main() {
    divan::main();
}
