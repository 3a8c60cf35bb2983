//! The transitions, driven as the tasks and the reader drive them.
