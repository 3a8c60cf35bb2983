//! Reaching the end of a partition, starting near it, and tables.

mod events;
mod lag;
mod last_records;
mod logs;
mod table;
mod table_faults;
