//! What the broker does on the wire, seen without the client that it is meant to test.

#[macro_use]
mod admin;
mod appearance;
mod connections;
mod faults;
mod fetch;
mod groups;
mod logs;
mod other_clients;
mod requests;
mod share;
mod support;
