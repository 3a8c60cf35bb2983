//! Reaching the end of a partition, starting near it, and tables.
