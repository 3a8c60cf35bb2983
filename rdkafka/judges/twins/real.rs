//! The twin that is built against the real rdkafka.

mod program;

fn main() {
    program::main();
}
