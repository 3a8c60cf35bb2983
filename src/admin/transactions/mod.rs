//! Producers and their transactions.
