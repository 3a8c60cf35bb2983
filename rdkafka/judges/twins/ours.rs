//! The twin that is built against our crate.

extern crate gracchus_rdkafka as rdkafka;

mod program;

fn main() {
    program::main();
}
