//! Owned records, headers, and typed writing.
