//! Errors' sources, records that own their bytes, headers, `try_send` and typed writing.

mod forwarding;
mod headers;
mod owned;
mod sources;
mod try_send;
mod try_send_faults;
mod typed;
